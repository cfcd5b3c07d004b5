"""From counts to probabilities.

Every method here keeps part of each n-gram's count, and sets a reserve aside for each context h,
to be shared out as the next lower order would (the unigrams' reserve is shared equally):

    P(w | h) = (kept(h w) + reserve(h) * P(w | h less its first symbol)) / total(h)
    total(h) = reserve(h) + the sum over w of kept(h w)

A method says only what is kept and what is reserved (Chen & Goodman, 1998).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from skrnn._core.arrays import Bools, Floats, Ints
from skrnn._core.search import find_sorted
from skrnn.language._ngram.backoff import BackoffTable
from skrnn.language._ngram.counts import Counts
from skrnn.language._ngram.trie import contexts_of, kept_only, make_keys, symbols_of
from skrnn.language._symbols import BOUNDARY

_FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])


@dataclass(frozen=True)
class Order:
    """The n-grams of one order."""

    counts: Ints
    contexts: Ints
    """The number of each n-gram less its last symbol."""
    suffixes: Ints
    """The number of each n-gram less its first symbol."""
    is_full: Bools
    """Whether no longer n-gram can end with it: it is of the top order, or starts a sequence."""
    n_predecessors: Ints
    """How many distinct symbols were seen before it."""
    n_contexts: int
    n_symbols: int

    def by_context(self, values: Floats) -> Floats:
        return np.bincount(self.contexts, values, self.n_contexts).astype(float, copy=False)


Smoothing = Callable[[Order], tuple[Floats, Floats]]
"""Returns what each n-gram keeps, and each context's reserve."""


def maximum_likelihood(order: Order) -> tuple[Floats, Floats]:
    """Nothing is reserved, so a lower order is used only where the context was never seen."""
    return order.counts.astype(float), np.zeros(order.n_contexts)


def additive(order: Order, alpha: float) -> tuple[Floats, Floats]:
    """(count + alpha) / (total + alpha * n_symbols). Lower orders keep nothing, so are uniform."""
    kept = np.where(order.is_full, order.counts, 0.0)
    return kept, np.full(order.n_contexts, alpha * order.n_symbols, float)


def witten_bell(order: Order) -> tuple[Floats, Floats]:
    """A context reserves one count for each distinct symbol that has followed it."""
    return order.counts.astype(float), order.by_context((order.counts > 0).astype(float))


def kneser_ney(order: Order) -> tuple[Floats, Floats]:
    """Modified Kneser-Ney, as KenLM computes it (Heafield et al., 2013).

    A lower order matters only where the higher has failed, so it counts the distinct symbols that
    an n-gram follows, not its occurrences. A discount is moved from each count to the reserve.
    """
    counts = np.where(order.is_full, order.counts, order.n_predecessors)
    discounts = _discounts(counts)[np.minimum(counts, 3)]
    return counts - discounts, order.by_context(discounts)


def _discounts(counts: Ints) -> Floats:
    """For counts of 0, 1, 2 and more. With n_c the number of n-grams that have count c,

    D_c = c - (c + 1) Y n_{c+1} / n_c,    Y = n_1 / (n_1 + 2 n_2)

    A small or artificial text can make these undefined or negative.
    """
    n = np.bincount(np.minimum(counts, 5), minlength=5)
    if not n[1:4].all():
        return _FALLBACK_DISCOUNTS
    c = np.arange(1, 4)
    discounts = c - (c + 1) * n[1] / (n[1] + 2 * n[2]) * n[c + 1] / n[c]
    return np.append(0, discounts) if np.all(discounts > 1e-6) else _FALLBACK_DISCOUNTS


def estimate(counts: Counts, smoothing: Smoothing, prune: Sequence[int]) -> BackoffTable:
    """The model. An n-gram seen at most its order's `prune` times gives all to the reserve."""
    survivors = [count > limit for count, limit in zip(counts.counts, prune, strict=True)]
    survivors[0][:] = True
    probabilities = np.array([1 / len(counts.keys[0])])
    log_probs, log_backoffs = [], []
    for order, survives in zip(_orders(counts), survivors, strict=True):
        kept, reserve = smoothing(order)
        if not survives.all():
            reserve += order.by_context(np.where(survives, 0, kept))
            kept[~survives] = 0
        total = reserve + order.by_context(kept)
        backoffs = np.divide(reserve, total, out=np.ones(order.n_contexts), where=total > 0)
        kept /= total[order.contexts]
        probabilities = kept + backoffs[order.contexts] * probabilities[order.suffixes]
        with np.errstate(divide="ignore"):
            log_probs.append(np.log(probabilities[survives]))
            log_backoffs.append(np.log(backoffs, out=backoffs))
    # An order's pass gives the back-off weights of its contexts, which are the order below.
    log_backoffs = log_backoffs[1:]
    if not any(prune):
        return BackoffTable(counts.keys, log_probs, log_backoffs)
    log_backoffs = [each[survives] for each, survives in zip(log_backoffs, survivors, strict=False)]
    return BackoffTable(kept_only(counts.keys, survivors), log_probs, log_backoffs)


def _orders(counts: Counts) -> Iterator[Order]:
    """Each order, from the unigrams up. Their context and suffix are the one empty n-gram."""
    n_symbols, top = len(counts.keys[0]), len(counts.keys) - 1
    suffixes, starts_sequence = np.zeros(n_symbols, int), np.zeros(n_symbols, bool)
    for k, keys in enumerate(counts.keys):
        longer = counts.keys[k + 1] if k < top else keys[:0]
        # An n-gram's suffix is its context's suffix, extended by its own last symbol.
        wanted = make_keys(suffixes[contexts_of(longer)], symbols_of(longer))
        next_suffixes = find_sorted(keys, wanted)
        yield Order(
            counts=counts.counts[k],
            contexts=contexts_of(keys),
            suffixes=suffixes,
            is_full=starts_sequence | (k == top),
            n_predecessors=np.bincount(next_suffixes, minlength=len(keys)),
            n_contexts=len(counts.keys[k - 1]) if k else 1,
            n_symbols=n_symbols,
        )
        suffixes = next_suffixes
        starts_sequence = (starts_sequence if k else keys == BOUNDARY)[contexts_of(longer)]
