"""Find many 64-bit keys at once: by binary search, or through hash tables."""

import numpy as np

from skrnn._core.arrays import Bools, Hashes, Ints
from skrnn._core.hashing import mix

ABSENT = -1
_SLOTS_PER_KEY = 3


def find_sorted(keys: Ints, wanted: Ints) -> Ints:
    """The index of each wanted key among the sorted `keys`, or ABSENT."""
    indices = np.full(len(wanted), ABSENT)
    if len(keys):
        # Searches made in order stay in the cache, which repays the sorting several times.
        order = np.argsort(wanted)
        wanted = wanted[order]
        places = np.searchsorted(keys, wanted)
        indices[order] = np.where(keys.take(places, mode="clip") == wanted, places, ABSENT)
    return indices


def is_among(hashes: Hashes, others: Hashes) -> Bools:
    # Left to choose, NumPy 2.0 may take a method that overflows on 64-bit hashes.
    return np.isin(hashes, others, kind="sort")


class HashIndex:
    """A cascade of hash tables, three times as fast as binary search. A slot names one of the keys
    that hash to it; those that collide go to the next table, about a seventh of the size."""

    def __init__(self, keys: Ints) -> None:
        self.keys = keys
        self.tables: list[tuple[Ints, np.uint64]] = []
        unplaced = np.arange(len(keys), dtype=np.int32)
        while len(unplaced):
            slots = np.full(_SLOTS_PER_KEY * len(unplaced), ABSENT, np.int32)
            multiplier = mix(np.array([len(self.tables)]))[0] | np.uint64(1)
            hashes = _hashes(keys[unplaced], multiplier, len(slots))
            slots[hashes] = unplaced
            self.tables.append((slots, multiplier))
            unplaced = unplaced[keys[slots[hashes]] != keys[unplaced]]

    def find(self, wanted: Ints, depth: int = 0) -> Ints:
        """The index of each wanted key among the keys, or ABSENT."""
        if depth == len(self.tables) or not len(wanted):
            return np.full(len(wanted), ABSENT)
        slots, multiplier = self.tables[depth]
        places = slots.take(_hashes(wanted, multiplier, len(slots))).astype(np.intp)
        # An empty slot proves a key absent. One that names another key leaves it in doubt.
        in_doubt = np.flatnonzero((self.keys.take(places) != wanted) & (places != ABSENT))
        places[in_doubt] = self.find(wanted[in_doubt], depth + 1)
        return places


def _hashes(keys: Ints, multiplier: np.uint64, n_slots: int) -> Ints:
    """Multiply, to stir a 64-bit key into its top 31 bits, and scale those to the slots."""
    hashes = keys.view(np.uint64) * multiplier
    hashes >>= 33
    hashes *= np.uint64(n_slots)
    hashes >>= 31
    return hashes.view(np.int64)
