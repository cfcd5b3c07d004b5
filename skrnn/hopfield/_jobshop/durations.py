"""Read durations, which are all numbers or all time deltas."""

import datetime
import math
from typing import Any

import numpy as np

from skrnn._core.arrays import Array, Floats

_SECOND = 10**9
NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": _SECOND, "m": 60 * _SECOND}
NANOSECONDS |= {"h": 3_600 * _SECOND, "D": 86_400 * _SECOND, "W": 604_800 * _SECOND}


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
    """Return floats, or time deltas: in microseconds, unless any needs nanoseconds."""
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
