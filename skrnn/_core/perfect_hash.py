"""Find keys in a fixed number of array operations: a hash table with no collisions.

A key falls in a bucket, and the bucket's multiplier sends it to a slot. Each bucket tries
multipliers until its keys all land on free slots, as in "hash and displace".
"""

import numpy as np

from skrnn._core.arrays import Array, Hashes, Ints
from skrnn._core.search import ABSENT

# Arrays, since NumPy takes longer to convert a scalar than to multiply a few hundred numbers.
_GOLDEN_RATIO = np.array(0x9E3779B97F4A7C15, np.uint64)
_SLOTS_PER_KEY = 2
_UNSET = 0


class PerfectHash:
    """An index of int64 keys, in 12 bytes per key. It finds one of any duplicates."""

    def __init__(self, keys: Ints) -> None:
        self.keys = keys
        self.multipliers = np.full(len(keys) + 2, _UNSET, np.uint32)
        self.slots = np.full(_SLOTS_PER_KEY * len(keys) + 2, ABSENT, np.int32)
        self.bucket_width, self.slot_width = _bin_width(self.multipliers), _bin_width(self.slots)
        pending: Ints = np.arange(len(keys), dtype=np.int32)
        rng = np.random.default_rng(0)
        while len(pending):
            pending = self._insert(pending, rng.integers(2**32, dtype=np.uint32) | 1)

    def find(self, wanted: Ints) -> Ints:
        """The index of each wanted key among the keys, or ABSENT. `wanted` may have any shape."""
        if not len(self.keys):
            return np.full(wanted.shape, ABSENT)
        hashes = wanted.view(np.uint64) * _GOLDEN_RATIO
        multipliers = self.multipliers.take(_bin(hashes, self.bucket_width)).astype(np.uint64)
        indices = self.slots.take(self._slots_of(hashes, multipliers)).astype(np.intp)
        # ABSENT has every bit set. Assigning it through a mask would take twice as long.
        indices |= -(self.keys[indices] != wanted).astype(np.intp)
        return indices

    def _insert(self, indices: Ints, multiplier: np.uint32) -> Ints:
        """Try a multiplier on the buckets of these keys, and return the keys that need another."""
        keys = self.keys[indices]
        hashes = keys.view(np.uint64) * _GOLDEN_RATIO
        buckets = _bin(hashes, self.bucket_width)
        slots = self._slots_of(hashes, multiplier)
        occupants = self.slots[slots]
        self.slots[slots] = np.where(occupants == ABSENT, indices, occupants)
        collided = self.keys[self.slots[slots]] != keys
        self.multipliers[buckets] = multiplier
        self.multipliers[buckets[collided]] = _UNSET
        failed = self.multipliers[buckets] == _UNSET
        self.slots[slots[failed & ~collided]] = ABSENT
        return indices[failed]

    def _slots_of(self, hashes: Hashes, multipliers: Hashes | np.uint32) -> Ints:
        # Without the sum, no multiplier would move a hash of 0 off a slot that is taken.
        moved = hashes + multipliers
        moved *= multipliers
        return _bin(moved, self.slot_width)


def _bin_width(table: Array) -> Hashes:
    """How many of the 64-bit hashes map to each entry of the table."""
    return np.array(2**64 // len(table) + 1, np.uint64)


def _bin(hashes: Hashes, width: Hashes) -> Ints:
    return (hashes // width).view(np.int64)
