"""How many texts hold each of some hashed features."""

from dataclasses import field, replace
from typing import Self

import numpy as np

from skrnn._core.arrays import Array, Floats, Ints
from skrnn._core.caching import cached_property
from skrnn._core.search import ABSENT, distinct_hashes, find_sorted
from skrnn._persistence.parts import saved_part


@saved_part("frequencies", "keys counts n_texts", compressed="keys counts")
class Frequencies:
    """In its methods a key may be repeated, and then has the sum of its counts."""

    keys: Ints = field(default_factory=lambda: np.zeros(0, np.uint32))
    counts: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """A text counts once for each of its words that has the feature."""
    n_texts: int = 0

    def find(self, keys: Ints) -> Ints:
        """The index of each key, or ABSENT."""
        ordered, indices = self._in_order
        return indices[find_sorted(ordered, keys)]

    def with_keys(self, keys: Ints, counts: Array, min_count: int, limit: int) -> Self:
        """With the commonest of the new keys that reach `min_count`, up to a size of `limit`."""
        distinct, numbers = distinct_hashes(keys)
        totals = np.bincount(numbers, counts, len(distinct))
        new = np.flatnonzero((totals >= min_count) & (self.find(distinct) == ABSENT))
        if len(new) > (room := max(limit - len(self.keys), 0)):
            new = np.sort(new[np.argsort(-totals[new], kind="stable")[:room]])
        counts = np.append(self.counts, np.zeros(len(new), np.float32))
        return replace(self, keys=np.append(self.keys, distinct[new]), counts=counts)

    def with_counts(self, keys: Ints, counts: Array, n_texts: int) -> Self:
        added = np.bincount(self.find(keys) + 1, counts, len(self.keys) + 1)[1:]
        return type(self)(self.keys, self.counts + added.astype(np.float32), self.n_texts + n_texts)

    def counts_of(self, keys: Ints) -> Floats:
        return np.append(self.counts, np.float64(0))[self.find(keys)]

    def idf(self, counts: Floats) -> Floats:
        """The inverse document frequency for such counts, as if words came independently."""
        n = self.n_texts + 1
        return 0.5 - np.log(1 / n - np.expm1(-counts / n) * (n - 1) / n)

    @cached_property
    def _in_order(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.keys, kind="stable")
        return self.keys[order], np.append(order, ABSENT).astype(np.int32)
