"""A fitted model is a tree of parts, each saved as a dict under a name of its own. ::

    {"__part__": "numbers", "dtype": "float32", "mean": array([...]), "scale": array([...])}

Names and keys are spelled out where a part is defined, so a pickle names no private class, and a
class can be renamed or moved without changing any file.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar, dataclass_transform

from scipy.sparse import csr_array

from skrnn._persistence.compression import Compressed, compress, decompress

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

    The arrays under the `compressed` keys go through zlib. Unsigned ones are taken to be sorted.
    """
    fields = {key: renamed.get(key, key) for key in keys.split()}

    def save(value: Any) -> SavedState:
        state = {key: getattr(value, field) for key, field in fields.items()}
        arrays = {key: state[key] for key in compressed.split() if state[key] is not None}
        return state | {key: Compressed(a, a.dtype.kind == "u") for key, a in arrays.items()}

    def decorate(cls: Any) -> Any:
        cls = dataclasses.dataclass(frozen=frozen)(cls)
        if set(fields.values()) != {field.name for field in dataclasses.fields(cls)}:
            raise TypeError(f"The keys of the part {name!r} are not the fields of {cls.__name__}.")
        register(
            name,
            cls,
            save,
            lambda **state: cls(**{field: state[key] for key, field in fields.items()}),
        )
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


register("compressed", Compressed, compress, decompress)
register("set", frozenset, lambda items: {"items": sorted(items)}, lambda items: frozenset(items))
register(
    "csr",
    csr_array,
    lambda table: {"arrays": [table.data, table.indices, table.indptr], "shape": table.shape},
    lambda arrays, shape: csr_array(tuple(arrays), shape=shape),
)
