"""Count n-grams, by sorting the runs of symbols that they start.

No n-gram runs from one row into the next: BOUNDARY may stand first in it, as the start, or last,
as the end. As a unigram it counts the ends.
"""

import math
from array import array
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Self

import numpy as np

from skrnn._core.arrays import Ints
from skrnn._core.mapped import StaysMapped
from skrnn._core.parallel import in_parallel
from skrnn._core.parameters import check_size
from skrnn._persistence.parts import saved_part
from skrnn.language._ngram.runs import Runs, Source, TextSource
from skrnn.language._ngram.trie import MAX_NGRAMS, make_keys
from skrnn.language._symbols import BOUNDARY

_SHARD_SIZE, _MAX_SHARDS = 1 << 16, 64
_MAX_ORDER = 100
_WHY_31_BITS = "n-grams are indexed by 31-bit integers"

Shard = list[tuple[Ints, Ints]]
"""For each order from 2, some n-grams' keys and counts. Contexts are numbered within the shard."""


@saved_part("counts", "keys counts")
class Counts(StaysMapped):
    """For each order, the n-grams' keys (see `trie`) and how often each occurs."""

    keys: list[Ints]
    counts: list[Ints]

    @classmethod
    def of(cls, symbols: Ints, n_symbols: int, order: int, n_jobs: int | None = None) -> Self:
        """Count a text's symbols."""
        check_size(len(symbols), MAX_NGRAMS, "tokens", _WHY_31_BITS)
        return cls.summed([TextSource(symbols)], n_symbols, order, n_jobs)

    @classmethod
    def summed(
        cls, sources: Sequence[Source], n_symbols: int, order: int, n_jobs: int | None = None
    ) -> Self:
        """Count all the sources, in shards that each take a range of first symbols.

        A shard's sorts fit in the CPU cache, and its keys all come before the next shard's.
        """
        check_size(order, _MAX_ORDER, "for order", "each order needs a table as long as the text")
        unigram_counts = np.zeros(n_symbols, np.int64)
        for source in sources:
            source.add_unigrams(unigram_counts)
        tasks = (
            partial(_count_shard, [source.runs(first, stop, order) for source in sources])
            for first, stop in (_shard_bounds(unigram_counts) if order > 1 else [])
        )
        keys = [array("q") for _ in range(order - 1)]  # grown in place, so never stored twice
        counts: list[list[Ints]] = [[] for _ in range(order - 1)]
        for shard in in_parallel(tasks, n_jobs, prefer="threads"):
            # The contexts of earlier shards come first, except that a unigram's number is its own.
            shifts = make_keys(np.array([0, *map(len, keys[:-1])]), 0)
            for k, (shard_keys, shard_counts) in enumerate(shard):
                check_size(len(keys[k]) + len(shard_keys), MAX_NGRAMS, "n-grams", _WHY_31_BITS)
                keys[k].frombytes((shard_keys + shifts[k]).tobytes())
                counts[k].append(shard_counts)
        return cls(
            [np.arange(n_symbols), *(np.frombuffer(each, np.int64) for each in keys)],
            [_compact(unigram_counts), *map(np.concatenate, counts)],
        )

    @property
    def n_ngrams(self) -> int:
        return sum(map(len, self.keys))


def _shard_bounds(unigram_counts: Ints) -> list[tuple[int, int]]:
    """Ranges of symbols that occur about equally often."""
    size = max(_SHARD_SIZE, unigram_counts.sum() // _MAX_SHARDS)
    shard_of_symbol = (np.cumsum(unigram_counts) - unigram_counts) // size
    firsts = np.flatnonzero(np.diff(shard_of_symbol, prepend=-1))
    return list(pairwise([*firsts.tolist(), len(unigram_counts)]))


def _count_shard(parts: list[Runs]) -> Shard:
    """Count the n-grams that the runs start with, growing them a symbol at a time."""
    symbols = np.hstack([part.symbols for part in parts])
    weights = np.concatenate([part.weights for part in parts], dtype=float)
    running: Ints = np.arange(len(weights))
    contexts, shard = symbols[0], []
    for column in symbols[1:]:
        contexts, last, running = _sort_rows(contexts, column.take(running), running)
        keys = make_keys(contexts, last)
        is_new = np.ones(len(keys), bool)
        is_new[1:] = keys[1:] != keys[:-1]
        numbers = np.cumsum(is_new) - 1
        counts = np.bincount(numbers, weights.take(running))
        shard.append((keys.compress(is_new), _compact(counts)))
        continues = last != BOUNDARY
        contexts, running = numbers[continues], running[continues]
    return shard


def _sort_rows(*columns: Ints) -> Sequence[Ints]:
    """Columns of integers >= 0, with their rows in order.

    If a row fits in one integer, sorting those is many times as fast as `lexsort`.
    """
    shape = [int(column.max(initial=0)) + 1 for column in columns]
    if math.prod(shape) < 2**63:
        return np.unravel_index(np.sort(np.ravel_multi_index(columns, shape)), shape)
    order = np.lexsort(columns[::-1])
    return [column[order] for column in columns]


def _compact(counts: Ints) -> Ints:
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))))
