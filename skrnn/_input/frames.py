"""pandas and polars frames, whose columns have names that must not change."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from skrnn._core.arrays import Array
from skrnn._input.rows import is_frame, with_nan


def check_column_names(estimator: Any, frame: Any, at_fit: bool) -> None:
    """Record `feature_names_in_`, or hold the frame to it. Its width is checked elsewhere."""
    if at_fit or hasattr(estimator, "feature_names_in_"):
        validate_data(estimator, frame, reset=at_fit, skip_check_array=True, ensure_2d=False)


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
        if list(frame.columns) != list(frames[first].columns):
            raise ValueError(
                f"X[{i}] has the columns {list(frame.columns)!r:.200}, but X[{first}] has "
                f"{list(frames[first].columns)!r:.200}. Give every frame the same, in one order."
            )
    return [_numbers_of(row, i) if i in frames else row for i, row in enumerate(rows)]


def _numbers_of(frame: Any, index: int) -> Array:
    array = np.asarray(frame)
    # polars would turn a date that stands beside floats into a number.
    if array.dtype.kind not in "biuf" or not hasattr(frame, "iloc"):
        for name in frame.columns:
            column = with_nan(np.asarray(frame[name]))
            if column.dtype.kind not in "biuf":
                raise ValueError(
                    f"X[{index}] is a frame, which is read as (time, features), but its column "
                    f"{name!r} has values that are not numbers. Drop it; for tokens, pass that "
                    "column alone."
                )
    return with_nan(array)
