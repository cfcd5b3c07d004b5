"""Run a network's restarts in batches, and divide `max_time` between them and the local search.

A deadline is a reading of `time.time`, the clock that workers on other machines share.
"""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skrnn._core.parallel import in_parallel
from skrnn._core.parameters import draw_seed
from skrnn._core.reporting import warn

Result = TypeVar("Result")


def run_restarts(
    run_batch: Callable[[int, np.random.Generator], Result],
    n_init: int,
    batch_size: int,
    *,
    random_state: Any,
    deadline: float,
    n_jobs: int | None,
    is_solved: Callable[[], bool] = lambda: False,
) -> Iterator[Result]:
    """Yield ``run_batch(size, generator)`` for each batch, in order. The first always runs.

    Neither the batches nor their seeds depend on `n_jobs`, so the results do not. No batch is
    begun once `is_solved`, but other processes may by then have begun some.
    """
    seed = draw_seed(random_state)

    def pieces() -> Iterator[Callable[[], Result]]:
        for done in range(0, n_init, batch_size):
            if done and (has_passed(deadline) or is_solved()):
                return
            generator = np.random.default_rng([seed, done])
            yield partial(run_batch, min(batch_size, n_init - done), generator)

    return in_parallel(pieces(), n_jobs)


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
    warn(
        f"The network did not finish within max_time={max_time}. The result is no worse than that "
        f"of {heuristic}, but the network may not have contributed to it. Increase max_time.",
        ConvergenceWarning,
    )
