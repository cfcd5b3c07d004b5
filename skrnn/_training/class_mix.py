"""Whether a later call's rows would make a classifier forget, by their mix of classes.

Where this call has m_c rows of class c, and all calls have T_c, it holds at most a fraction
f = max(m_c / T_c) of any class. It is then missing f T_c - m_c rows of each.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betainc

from skrnn._core.arrays import Array, Bools, Floats, Ints, scatter
from skrnn._heads.base import ClassifierHead
from skrnn._input.targets import label_numbers

TINY = 1e-12
_SIGNIFICANCE, _NEARLY_ALL = 1e-3, 0.9


@dataclass(frozen=True)
class ClassMix:
    classes: Array
    old: Ints
    """Where each of the earlier classes is among them."""
    given: Floats
    """m_c. With several labels per row, one more entry counts all rows."""
    totals: Floats
    """T_c."""

    @classmethod
    def of_labels(
        cls, earlier: ClassifierHead, n_rows: int, head: ClassifierHead, y: Array
    ) -> Self:
        """With no record of the earlier rows, these are taken to be among them where they can."""
        sums = np.bincount(y, None, head.n_outputs) if y.ndim == 1 else [*y.sum(axis=0), len(y)]
        given, old = np.array(sums, float), label_numbers(earlier.classes, head.classes)
        before = scatter(n_rows * earlier.rates, old, len(given))
        before[head.n_outputs :] = n_rows
        return cls(head.classes, old, given, np.maximum(before, given))

    def needs_rehearsal(self, partial: bool) -> bool:
        """In `partial_fit`, a class that is absent by chance will come in a later call."""
        is_uneven = bool((2 * self.missing > self.fraction * self.totals).any())
        is_due = self.is_new.any() or not (partial or self.given.all())
        if self.has_labels:
            is_due = self._is_chosen.any()
        return is_uneven and bool(is_due or self._is_unusual.any())

    def require_every_class(self) -> None:
        """For a model that cannot rehearse."""
        too_few = (3 * self._given_rates < self.rates) & self._is_unusual
        lacking, what = too_few & (self.is_new.any() | (self._given_rates == 0)), "of the classes"
        if self.has_labels:
            lacking, what = self._is_chosen, "without the labels"
        elif self.is_new.any():
            lacking |= self.given == 0
        if lacking.any():
            raise ValueError(
                f"y has too few samples {what} {self.classes[lacking].tolist()!r:.200}, so this "
                "warm start would forget what they are like. Include them in about their usual "
                "proportion. The new samples are enough only if X is text alone, with "
                "learned_lexicon=True."
            )

    @property
    def has_labels(self) -> bool:
        return len(self.given) > len(self.classes)

    @property
    def is_new(self) -> Bools:
        return ~np.isin(np.arange(len(self.classes)), self.old)

    @property
    def fraction(self) -> float:
        return min(float((self.given / self.totals.clip(TINY)).max()), 1)

    @property
    def missing(self) -> Floats:
        return (self.fraction * self.totals - self.given).clip(0)

    @property
    def rates(self) -> Floats:
        return self.totals[: len(self.classes)] / self._n_rows(self.totals)

    @property
    def _given_rates(self) -> Floats:
        return self.given[: len(self.classes)] / self._n_rows(self.given)

    def _n_rows(self, counts: Floats) -> float:
        return float(counts[-1] if self.has_labels else counts.sum())

    @property
    def _is_unusual(self) -> Bools:
        """The earlier classes whose counts are further from their rates than chance explains."""
        counts, rates = self.given[: len(self.classes)], self.rates.clip(TINY, 1 - TINY)
        others = (self._n_rows(self.given) - counts).clip(TINY)
        tails = betainc(counts + TINY, others + 1, rates), betainc(others, counts + 1, 1 - rates)
        return ~self.is_new & (np.minimum(*tails) < _SIGNIFICANCE / len(counts))

    @property
    def _is_chosen(self) -> Bools:
        """The new labels for which these rows were evidently chosen."""
        return self.is_new & (self._given_rates > (0.5 if self._is_unusual.any() else _NEARLY_ALL))
