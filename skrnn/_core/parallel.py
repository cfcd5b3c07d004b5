"""Run tasks through joblib, and so on whichever backend the user has configured."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Literal, TypeVar

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from skrnn._core.threads import one_blas_thread

Result = TypeVar("Result")


def in_parallel(
    tasks: Iterable[Callable[[], Result]],
    n_jobs: int | None,
    prefer: Literal["threads"] | None = None,
) -> Iterator[Result]:
    """Call each task, on one BLAS thread, and give the results in order.

    How the work is cut into tasks must not depend on `n_jobs`; then no result does. A task holds
    its own data. Dask would keep a bare array argument on one worker, and lose it with that worker.
    """
    if effective_n_jobs(n_jobs) == 1:  # a task is created only once the previous one is done
        return map(_on_one_thread, tasks)
    tasks = iter(tasks)
    first = list(islice(tasks, 2))
    if len(first) < 2:
        return map(_on_one_thread, first)
    backend, _ = get_active_backend(prefer=prefer)
    return_as = "generator" if backend.supports_return_generator else "list"
    parallel = Parallel(n_jobs, prefer=prefer, return_as=return_as, batch_size=1)
    return iter(parallel(map(delayed(_on_one_thread), chain(first, tasks))))


def in_threads(tasks: Iterable[Callable[[], Result]], n_jobs: int | None) -> list[Result]:
    """Run a few long NumPy calls in threads: their arrays take longer to send than to process."""
    if n_jobs == 1:
        return [task() for task in tasks]
    return Parallel(n_jobs, require="sharedmem")(delayed(task)() for task in tasks)


def _on_one_thread(task: Callable[[], Result]) -> Result:
    with one_blas_thread():
        return task()
