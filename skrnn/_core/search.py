"""Find many integers at once, in a third of the time that binary searches would take."""

import numpy as np

from skrnn._core.arrays import Ints
from skrnn._core.hashing import mix

ABSENT = -1
_SLOTS_FOR_KEY = 3


class HashIndex:
    """A cascade of hash tables. A slot names one of the keys that hash to it, and the keys that
    lose their slots go to the next table, which is about a seventh of the size."""

    def __init__(self, keys: Ints) -> None:
        self.keys = keys
        self.tables: list[tuple[Ints, np.uint64]] = []
        homeless = np.arange(len(keys), dtype=np.int32)
        while len(homeless):
            slots = np.full(_SLOTS_FOR_KEY * len(homeless), ABSENT, np.int32)
            multiplier = mix(np.array([len(self.tables)]))[0] | np.uint64(1)
            hashes = _hashes(keys[homeless], multiplier, len(slots))
            slots[hashes] = homeless
            self.tables.append((slots, multiplier))
            homeless = homeless[keys[slots[hashes]] != keys[homeless]]

    def find(self, wanted: Ints) -> Ints:
        """The place of each wanted key among the keys, or ABSENT."""
        return self._find(wanted, depth=0)

    def _find(self, wanted: Ints, depth: int) -> Ints:
        if depth == len(self.tables) or not len(wanted):
            return np.full(len(wanted), ABSENT)
        slots, multiplier = self.tables[depth]
        places = slots.take(_hashes(wanted, multiplier, len(slots))).astype(np.intp)
        # An empty slot proves a key absent. One that names another key leaves it in doubt.
        in_doubt = np.flatnonzero((self.keys.take(places) != wanted) & (places != ABSENT))
        places[in_doubt] = self._find(wanted[in_doubt], depth + 1)
        return places


def _hashes(keys: Ints, multiplier: np.uint64, n_slots: int) -> Ints:
    """Multiply, to stir a 64-bit key into its top 31 bits, and scale those to the slots."""
    hashes = keys.view(np.uint64) * multiplier
    hashes >>= 33
    hashes *= np.uint64(n_slots)
    hashes >>= 31
    return hashes.view(np.int64)
