"""The methods of smoothing.

Every method here keeps part of each n-gram's count, and sets a reserve aside for each context h:
the back-off mass, which the next lower order distributes (uniformly, for the unigrams' reserve):

    P(w | h) = (kept(h w) + reserve(h) * P(w | h less its first symbol)) / total(h)
    total(h) = reserve(h) + the sum over w of kept(h w)

A method says only what is kept and what is reserved (Chen & Goodman, 1998).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Floats, Ints

_ZEROS = np.zeros(4)
_FALLBACK_DISCOUNTS = np.array([0, 0.5, 1, 1.5])


class OrderCounts(NamedTuple):
    """The n-grams of one order."""

    counts: Ints
    n_maximal: int
    """The number of n-grams that cannot be the suffix of a longer one: all those of the top order,
    or otherwise those that start a sequence. They come first."""
    longer_suffixes: Ints
    """For each n-gram of the next order, the number of its suffix in this order."""
    n_symbols: int


class Discounting(NamedTuple):
    """A smoothing method's result for one order. The tables are for counts of 0, 1, 2 and more."""

    counts: Ints
    discounts: Floats = _ZEROS
    """The amount subtracted from an n-gram's count."""
    reserved: Floats = _ZEROS
    """The amount that an n-gram adds to its context's reserve."""
    base_reserve: float = 0.0
    """A constant added to every context's reserve."""


Smoothing = Callable[[OrderCounts], Discounting]


def maximum_likelihood(order: OrderCounts) -> Discounting:
    """Nothing is reserved, so a lower order is used only where the context was never seen."""
    return Discounting(order.counts)


def additive(order: OrderCounts, alpha: float) -> Discounting:
    """(count + alpha) / (total + alpha * n_symbols). Lower orders keep nothing, so are uniform."""
    counts = order.counts.copy()
    counts[order.n_maximal :] = 0
    return Discounting(counts, base_reserve=alpha * order.n_symbols)


def witten_bell(order: OrderCounts) -> Discounting:
    """A context reserves one count for each distinct symbol that has followed it."""
    return Discounting(order.counts, reserved=np.array([0.0, 1, 1, 1]))


def kneser_ney(order: OrderCounts) -> Discounting:
    """Modified Kneser-Ney, as KenLM computes it (Heafield et al., 2013).

    A lower order matters only where the higher has failed, so it counts the distinct symbols that
    an n-gram follows, not its occurrences. A discount is moved from each count to the reserve.
    """
    counts = order.counts
    if order.n_maximal < len(counts):
        counts = np.zeros_like(counts)
        counts[: order.n_maximal] = order.counts[: order.n_maximal]
        np.add.at(counts, order.longer_suffixes, counts.dtype.type(1))
    discounts = _discounts(counts)
    return Discounting(counts, discounts, reserved=discounts)


def _discounts(counts: Ints) -> Floats:
    """For counts of 0, 1, 2 and more. With n_c the number of n-grams that have count c,

    D_c = c - (c + 1) Y n_{c+1} / n_c,    Y = n_1 / (n_1 + 2 n_2)

    A small or artificial text can make these undefined or negative.
    """
    n = np.array([np.count_nonzero(counts == c) for c in range(5)])
    if not n[1:4].all():
        return _FALLBACK_DISCOUNTS
    c = np.arange(1, 4)
    discounts = c - (c + 1) * n[1] / (n[1] + 2 * n[2]) * n[c + 1] / n[c]
    return np.append(0, discounts) if np.all(discounts > 1e-6) else _FALLBACK_DISCOUNTS
