"""Keep BLAS on one thread while a network runs, and give an encoder the threads that it may use.

A recurrence is thousands of small products. Waking a second thread for each costs more than it
saves, and many times more when another process holds the other core.
"""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@functools.cache
def _pools(user_api: str) -> ThreadpoolController:
    # Finding the loaded libraries takes milliseconds, so it is done once.
    return ThreadpoolController().select(user_api=user_api)


def fork_safe_lock() -> threading.Lock:
    """A lock that a fork waits for. A child that inherited it locked would wait for ever."""
    lock = threading.Lock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
        )
    return lock


class _SharedLimit:
    """The limit is process-wide: the first caller in sets it, and the last one out lifts it."""

    def __init__(self) -> None:
        self.lock = fork_safe_lock()
        self.n_callers = 0
        self.limit = ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if self.n_callers == 0:
                self.limit.enter_context(_pools("blas").limit(limits=1))
            self.n_callers += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.n_callers -= 1
            if self.n_callers == 0:
                self.limit.close()


_shared = _SharedLimit()


def one_blas_thread() -> _SharedLimit:
    """Run a block with one BLAS thread, and leave the settings as they were found."""
    return _shared


def in_native_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Map a function that releases the GIL, on as many threads as OpenMP may use.

    So joblib's workers, threadpoolctl and OMP_NUM_THREADS limit it as they do scikit-learn.
    """
    if len(items) < 2:
        return list(map(function, items))
    limits = [pool["num_threads"] for pool in _pools("openmp").info()]
    with ThreadPoolExecutor(min([cpu_count(), *limits])) as pool:
        return list(pool.map(function, items))
