"""From counts to a back-off table, by the equation in `smoothing`.

The work is done a block of n-grams at a time, so that it needs little memory beyond the table's.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from skrnn._core.allocator import release_freed_memory
from skrnn._core.arrays import Floats, Ints
from skrnn._core.search import find_sorted
from skrnn.language._ngram.backoff import BackoffTable
from skrnn.language._ngram.counts import Counts
from skrnn.language._ngram.smoothing import Discounting, OrderCounts, Smoothing
from skrnn.language._ngram.trie import contexts_of, descendants, make_keys, pruned_keys, symbols_of
from skrnn.language._symbols import BOUNDARY

_BLOCK = 1 << 16
_MAX_NGRAMS_IN_DOUBLE = 5_000_000
"""A larger model stores its logarithms in single precision, as KenLM does, except for unigrams."""


def estimate(counts: Counts, smoothing: Smoothing, prune: Sequence[int]) -> BackoffTable:
    """Estimate the model. Counts at or below their order's `prune` go to the back-off reserve."""
    table = _unpruned_table(counts, smoothing, prune)
    return _pruned(table, counts, prune) if any(prune) else table


def _unpruned_table(counts: Counts, smoothing: Smoothing, prune: Sequence[int]) -> BackoffTable:
    n_symbols, top = len(counts.keys[0]), len(counts.keys) - 1
    is_large = counts.n_ngrams > _MAX_NGRAMS_IN_DOUBLE
    suffixes = _suffixes(counts.keys, np.int32 if is_large else np.int64)
    n_starting = [int(stop[0]) for _, stop in descendants(counts.keys, np.array([BOUNDARY]))]
    # Each n-gram's probability is written over the number of its suffix, which only it needs.
    probabilities = [each.view(f"f{each.itemsize}") for each in suffixes]
    lower, log_backoffs = np.array([1 / n_symbols]), []
    for k, (keys, raw) in enumerate(zip(counts.keys, counts.counts, strict=True)):
        if is_large:
            release_freed_memory()
        n_maximal = len(keys) if k == top else n_starting[k] if k else 0
        longer_suffixes = suffixes[k + 1] if k < top else keys[:0]
        discounting = smoothing(OrderCounts(raw, n_maximal, longer_suffixes, n_symbols))
        log_backoffs.append(np.zeros(len(lower), probabilities[k].dtype))
        for block in _blocks(keys, _BLOCK):
            contexts = contexts_of(keys[block])
            first, stop = contexts[0], contexts[-1] + 1
            contexts -= first
            pruned = np.flatnonzero(raw[block] <= prune[k]) if prune[k] else contexts[:0]
            probs, backoffs = _discounted(discounting, block, contexts, pruned)
            probabilities[k][block] = probs + backoffs[contexts] * lower[suffixes[k][block]]
            log_backoffs[k][first:stop] = _log_in_place(backoffs)
        lower = probabilities[k]
    # An order's pass gives the back-off weights of its contexts, which are the order below.
    return BackoffTable(counts.keys, list(map(_log_in_place, probabilities)), log_backoffs[1:])


def _discounted(
    discounting: Discounting, block: slice, contexts: Ints, pruned: Ints
) -> tuple[Floats, Floats]:
    """kept / total for each n-gram of the block, and reserve / total for each context."""
    counts = discounting.counts[block]
    capped = np.minimum(counts, 3).astype(np.intp)
    kept = counts - discounting.discounts[capped]
    reserve = discounting.base_reserve + np.bincount(contexts, discounting.reserved[capped])
    if len(pruned):
        reserve += np.bincount(contexts[pruned], kept[pruned], len(reserve))
        kept[pruned] = 0
    total = reserve + np.bincount(contexts, kept)
    backoffs = np.divide(reserve, total, out=np.ones(len(total)), where=total > 0)
    return kept / total[contexts], backoffs


def _suffixes(keys: list[Ints], dtype: type) -> list[Ints]:
    """The number of each n-gram less its first symbol. A unigram's suffix is the empty n-gram."""
    suffixes: list[Ints] = [np.zeros(len(keys[0]), np.int64)]
    for shorter, longer in pairwise(keys):
        found: Ints = np.empty(len(longer), dtype)
        # Larger batches of binary searches share more of their search paths.
        for block in _blocks(longer, max(_BLOCK, len(longer) // 16)):
            # An n-gram's suffix is its context's suffix, extended by its own last symbol.
            wanted = make_keys(suffixes[-1][contexts_of(longer[block])], symbols_of(longer[block]))
            found[block] = wanted if shorter is keys[0] else find_sorted(shorter, wanted)
        suffixes.append(found)
    return suffixes


def _blocks(keys: Ints, size: int) -> Iterator[slice]:
    """About `size` n-grams at a time, cut only where the context changes."""
    starts = np.unique(keys.searchsorted(make_keys(contexts_of(keys[::size]), 0)))
    return (slice(start, stop) for start, stop in pairwise([*starts.tolist(), len(keys)]))


def _log_in_place(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values, out=values)


def _pruned(table: BackoffTable, counts: Counts, prune: Sequence[int]) -> BackoffTable:
    """Drop the rare n-grams. The table's own lists are changed, to free each array in turn."""
    survivors = [count > limit for count, limit in zip(counts.counts, prune, strict=True)]
    survivors[0][:] = True
    for logs in (table.log_probs, table.log_backoffs):
        for k in range(len(logs)):
            logs[k] = logs[k][survivors[k]]
    return BackoffTable(pruned_keys(table.keys, survivors), table.log_probs, table.log_backoffs)
