"""The vectors of recent texts, which all the fits in a process share."""

import sys
from collections import OrderedDict

from skrnn._core.arrays import Floats
from skrnn._core.threads import fork_safe_lock

Key = tuple[object, tuple[str, ...]]
"""An encoder's key, and a text's tokens."""
_ENTRY_BYTES = 512
"""Python's overhead for an entry, beyond its vectors and strings."""


class Cache:
    """A least-recently-used cache.

    Its size is 0 until a fit sets it, so a process that only loads a model and predicts keeps none
    of its users' texts.
    """

    def __init__(self) -> None:
        self.entries: OrderedDict[Key, Floats] = OrderedDict()
        self.n_bytes = self.max_bytes = 0
        self.lock = fork_safe_lock()

    def resize(self, max_bytes: int) -> None:
        with self.lock:
            self.max_bytes = max_bytes
            self._evict()

    def get(self, key: Key) -> Floats | None:
        with self.lock:
            if key in self.entries:
                self.entries.move_to_end(key)
            return self.entries.get(key)

    def put(self, key: Key, vectors: Floats) -> None:
        size = _size(key, vectors)
        with self.lock:
            if key not in self.entries and size <= self.max_bytes:
                self.entries[key] = vectors
                self.n_bytes += size
                self._evict()

    def _evict(self) -> None:
        while self.n_bytes > self.max_bytes:
            self.n_bytes -= _size(*self.entries.popitem(last=False))


def _size(key: Key, vectors: Floats) -> int:
    return _ENTRY_BYTES + vectors.nbytes + sum(8 + sys.getsizeof("") + len(t) for t in key[1])


CACHE = Cache()
