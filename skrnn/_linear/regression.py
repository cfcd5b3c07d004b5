"""Logistic or ridge regression, as the head's loss makes it, on one kind of features of a row.

    scores = features @ weights + bias

With few rows this beats a network, and with many its errors are different, so the two are blended.

A later call has only its own rows. The earlier ones stand in as a Gaussian prior around the weights
so far, which is narrower for a feature that they had more of (Laplace's approximation).
"""

from abc import ABC, abstractmethod
from dataclasses import field, replace
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array, issparse

from skrnn._core.arrays import Array, Floats, Hashes, Ints, Targets, scatter
from skrnn._core.caching import cached_property
from skrnn._core.hashing import hash_rows
from skrnn._core.search import distinct_rows, new_rows
from skrnn._core.threads import one_blas_thread
from skrnn._heads.base import PooledHead
from skrnn._linear.base import LinearModel
from skrnn._linear.solver import solve
from skrnn._nn.inputs import padded
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows

Matrix: TypeAlias = Floats | csr_array

_PENALTY = 0.45
"""In units of the loss's curvature, for rows whose mean squared norm is 1."""
DENSE_SCALE = 0.2
"""The scale of a feature that every row has: the constant 1, or one of a table's."""
_SCORES_AT_ONCE = 1 << 22
"""More rows than have this many scores are learned a block at a time, to bound the memory."""
PRECISION = 2.0**-7
"""Weights are rounded to multiples of this, which makes them compress."""


class RowFeatures(ABC):
    """What a linear model reads. Fitting returns a new one, whose new features come last."""

    prior_odds = 1.0

    @abstractmethod
    def fit(self, rows: Rows, y: Array, weights: Floats, update_weight: float) -> Self: ...

    @abstractmethod
    def factors(self, rows: Rows) -> list[Matrix]:
        """Matrices whose product is (rows, features). It may be much larger than they are."""

    @abstractmethod
    def scales(self, rows: Rows) -> Floats:
        """What each feature is multiplied by, before its weight is penalised."""


@saved_part(
    "regression", "features weights bias information seen", compressed="weights information"
)
class Regression(LinearModel[PooledHead]):
    features: RowFeatures
    weights: Floats
    """(features, outputs)"""
    bias: Floats
    information: Floats = field(default_factory=lambda: np.zeros(1, np.float16))
    """The sum of squares, over the rows so far, of the constant 1 and then of each feature."""
    seen: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))

    @classmethod
    def of(cls, features: RowFeatures, n_outputs: int) -> Self:
        return cls(features, np.zeros((0, n_outputs), np.float16), np.zeros(n_outputs))

    @property
    def prior_odds(self) -> float:
        return self.features.prior_odds

    def fit(
        self, rows: Rows, targets: Targets, weights: Floats, head: PooledHead, update_weight: float
    ) -> Self:
        assert isinstance(targets, np.ndarray)
        labels = hash_rows(targets) if targets.dtype.kind == "f" else targets
        new, seen = new_rows(rows.hashes, labels, weights, self.seen)
        if not len(new):
            return self
        weights = scatter(weights[new], new, len(weights)).astype(np.float32)
        y = np.asarray(head.as_learned(targets))
        features = self.features.fit(rows, y, weights, update_weight)
        bias = self.bias if self.information[0] else head.intercept(targets, weights)
        start = replace(self, features=features, bias=bias, seen=seen)
        return start._solved(rows, targets, weights, head)

    def relearned(self, earlier: Self, fraction: float, *data: Any) -> Self:
        """With the weights that `earlier` learns from other data, in place of the last call's.

        That data stands in for a `fraction` of the earlier rows, so the prior is for the rest.
        """
        information = (1 - fraction) * earlier.information
        solved = replace(earlier, features=self.features, information=information)._solved(*data)
        return replace(self, weights=solved.weights, bias=solved.bias)

    def _solved(self, rows: Rows, targets: Array, weights: Floats, head: PooledHead) -> Self:
        (first, *rest), scales = self.features.factors(rows), self.features.scales(rows)
        table = np.vstack([self.bias, padded(self.weights, len(scales))], dtype=np.float32)
        new, weights = np.flatnonzero(weights), weights.astype(np.float32)
        information = padded(self.information, len(table)).astype(np.float32)
        scales = np.append([DENSE_SCALE], scales).astype(np.float32)
        n_blocks = 1 + (len(new) - 1) * head.n_outputs // _SCORES_AT_ONCE
        with one_blas_thread():
            for block in np.array_split(new, n_blocks):
                x = [first[block], *rest]
                _learn(table, information, x, scales, head, targets[block], weights[block])
        rounded = (np.round(table[1:] / PRECISION) * PRECISION + 0.0).astype(np.float16)
        information = information.clip(max=np.finfo(np.float16).max).astype(np.float16)
        return replace(self, weights=rounded, bias=table[0].copy(), information=information)

    def scores(self, rows: Rows, head: PooledHead) -> Floats:
        return _product(self.features.factors(rows), self._table) + self.bias

    def with_outputs(self, indices: Ints, n_outputs: int) -> Self:
        """Forget which rows were seen, so that they can be negative examples of a new class."""
        bias = np.full(n_outputs, self.bias.mean(), np.float32)
        bias[indices] = self.bias
        weights = scatter(self.weights, indices, n_outputs)
        return replace(self, weights=weights, bias=bias, seen=self.seen[:0])

    @cached_property
    def _table(self) -> Floats:
        return self.weights.astype(np.float32, copy=False)


def _learn(
    table: Floats,
    information: Floats,
    x: list[Matrix],
    scales: Floats,
    head: PooledHead,
    y: Array,
    weights: Floats,
) -> None:
    """Update `table` and `information` in place. In those and in `scales`, the bias comes first."""
    last: csr_array = x[-1]
    used: Ints = np.arange(last.shape[1])
    if issparse(last):  # so that a few rows cost little, however many features there are
        used, columns = distinct_rows(last.indices, last.shape[1])
        x = [*x[:-1], csr_array((last.data, columns, last.indptr), (last.shape[0], len(used)))]
    used, transposed = np.append(0, 1 + used), [factor.T for factor in reversed(x)]
    variances = scales[used] ** 2 / (1 + scales[used] ** 2 * information[used] / _PENALTY)

    # With no earlier rows, the bias makes up for the features' means, which speeds the solver.
    centre = weights / weights.sum() * (information[0] == 0)

    def change(dual: Floats) -> tuple[Floats, Floats]:
        total = dual.sum(axis=0)
        of_features = _product(transposed, dual - np.outer(centre, total))
        of_features *= variances[1:, None]
        return variances[0] * total, of_features

    def kernel(dual: Floats) -> Floats:
        of_bias, of_features = change(dual)
        scores = _product(x, of_features)
        scores += of_bias - centre @ scores
        return scores

    start = _product(x, table[used[1:]]) + table[0]
    loss = partial(head.loss_of_rows, y=y, weights=weights)
    dual = solve(kernel, lambda scores: loss(scores)[1], start, _PENALTY * head.curvature)
    of_bias, of_features = change(dual)
    table[0] += of_bias - centre @ _product(x, of_features)
    table[used[1:]] += of_features
    # Rows that were easy to predict, as those of a single class are, pin the weights down less.
    surprise, at_zero = (np.square(loss(scores)[1]).sum() for scores in (start, 0 * start))
    weights = weights * (surprise / at_zero if surprise < at_zero else 1)
    information[used] += np.append(weights.sum(), _product([f**2 for f in transposed], weights))


def _product(factors: list[Matrix], right: Floats) -> Floats:
    for factor in reversed(factors):
        right = factor @ right
    return right
