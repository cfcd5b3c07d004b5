"""N-grams as sorted arrays of integers, one array for each order.

A unigram's number is its symbol. A longer n-gram has the key

    (number of its context, which is all but its last symbol) << 32 | last symbol

and its number is that key's place among its order's. So the n-grams that share a context stand
together, and finding one is a binary search. Lists are indexed by order - 1.
"""

from functools import cached_property

import numpy as np

from skrnn._core.arrays import Bools, Ints

ABSENT = -1
_SYMBOL_BITS = 32
_FEW, _SLOTS_FOR_KEY, _ODD_MULTIPLIER = 1000, 4, np.uint64(0xBF58476D1CE4E5B9)


def make_keys(contexts: Ints, symbols: Ints | int) -> Ints:
    return contexts.astype(np.int64, copy=False) << _SYMBOL_BITS | symbols


def contexts_of(keys: Ints) -> Ints:
    return keys >> _SYMBOL_BITS


def symbols_of(keys: Ints) -> Ints:
    return keys & (1 << _SYMBOL_BITS) - 1


def find(keys: Ints, wanted: Ints) -> Ints:
    """The number of each wanted key, or ABSENT."""
    numbers = np.full(len(wanted), ABSENT)
    if len(keys):
        # Searches made in order stay in the cache, which repays the sorting several times.
        order = np.argsort(wanted)
        wanted = wanted[order]
        places = np.searchsorted(keys, wanted)
        numbers[order] = np.where(keys.take(places, mode="clip") == wanted, places, ABSENT)
    return numbers


class Index:
    """`find`, made faster for many keys at once by a hash table that settles most of them.

    A slot names one of the n-grams that hash to it. Only where it names another than the one
    wanted is the binary search needed.
    """

    def __init__(self, keys: Ints) -> None:
        self.keys = keys

    def find(self, wanted: Ints) -> Ints:
        if len(wanted) < _FEW or not len(self.keys):
            return find(self.keys, wanted)
        numbers = self._slots.take(self._hashes(wanted))
        unsettled = np.flatnonzero((self.keys.take(numbers) != wanted) & (numbers != ABSENT))
        numbers[unsettled] = find(self.keys, wanted[unsettled])
        return numbers

    @cached_property
    def _slots(self) -> Ints:
        slots = np.full(_SLOTS_FOR_KEY * len(self.keys), ABSENT, np.int32)
        slots[self._hashes(self.keys)] = np.arange(len(self.keys), dtype=np.int32)
        return slots

    def _hashes(self, keys: Ints) -> Ints:
        """Multiply, to stir a key into its top 31 bits, and scale those to the slots."""
        stirred = (keys.view(np.uint64) * _ODD_MULTIPLIER) >> 33
        return (stirred * (_SLOTS_FOR_KEY * len(self.keys)) >> 31).view(np.int64)


def extensions(keys: Ints, contexts: Ints) -> tuple[Ints, Ints]:
    """Every n-gram that has one of the contexts: which of them it has, and its own number."""
    first, stop = np.searchsorted(keys, make_keys(np.stack([contexts, contexts + 1]), 0))
    owners = np.repeat(np.arange(len(contexts)), stop - first)
    return owners, np.arange(len(owners)) + (stop - np.cumsum(stop - first))[owners]


def spelled_out(keys: list[Ints]) -> Ints:
    """The symbols of each n-gram of the last order given: (n-grams, order)."""
    grams = np.empty((len(keys[-1]), len(keys)), np.int32)
    numbers: Ints = np.arange(len(grams))
    for column in reversed(range(len(keys))):
        ancestors = keys[column][numbers]
        grams[:, column], numbers = symbols_of(ancestors), contexts_of(ancestors)
    return grams


def kept_only(keys: list[Ints], kept: list[Bools]) -> list[Ints]:
    """The keys of the n-grams to keep, which must include every unigram and their own contexts."""
    result = [keys[0]]
    for order_keys, order_kept, contexts_kept in zip(keys[1:], kept[1:], kept, strict=False):
        renumbered, remaining = np.cumsum(contexts_kept) - 1, order_keys[order_kept]
        result.append(make_keys(renumbered[contexts_of(remaining)], symbols_of(remaining)))
    return result
