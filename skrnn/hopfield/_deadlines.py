"""Divide `max_time` between a network and the local search that follows it.

A deadline is a reading of `time.time`, the clock that workers on other machines share.
"""

import math
import time
import warnings
from collections.abc import Iterator
from typing import NamedTuple, Self

from sklearn.exceptions import ConvergenceWarning


class Deadlines(NamedTuple):
    network: float
    final: float

    @classmethod
    def from_now(cls, seconds: float | None, network_fraction: float = 1) -> Self:
        final = time.time() + (seconds or math.inf)
        return cls(partway(final, network_fraction), final)


class Budget:
    """A search's `max_steps`, or its time until a deadline if that ends first. Either may be inf.

    Iterating takes steps. Each yields the fraction of the budget that will be `spent` when it ends,
    so the last yields 1 however little time there is.
    """

    def __init__(self, max_steps: float, deadline: float) -> None:
        self.max_steps, self.deadline, self.seconds = max_steps, deadline, time_left(deadline)
        self.steps, self.spent = 0, 0.0 if self.seconds > 0 else 1.0

    def __iter__(self) -> Iterator[float]:
        while self.spent < 1:
            self.spent = (self.steps + 1) / self.max_steps
            if self.steps and self.seconds < math.inf:
                elapsed = self.seconds - time_left(self.deadline)
                elapsed_after_this_step = elapsed + elapsed / self.steps
                self.spent = min(max(self.spent, elapsed_after_this_step / self.seconds), 1)
            self.steps += 1
            yield self.spent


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
