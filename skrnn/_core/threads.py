"""Keep BLAS on one thread while a network runs.

A recurrence is thousands of small products. Waking a second thread for each costs more than it
saves, and many times more when another process holds the other core.
"""

import functools
import os
import threading
from contextlib import ExitStack

from threadpoolctl import ThreadpoolController


@functools.cache
def _blas() -> ThreadpoolController:
    # Finding the loaded libraries takes milliseconds, so it is done once.
    return ThreadpoolController().select(user_api="blas")


class _SharedLimit:
    """The limit is process-wide: the first caller in sets it, and the last one out lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders = 0
        self.limit = ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if self.holders == 0:
                self.limit.enter_context(_blas().limit(limits=1))
            self.holders += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.holders -= 1
            if self.holders == 0:
                self.limit.close()


_shared = _SharedLimit()

if hasattr(os, "register_at_fork"):
    # A child forked while another thread held the lock would wait on it for ever.
    os.register_at_fork(
        before=_shared.lock.acquire,
        after_in_parent=_shared.lock.release,
        after_in_child=_shared.lock.release,
    )


def one_blas_thread() -> _SharedLimit:
    """Run a block with one BLAS thread, and leave the settings as they were found."""
    return _shared
