"""Read a table of operations, each a job, a machine and a duration."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from skrnn._core.arrays import Array, Ints
from skrnn._input.frames import as_frame, cells_of
from skrnn.hopfield._arrays import mask_of, refuse_masked
from skrnn.hopfield._jobshop.durations import read_durations

ROLES = ("job", "machine", "duration")
COLUMN_NAME = re.compile(rf"({'|'.join(ROLES)})(?:s|[ _]?id|[ _]?name)?")


class OperationTable(NamedTuple):
    """The operations, with jobs and machines counted from 0 in order of appearance."""

    jobs: Ints
    machines: Ints
    durations: Array

    def to_numbers(self) -> Array:
        """All three columns in one array. A time delta is the count of its units."""
        dtype = np.int64 if self.durations.dtype.kind == "m" else float
        return np.column_stack([self.jobs, self.machines, self.durations.astype(dtype)])

    def makespan(self, starts: Array) -> Any:
        end = (starts + self.durations).max()
        return end if self.durations.dtype.kind == "m" else float(end)


def read_cells(X: Any) -> Array:
    """Return X as an array in which each value keeps its type.

    One type for them all would turn numbers into strings, or round large ids into one float.
    """
    refuse_masked(mask_of(X), "X", "Fill it in, or drop the operation")
    if (frame := as_frame(X)) is not None:
        # Python's time deltas, which a column's list would hold, have no nanoseconds.
        columns = [
            c.to_numpy() if c.dtype.is_temporal() else cells_of(c) for c in frame.iter_columns()
        ]
        X = np.array(list(zip(*columns, strict=True)), dtype=object).reshape(frame.shape)
    elif isinstance(X, list | tuple):
        for row, operation in enumerate(X):
            if np.shape(operation) != np.shape(X[0]):
                raise ValueError(
                    f"X[0] is {X[0]!r} but X[{row}] is {operation!r}; each row needs 3 values."
                )
        # A row that is an array would otherwise have its times converted to integers.
        X = np.array([list(row) if np.ndim(row) else row for row in X], dtype=object)
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OmM":
        for row, operation in enumerate(X):
            if any(value is None or value is np.ma.masked or value != value for value in operation):
                raise ValueError(
                    f"X[{row}] has a missing value (None, NaN or NaT), but every operation needs "
                    "a job, a machine and a duration."
                )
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


def split_columns(cells: Array, names: Iterable[Any]) -> tuple[list[Any], list[Any], Array]:
    """Return the jobs, machines and durations. Unnamed columns fill the other roles in order."""
    if cells.shape[1] != 3:
        raise ValueError(
            f"X must have 3 columns (job, machine, duration); got {cells.shape[1]} feature(s)."
        )
    named = named_columns(names)
    others = (column for column in range(3) if column not in named.values())
    order = [named[role] if role in named else next(others) for role in ROLES]
    columns = cells[:, order].T
    jobs, machines, durations = map(list, columns) if cells.dtype.kind in "mM" else columns.tolist()
    return jobs, machines, read_durations(durations)


def number_labels(labels: Iterable[Any]) -> Ints:
    """Number the distinct labels from 0, in order of appearance."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], dtype=np.intp)
