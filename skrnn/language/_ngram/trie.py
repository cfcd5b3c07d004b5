"""N-grams as sorted arrays of integers, one array for each order.

A unigram's number is its symbol. A longer n-gram has the key

    (number of its context, which is all but its last symbol) << 32 | last symbol

and its number is that key's index in its order's array. So the n-grams that share a context are
adjacent, and finding one is a binary search. Lists are indexed by order - 1.
"""

from collections.abc import Iterator

import numpy as np

from skrnn._core.arrays import Bools, Ints

SYMBOL_BITS = 32
MAX_NGRAMS = 2**31 - 1
"""The maximum number of n-grams of one order."""


def make_keys(contexts: Ints, symbols: Ints | int) -> Ints:
    return contexts.astype(np.int64, copy=False) << SYMBOL_BITS | symbols


def contexts_of(keys: Ints) -> Ints:
    return keys >> SYMBOL_BITS


def symbols_of(keys: Ints) -> Ints:
    return keys & (1 << SYMBOL_BITS) - 1


def descendants(keys: list[Ints], symbols: Ints) -> Iterator[Ints]:
    """For each order, the start and stop of the n-grams that each symbol begins: (2, symbols)."""
    bounds = np.stack([symbols, symbols + 1])
    yield bounds
    for order_keys in keys[1:]:
        bounds = np.searchsorted(order_keys, make_keys(bounds, 0))
        yield bounds


def spelled_out(keys: list[Ints]) -> Ints:
    """The symbols of each n-gram of the last order given: (n-grams, order)."""
    grams = np.empty((len(keys[-1]), len(keys)), np.int32)
    numbers: Ints = np.arange(len(grams))
    for column in reversed(range(len(keys))):
        ancestors = keys[column][numbers]
        grams[:, column], numbers = symbols_of(ancestors), contexts_of(ancestors)
    return grams


def pruned_keys(keys: list[Ints], kept: list[Bools]) -> list[Ints]:
    """The keys of the n-grams to keep, which must include every unigram and their own contexts."""
    result = [keys[0]]
    for order_keys, order_kept, contexts_kept in zip(keys[1:], kept[1:], kept, strict=False):
        remaining = order_keys[order_kept]
        renumbered = np.flatnonzero(contexts_kept).searchsorted(contexts_of(remaining))
        result.append(make_keys(renumbered, symbols_of(remaining)))
    return result
