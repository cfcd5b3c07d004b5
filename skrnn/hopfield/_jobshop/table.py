"""Read a table of operations, each a job, a machine and a duration."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils import check_array

from skrnn._core.arrays import Array, Floats, Ints

ROLES = ("job", "machine", "duration")
COLUMN_NAME = re.compile(rf"({'|'.join(ROLES)})(?:s|[ _]?id|[ _]?name)?")


def read_cells(X: Any) -> Array:
    """Return X as an array in which each value keeps its type.

    One type for them all would turn numbers into strings, or round large ids into one float.
    """
    if hasattr(X, "isna"):  # pandas
        if X.isna().to_numpy().any():
            raise ValueError("X has missing values (NaN), but every operation needs all three.")
        X = X.to_numpy(dtype=object)
    elif hasattr(X, "iter_rows"):  # polars
        X = np.array(X.rows(), dtype=object)
    elif isinstance(X, list | tuple):
        for row, operation in enumerate(X):
            if np.shape(operation) != np.shape(X[0]):
                raise ValueError(
                    f"X[0] is {X[0]!r} but X[{row}] is {operation!r}; each needs 3 values."
                )
        X = np.array(X, dtype=object)
    return check_array(X, dtype=None, input_name="X")


def named_columns(names: Iterable[Any]) -> dict[str, int]:
    """The column of each role that has a name such as "job", "Jobs" or "job_id"."""
    columns: dict[str, int] = {}
    for column, name in enumerate(names):
        if match := COLUMN_NAME.fullmatch(str(name).strip().lower()):
            if match[1] in columns:
                raise ValueError(
                    f"Columns {columns[match[1]]} and {column} of X both name the {match[1]}. "
                    "X must have 3 columns: job, machine and duration."
                )
            columns[match[1]] = column
    return columns


def split_columns(cells: Array, names: Iterable[Any]) -> tuple[list[Any], list[Any], Floats]:
    """Return the jobs, machines and durations. Those not named take the other columns in order."""
    if cells.shape[1] != 3:
        raise ValueError(
            f"X must have 3 columns (job, machine, duration); got {cells.shape[1]} feature(s)."
        )
    named = named_columns(names)
    others = (column for column in range(3) if column not in named.values())
    order = [named[role] if role in named else next(others) for role in ROLES]
    jobs, machines, durations = cells[:, order].T.tolist()
    for role, labels in (("job", jobs), ("machine", machines)):
        if None in labels:
            raise ValueError(f"X[{labels.index(None)}] has no {role}.")
    return jobs, machines, np.array([_read_duration(x, row) for row, x in enumerate(durations)])


def number_labels(labels: Iterable[Any]) -> Ints:
    """Count the distinct labels from 0, in order of appearance."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], dtype=np.intp)


def _read_duration(value: Any, row: int) -> float:
    try:
        duration = float(value)
    except (TypeError, ValueError):
        duration = np.nan
    if not np.isfinite(duration):
        raise ValueError(
            f"X[{row}] has the duration {value!r}, which is not a finite number. "
            "The columns are job, machine and duration."
        )
    if duration < 0:
        raise ValueError(f"Negative values in data: X[{row}] has the duration {value}.")
    return duration
