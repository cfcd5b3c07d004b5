"""The vectors of recent texts, which all the fits in a process share."""

from collections import OrderedDict

from skrnn._core.arrays import Floats
from skrnn._core.threads import fork_safe_lock

Key = tuple[object, bytes]
"""An encoder's key, and the digest of a text. The text itself is not kept."""
_ENTRY_BYTES = 512
"""Python's overhead for an entry, beyond its vectors."""


class Cache:
    """A least-recently-used cache. Its size is 0 until a fit sets it."""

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
        size = _ENTRY_BYTES + vectors.nbytes
        with self.lock:
            if key not in self.entries and size <= self.max_bytes:
                self.entries[key] = vectors
                self.n_bytes += size
                self._evict()

    def _evict(self) -> None:
        while self.n_bytes > self.max_bytes:
            self.n_bytes -= _ENTRY_BYTES + self.entries.popitem(last=False)[1].nbytes


CACHE = Cache()
