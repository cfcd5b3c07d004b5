"""Run a network's restarts in batches, under a deadline, on any number of processes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import numpy as np

from skrnn._core.parallel import in_parallel
from skrnn._core.parameters import draw_seed
from skrnn.hopfield._deadlines import has_passed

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
