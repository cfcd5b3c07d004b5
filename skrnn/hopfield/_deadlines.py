"""Divide `max_time` between a network and the local search that follows it.

A deadline is a reading of `time.time`, the clock that workers on other machines share.
"""

import math
import time
import warnings
from typing import NamedTuple, Self

from sklearn.exceptions import ConvergenceWarning


class Deadlines(NamedTuple):
    network: float
    final: float

    @classmethod
    def from_now(cls, seconds: float | None, network_fraction: float = 1) -> Self:
        final = time.time() + (seconds or math.inf)
        return cls(partway(final, network_fraction), final)


def partway(deadline: float, fraction: float) -> float:
    """The moment when that fraction of the remaining time will have gone."""
    return time.time() + fraction * time_left(deadline)


def time_left(deadline: float) -> float:
    return deadline - time.time()


def has_passed(deadline: float) -> bool:
    return time.time() >= deadline


def warn_unfinished(max_time: float | None, heuristic: str) -> None:
    warnings.warn(
        f"The network did not finish within max_time={max_time}. The result is no worse than that "
        f"of {heuristic}, but the network may not have contributed to it. Increase max_time.",
        ConvergenceWarning,
        stacklevel=3,
    )
