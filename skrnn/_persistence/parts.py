"""A fitted model is a tree of parts, each saved as a dict under a name of its own. ::

    {"__part__": "numbers", "dtype": "float32", "mean": array([...]), "scale": array([...])}

Names and keys are spelled out where a part is defined, so a pickle names no private class, and a
class can be renamed or moved without changing any file.
"""

import dataclasses
import zlib
from collections.abc import Callable
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

FORMAT_VERSION = 3
PART = "__part__"

SavedState = dict[str, Any]
T = TypeVar("T", bound=type)

_savers: dict[type, tuple[str, Callable[[Any], SavedState]]] = {}
_loaders: dict[str, Callable[..., Any]] = {}


def register(name: str, cls: type, save: Callable[[Any], SavedState], load: Callable) -> None:
    """Save a class as the part `name`. `load` takes what `save` returns, as keyword arguments."""
    if name in _loaders:
        raise TypeError(f"There is already a part named {name!r}.")
    _savers[cls], _loaders[name] = (name, save), load


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def saved_part(
    name: str, keys: str, frozen: bool = True, compressed: str = "", **renamed: str
) -> Callable[[T], T]:
    """Make a dataclass, saved under this name. After renaming a field, add ``key="new_name"``.

    The arrays under the `compressed` keys go through zlib, so they are never memory-mapped.
    Unsigned ones are taken to be sorted.
    """
    fields = {key: renamed.get(key, key) for key in keys.split()}

    def save(value: Any) -> SavedState:
        state = {key: getattr(value, field) for key, field in fields.items()}
        return state | {key: _compress(state[key]) for key in compressed.split()}

    def decorate(cls: Any) -> Any:
        cls = dataclasses.dataclass(frozen=frozen)(cls)
        if set(fields.values()) != {field.name for field in dataclasses.fields(cls)}:
            raise TypeError(f"The keys of the part {name!r} are not the fields of {cls.__name__}.")
        register(name, cls, save, lambda **state: cls(**{f: state[k] for k, f in fields.items()}))
        return cls

    return decorate


def to_state(value: Any) -> Any:
    """The value, with every part in it as a dict."""
    if type(value) in _savers:
        name, save = _savers[type(value)]
        return {PART: name} | {key: to_state(item) for key, item in save(value).items()}
    return list(map(to_state, value)) if type(value) is list else value


def from_state(state: Any) -> Any:
    if type(state) is dict and PART in state:
        items = {key: from_state(item) for key, item in state.items()}
        return _loaders[items.pop(PART)](**items)
    return list(map(from_state, state)) if type(state) is list else state


def check_format(version: int, saved_class: type) -> None:
    """Raise a ValueError for a file written in a newer format."""
    if version > FORMAT_VERSION:
        raise ValueError(
            f"This {saved_class.__name__} was saved in skrnn's format {version}, but the installed "
            f"skrnn reads formats up to {FORMAT_VERSION}. Upgrade skrnn to load it."
        )


def _compress(array: Any, is_sorted: bool = False) -> SavedState:
    """Of sorted whole numbers, the gaps are saved."""
    if isinstance(array, csr_array):
        arrays = [_compress(array.data), _compress(array.indices), _compress(array.indptr, True)]
        return {PART: "csr", "arrays": arrays, "shape": array.shape}
    if gaps := is_sorted or array.dtype.kind == "u":
        array = np.diff(array, prepend=np.zeros(1, array.dtype))
    # Every value's first byte, then every second byte and so on: bytes in one place are alike.
    planes = array.ravel().view(np.uint8).reshape(-1, array.itemsize).T
    coder = zlib.compressobj(strategy=zlib.Z_RLE)  # which suits them best, and is the fastest
    data = np.frombuffer(coder.compress(planes.tobytes()) + coder.flush(), np.uint8)
    layout = {"dtype": array.dtype.str, "shape": array.shape, "gaps": gaps}
    return {PART: "compressed", "zlib": data, **layout}


def _decompress(dtype: str, shape: tuple[int, ...], gaps: bool, **saved: NDArray) -> NDArray:
    data = np.frombuffer(zlib.decompress(saved["zlib"].data), np.uint8)
    values = data.reshape(np.dtype(dtype).itemsize, -1).T.copy().view(dtype).reshape(shape)
    return np.cumsum(values, dtype=values.dtype) if gaps else values


_loaders["compressed"] = _decompress
register("set", frozenset, lambda items: {"items": sorted(items)}, lambda items: frozenset(items))
register(
    "csr",
    csr_array,
    lambda table: {"arrays": [table.data, table.indices, table.indptr], "shape": table.shape},
    lambda arrays, shape: csr_array(tuple(arrays), shape=shape),
)
