"""Count the n-grams of a text, and add such counts together.

No n-gram runs from one row into the next: BOUNDARY may stand first in it, as the start, or last,
as the end. As a unigram it counts the ends.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from skrnn._core.arrays import Ints
from skrnn._core.limits import check_size
from skrnn._core.parallel import in_parallel
from skrnn._core.saved import Saved
from skrnn.language._codec import BOUNDARY, preceding
from skrnn.language._ngram.trie import contexts_of, make_keys, symbols_of

_SHARD_SIZE, _MOST_SHARDS = 1 << 16, 64
_HIGHEST_ORDER, _MOST_TOKENS = 100, 2**31 - 1

Shard = list[tuple[Ints, Ints]]
"""For each order from 2, some n-grams' keys and counts. Contexts are numbered within the shard."""


@dataclass(frozen=True)
class Counts(Saved):
    """For each order, the n-grams' keys (see `trie`) and how often each occurs."""

    keys: list[Ints]
    counts: list[Ints]

    @classmethod
    def of(cls, symbols: Ints, n_symbols: int, order: int, n_jobs: int | None = None) -> Self:
        """Count a text's symbols, in shards that each take a range of first symbols.

        A shard's sorts fit in the cache, and its keys all come before the next shard's.
        """
        check_size(order, _HIGHEST_ORDER, "for order", "each order has a table as long as the text")
        check_size(len(symbols), _MOST_TOKENS, "tokens", "an n-gram's number has 31 bits")
        unigram_counts = np.bincount(symbols, minlength=n_symbols)
        shard_size = max(_SHARD_SIZE, len(symbols) // _MOST_SHARDS)
        shard_of_symbol = ((np.cumsum(unigram_counts) - unigram_counts) // shard_size).astype("u1")
        shard_of_place = shard_of_symbol[preceding(symbols)]
        pieces = (
            partial(_count_shard, _runs(symbols, np.flatnonzero(shard_of_place == shard), order))
            for shard in np.unique(shard_of_symbol)
        )
        shards = list(in_parallel(pieces, n_jobs, prefer="threads"))

        keys: list[Ints] = [np.arange(n_symbols)]
        counts = [_compact(unigram_counts)]
        contexts_before = np.zeros(len(shards), np.int64)
        for _ in range(order - 1):
            shard_keys, shard_counts = zip(*(shard.pop(0) for shard in shards), strict=True)
            sizes = np.array([len(part) for part in shard_keys])
            keys.append(np.concatenate(shard_keys) + make_keys(contexts_before, 0).repeat(sizes))
            counts.append(_compact(np.concatenate(shard_counts)))
            contexts_before = np.cumsum(sizes) - sizes
        return cls(keys, counts)

    @classmethod
    def summed(cls, parts: Sequence[tuple[Self, Ints]], n_symbols: int) -> Self:
        """Add up counts, each given with a new symbol for each of its own. Symbols may merge."""
        renumbered = [renamed for _, renamed in parts]
        keys: list[Ints] = []
        counts = []
        for k in range(len(parts[0][0].keys)):
            if k == 0:
                distinct, numbers = np.arange(n_symbols), np.concatenate(renumbered)
            else:
                new_keys = [
                    make_keys(
                        contexts[contexts_of(part.keys[k])], renamed[symbols_of(part.keys[k])]
                    )
                    for (part, renamed), contexts in zip(parts, renumbered, strict=True)
                ]
                distinct, numbers = np.unique(np.concatenate(new_keys), return_inverse=True)
                renumbered = np.split(numbers, np.cumsum([len(each) for each in new_keys[:-1]]))
            old_counts = np.concatenate([part.counts[k] for part, _ in parts])
            keys.append(distinct)
            counts.append(_compact(np.bincount(numbers, old_counts, len(distinct))))
        return cls(keys, counts)


def _runs(symbols: Ints, places: Ints, order: int) -> list[Ints]:
    """The `order` symbols from just before each place on, as an array for each position."""
    return [symbols.take(places + shift, mode="wrap") for shift in range(-1, order - 1)]


def _count_shard(runs: list[Ints]) -> Shard:
    """Count the n-grams that the runs start with, growing them a symbol at a time."""
    contexts, running, shard = runs[0], np.arange(len(runs[0])), []
    for symbols in runs[1:]:
        last = symbols[running]
        keys, numbers, counts = np.unique(
            make_keys(contexts, last), return_inverse=True, return_counts=True
        )
        shard.append((keys, _compact(counts)))
        goes_on = last != BOUNDARY
        contexts, running = numbers[goes_on], running[goes_on]
    return shard


def _compact(counts: Ints) -> Ints:
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))))
