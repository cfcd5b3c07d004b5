"""Count the n-grams of a text, and add such counts together.

No n-gram runs from one row into the next: BOUNDARY may stand first in it, as the start, or last,
as the end. As a unigram it counts the ends.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from skrnn._core.arrays import Ints
from skrnn._core.limits import check_size
from skrnn._core.parallel import in_parallel
from skrnn._persistence.format2 import saved_part
from skrnn.language._ngram.trie import contexts_of, make_keys, symbols_of
from skrnn.language._symbols import BOUNDARY, FIRST_TOKEN, preceding, renumbering
from skrnn.text.vocabulary import Vocabulary

_SHARD_SIZE, _MAX_SHARDS = 1 << 16, 64
_MAX_ORDER, _MAX_TOKENS = 100, 2**31 - 1

Shard = list[tuple[Ints, Ints]]
"""For each order from 2, some n-grams' keys and counts. Contexts are numbered within the shard."""


@saved_part("counts", "keys counts")
class Counts:
    """For each order, the n-grams' keys (see `trie`) and how often each occurs."""

    keys: list[Ints]
    counts: list[Ints]

    @classmethod
    def of(cls, symbols: Ints, n_symbols: int, order: int, n_jobs: int | None = None) -> Self:
        """Count a text's symbols, in shards that each take a range of first symbols.

        A shard's sorts fit in the cache, and its keys all come before the next shard's.
        """
        check_size(order, _MAX_ORDER, "for order", "each order has a table as long as the text")
        check_size(len(symbols), _MAX_TOKENS, "tokens", "an n-gram's number has 31 bits")
        unigram_counts = np.bincount(symbols, minlength=n_symbols)
        shard_size = max(_SHARD_SIZE, len(symbols) // _MAX_SHARDS)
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


@saved_part("tally", "seen counts")
class Tally:
    """The raw counts that a model keeps, so that it can continue counting.

    They cover every token seen: more text may lift a rare one over `min_count`, and its n-grams
    must then be what they would have been had it been known all along.
    """

    seen: Vocabulary
    """The tokens that the counts' symbols stand for."""
    counts: Counts

    def plus(self, other: Self) -> Self:
        totals = self.token_counts()
        for token, count in other.token_counts().items():
            totals[token] = totals.get(token, 0) + count
        seen = Vocabulary().grown(totals)
        parts = [(tally.counts, renumbering(tally.seen, seen)) for tally in (self, other)]
        return type(self)(seen, Counts.summed(parts, FIRST_TOKEN + len(seen)))

    def counts_under(self, vocabulary: Vocabulary) -> Counts:
        """The counts, had every token outside the vocabulary been read as UNKNOWN."""
        if vocabulary.numbers == self.seen.numbers:
            return self.counts
        renumbered = self.counts, renumbering(self.seen, vocabulary)
        return Counts.summed([renumbered], FIRST_TOKEN + len(vocabulary))

    def token_counts(self) -> dict[Any, int]:
        counts = self.counts.counts[0][FIRST_TOKEN:].tolist()
        return dict(zip(self.seen.numbers, counts, strict=True))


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
        continues = last != BOUNDARY
        contexts, running = numbers[continues], running[continues]
    return shard


def _compact(counts: Ints) -> Ints:
    return counts.astype(np.min_scalar_type(int(counts.max(initial=0))))
