"""Run a network's restarts in batches, under a deadline, on any number of processes."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeVar

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.parallel import Parallel, delayed

from skrnn._core.parameters import Rule, is_whole
from skrnn._core.threads import one_blas_thread

Result = TypeVar("Result")
Jobs = Annotated[int, Rule("an integer other than 0", lambda v: is_whole(v) and v != 0)] | None


def deadline_after(seconds: float | None) -> float:
    """The reading of `time.monotonic` at which to stop."""
    return math.inf if seconds is None else time.monotonic() + seconds


def share_time(seconds: float | None, polishing: bool) -> tuple[float, float | None]:
    """The network's deadline, and the seconds that polishing gets even if the network overruns."""
    if seconds is None or not polishing:
        return deadline_after(seconds), None
    return deadline_after(0.7 * seconds), 0.3 * seconds


def draw_seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(np.iinfo(np.int32).max))


def run_restarts(
    run_batch: Callable[[int, np.random.Generator], Result],
    n_init: int,
    batch_size: int,
    *,
    random_state: Any,
    deadline: float = math.inf,
    n_jobs: int | None = None,
) -> Iterator[Result]:
    """Yield ``run_batch(size, generator)`` for each batch, in order. The first always runs.

    Neither the batches nor their seeds depend on `n_jobs`, so the results do not.
    """
    seed = draw_seed(random_state)

    def tasks() -> Iterator[Any]:
        for done in range(0, n_init, batch_size):
            if done and time.monotonic() >= deadline:
                return
            generator = np.random.default_rng([seed, done])
            yield delayed(_on_one_thread)(run_batch, min(batch_size, n_init - done), generator)

    return Parallel(n_jobs=n_jobs, return_as="generator", batch_size=1)(tasks())


def _on_one_thread(run_batch: Callable[..., Result], *arguments: Any) -> Result:
    with one_blas_thread():
        return run_batch(*arguments)
