"""Check and convert the rows of X that hold numbers, naming the row that is wrong."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Set, Sized
from contextlib import contextmanager
from typing import Any

import numpy as np

from skrnn._core.arrays import Array, Floats, Ints

CHANNELS_FIRST = (
    "If it is (samples, channels, time), as in aeon and sktime, pass input_type='channels_first'"
)


def is_frame(value: object) -> bool:
    """A Dask Series has `columns` too."""
    return hasattr(value, "columns") and getattr(value, "ndim", 2) == 2


def is_missing(value: object) -> bool:
    """Whether it is None, NaN or pandas' NA."""
    is_nan = isinstance(value, float | np.floating) and value != value
    return is_nan or value is None or type(value).__name__ == "NAType"


def unmasked(given: Any) -> Any:
    """A masked array, or a list of them, with NaN or None in place of what is masked."""
    if isinstance(given, list) and np.ma.MaskedArray in set(map(type, given)):
        return list(map(unmasked, given))
    if not isinstance(given, np.ma.MaskedArray):
        return given
    blank: Any = np.nan if given.dtype.kind in "biuf" else None
    return np.where(given.mask, blank, given.data) if given.mask.any() else given.data


def with_nan(array: Array) -> Array:
    """Convert an object array to its elements' dtype, with NaN for missing values."""
    if array.dtype != object:
        return array
    items = [np.nan if is_missing(item) else item for item in array.flat]
    values = np.array(items)
    return values.reshape(array.shape + values.shape[1:])


def is_sequence(row: object) -> bool:
    """Whether iterating gives the row's steps. A frame would give its columns."""
    if isinstance(row, list | tuple):
        return True
    ordered = isinstance(row, Sized) and not isinstance(row, str | bytes | Mapping | Set)
    return ordered and getattr(row, "ndim", 1) > 0 and not (hasattr(row, "tocsr") or is_frame(row))


def bad_item_error(index: int, item: object, expected: str, name: str = "X") -> ValueError:
    advice = " Decode it first." if isinstance(item, bytes) else ""
    advice += " Drop or fill missing values." if isinstance(item, float | None) else ""
    return ValueError(f"{name}[{index}] is {item!r:.60}, where {expected} is expected.{advice}")


@contextmanager
def errors_in(where: str) -> Iterator[None]:
    """Say where the cause lies, in any ValueError that a block raises."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In {where}: {error}") from error


def require_all(items: Iterable[Any], fits: Callable, expected: str, name: str = "X") -> None:
    for i, item in enumerate(items):
        if not fits(item):
            raise bad_item_error(i, item, expected, name)


def read_ids(rows: list[Any], pad_id: int | None) -> list[Ints]:
    read = []
    for i, row in enumerate(rows):
        ids = read_numbers_in(i, row)
        if ids.dtype.kind == "f" and np.isnan(ids).any():
            raise ValueError(
                f"X[{i}] contains NaN, but is treated as token ids, which cannot be missing. If it "
                "is a numeric series, pass input_type='series'."
            )
        if ids.ndim != 1 or (ids.dtype.kind == "f" and np.any(ids != np.rint(ids))):
            raise bad_item_error(i, row, "a sequence of whole-number token ids")
        ids = ids.astype(np.int64, copy=False)
        read.append(ids if pad_id is None else ids[ids != pad_id])
    return read


def read_numeric(rows: list[Any], n_features: int | None, channels_first: bool) -> list[Floats]:
    """(time, features) arrays, all float32 if they all came so, and otherwise float64."""
    given = [read_numbers_in(i, row) for i, row in enumerate(rows)]
    arrays = [array.T for array in given] if channels_first else given
    filled = [array for array in arrays if len(array)]
    single = all(array.dtype in (np.float16, np.float32) for array in filled)
    width = int(np.prod(filled[0].shape[1:])) if filled else n_features or 1
    for i, array in enumerate(arrays):
        if len(array) and (array.ndim > 2 or array.size != len(array) * width or width == 0):
            shape = f"(time, {width or 'features'})"
            advice = f" {CHANNELS_FIRST}." if len(array) == len(filled[0]) else ""
            if channels_first:
                shape, advice = f"({width or 'channels'}, time)", ""
            raise ValueError(
                f"X[{i}] has shape {given[i].shape}, where {shape} is expected.{advice}"
            )
    check_magnitude(filled, "X")
    dtype = np.float32 if single else np.float64
    return [array.reshape(len(array), width).astype(dtype, copy=False) for array in arrays]


def read_numbers_in(index: int, row: Any, name: str = "X") -> Array:
    """One row as an array, in which NaN is a missing number."""
    try:
        array = with_nan(np.asarray(unmasked(row)))
    except ValueError as error:
        raise ValueError(
            f"{name}[{index}] has time steps with different numbers of features."
        ) from error
    if array.dtype.kind not in "biuf":
        raise bad_item_error(index, row, "a sequence of real numbers", name)
    if array.dtype.kind == "f" and np.isinf(array).any():
        raise ValueError(f"{name}[{index}] contains infinity. If a value is missing, use NaN.")
    return array


def check_magnitude(arrays: Iterable[Array], name: str) -> None:
    """Sums of squares must neither overflow nor vanish."""
    largest = max((float(np.fmax.reduce(abs(a), None, initial=0)) for a in arrays), default=0)
    if largest and not 1e-100 < largest < 1e100:
        raise ValueError(f"{name}'s largest value is {largest:g}. Rescale it nearer to 1.")
