"""Read a table of operations, each a job, a machine and a duration."""

import datetime
import math
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from skrnn._core.arrays import Array, Floats, Ints
from skrnn._input.frames import as_frame, cells_of
from skrnn.hopfield._arrays import mask_of, refuse_masked

ROLES = ("job", "machine", "duration")
COLUMN_NAME = re.compile(rf"({'|'.join(ROLES)})(?:s|[ _]?id|[ _]?name)?")

_SECOND = 10**9
NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": _SECOND, "m": 60 * _SECOND}
NANOSECONDS |= {"h": 3_600 * _SECOND, "D": 86_400 * _SECOND, "W": 604_800 * _SECOND}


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


def is_time_delta(value: Any) -> bool:
    return isinstance(value, datetime.timedelta | np.timedelta64)


def nanoseconds(delta: Any) -> int:
    """The exact length of a time delta, which may be more than NumPy's integers hold."""
    if hasattr(delta, "to_timedelta64"):  # pandas' Timedelta is finer than datetime.timedelta
        delta = delta.to_timedelta64()
    if isinstance(delta, datetime.timedelta):
        return delta // datetime.timedelta(microseconds=1) * NANOSECONDS["us"]
    unit, multiple = np.datetime_data(delta.dtype)
    return int(delta.astype(np.int64)) * multiple * NANOSECONDS[unit]


def read_durations(values: list[Any]) -> Array:
    """Return all floats, or all time deltas: in microseconds, unless any needs nanoseconds."""
    lengths = [_read_duration(value, row) for row, value in enumerate(values)]
    kinds = list(map(is_time_delta, values))
    if not any(kinds):
        return np.array(lengths)
    if not all(kinds):
        delta, number = kinds.index(True), kinds.index(False)
        raise ValueError(
            f"The durations mix time deltas and numbers: X[{delta}] has {values[delta]!r} but "
            f"X[{number}] has {values[number]!r}, which has no unit. Use the same type for all."
        )
    unit = "ns" if any(length % NANOSECONDS["us"] for length in lengths) else "us"
    counts = [length // NANOSECONDS[unit] for length in lengths]
    if sum(counts) >= 2**62:
        remedy = "Round them to microseconds" if unit == "ns" else "Give them as numbers"
        raise ValueError(f"The sum of the durations overflows timedelta64[{unit}]. {remedy}.")
    return np.array(counts, f"timedelta64[{unit}]")


def in_ticks(durations: Array) -> tuple[Floats, Any]:
    """Return the durations as floats, and the time unit (tick) that converts them back.

    Time deltas become whole numbers whose sums are exact, so that no rounding can make operations
    overlap. If that takes more digits than a float has, they are rounded up.
    """
    if durations.dtype.kind != "m":
        return durations, 1.0
    counts = durations.astype(np.int64)
    tick = math.gcd(*counts.tolist()) or 1
    tick *= 1 + int(counts.sum()) // tick // 2**52
    return -(-counts // tick).astype(float), np.int64(tick).astype(durations.dtype)


def _read_duration(value: Any, row: int) -> float:
    """Return a number as it is, and a time delta in nanoseconds."""
    if isinstance(value, datetime.date | datetime.time | np.datetime64):
        raise ValueError(
            f"X[{row}] has the duration {value!r}, which is a date or a time of day, not a length "
            "of time. Subtract the operation's start from its end."
        )
    if isinstance(value, np.timedelta64) and np.datetime_data(value.dtype)[0] not in NANOSECONDS:
        raise ValueError(
            f"X[{row}] has the duration {value!r}, but a time delta needs a unit of fixed length, "
            "from nanoseconds to weeks."
        )
    try:
        duration = nanoseconds(value) if is_time_delta(value) else float(value)
    except (TypeError, ValueError):
        duration = math.nan
    if not math.isfinite(duration):
        raise ValueError(
            f"X[{row}] has the duration {value!r}, which is not a finite number or a time delta. "
            "The columns are job, machine and duration."
        )
    if duration < 0:
        raise ValueError(f"Negative values in data: X[{row}] has the duration {value}.")
    return duration
