"""pandas and polars frames, whose columns have names that must not change."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils.validation import validate_data

from skrnn._core.arrays import Array
from skrnn._input.rows import is_frame, with_nan


def check_column_names(estimator: Any, frame: Any, at_fit: bool) -> None:
    """Record the frame's names, or check it against them. Its width is checked elsewhere."""
    if at_fit or hasattr(estimator, "feature_names_in_"):
        validate_data(estimator, frame, reset=at_fit, skip_check_array=True, ensure_2d=False)
    names = list(map(str, names_of(frame)))  # scikit-learn checks only names that are strings
    if at_fit:
        estimator._column_names = names
    elif names != (known := getattr(estimator, "_column_names", names)) and {*names} == {*known}:
        raise ValueError(f"X must have its columns in the order of fit, {known!r:.200}.")


def names_of(X: Any) -> list[Any]:
    """The names of any columns. pyarrow's `columns` are the columns themselves."""
    return list(X.column_names if hasattr(type(X), "column_names") else getattr(X, "columns", []))


def as_frame(X: Any) -> Any:
    """X through narwhals, or None if it is not a data frame."""
    frame = nw.from_native(X, eager_only=True, pass_through=True) if is_frame(X) else None
    return frame if isinstance(frame, nw.DataFrame) else None


def cells_of(column: nw.Series) -> list[Any]:
    """With None for each null, whatever the library calls it."""
    cells = zip(column.to_list(), column.is_null().to_list(), strict=True)
    return [None if is_null else cell for cell, is_null in cells]


def lone_text_column(X: Any, expects_text: bool) -> list[Any] | None:
    """If X is a frame of one column of text, its cells, with "" for the empty ones."""
    if (frame := as_frame(X)) is None or len(frame.columns) != 1:
        return None
    cells = cells_of(next(frame.iter_columns()))
    has_text = any(isinstance(cell, str) for cell in cells)
    if has_text or (expects_text and all(cell is None for cell in cells)):
        return ["" if cell is None else cell for cell in cells]
    return None


def without_na(table: Any) -> Any:
    """scikit-learn cannot read pandas' NA in a column of objects, so there it becomes NaN."""
    has_objects = hasattr(table, "iloc") and is_frame(table) and np.dtype("O") in set(table.dtypes)
    return table.mask(table.isna()) if has_objects else table


def frames_as_arrays(estimator: Any, rows: list[Any], at_fit: bool) -> list[Any]:
    """The rows of X, with each that is a frame as an array of the same shape."""
    frames = {i: row for i, row in enumerate(rows) if is_frame(row)}
    first = min(frames)
    check_column_names(estimator, frames[first], at_fit)
    for i, frame in frames.items():
        if names_of(frame) != (names := names_of(frames[first])):
            raise ValueError(
                f"X[{i}] has the columns {names_of(frame)!r:.200}, but X[{first}] has "
                f"{names!r:.200}. Every frame must have the same columns in the same order."
            )
    return [_numbers_of(row, i) if i in frames else row for i, row in enumerate(rows)]


def _numbers_of(frame: Any, index: int) -> Array:
    array = np.asarray(frame)
    # polars would turn a date that stands beside floats into a number.
    if array.dtype.kind not in "biuf" or not hasattr(frame, "iloc"):
        for name in names_of(frame):
            if with_nan(np.asarray(frame[name])).dtype.kind not in "biuf":
                raise ValueError(
                    f"X[{index}] is a frame, which is treated as a series of shape (time, "
                    f"features), but its column {name!r} is not numeric. Drop that column or, if "
                    "it holds the tokens, pass it alone."
                )
    return with_nan(array)
