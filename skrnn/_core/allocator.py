"""Tell glibc's allocator when to keep freed memory, and when to give it back.

It keeps some by itself, unless MALLOC_TRIM_THRESHOLD_ is set, as it is in every Dask worker. Then
each temporary array is taken from the system anew, and page faults take a third of the time.
"""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_DEFAULT_MMAP_THRESHOLD = 128 << 10


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Raise glibc's thresholds for a block, then restore those of the environment."""
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    mmap = os.environ.get("MALLOC_MMAP_THRESHOLD_", str(_DEFAULT_MMAP_THRESHOLD))
    if not (trim.isdecimal() and mmap.isdecimal() and platform.libc_ver()[0] == "glibc"):
        yield
        return
    _set_thresholds(trim=256 << 20, mmap=32 << 20)
    try:
        yield
    finally:
        _set_thresholds(int(trim), int(mmap))


def release_freed_memory() -> None:
    """Trim the heap before allocating large arrays, which cannot reuse the gaps of small ones."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _set_thresholds(trim: int, mmap: int) -> None:
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_TRIM_THRESHOLD, trim)
    libc.mallopt(_M_MMAP_THRESHOLD, mmap)
