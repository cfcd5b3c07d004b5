"""Regression with one prediction per sequence, trained by squared error."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_array

from skrnn._core.arrays import Array, Floats, Ragged, Targets
from skrnn._core.moments import as_scale, updated_moments
from skrnn._heads.base import PooledHead
from skrnn._input.rows import check_magnitude
from skrnn._input.sequences import Sequences
from skrnn._input.targets import one_per_sample
from skrnn._nn.layer import Context
from skrnn._persistence.parts import saved_part

_OUTLIER = 20
"""In standard deviations."""


@saved_part("squared_error_head", "is_flat mean scale", scale="deviation")
class SquaredErrorHead(PooledHead):
    """The network learns standardised targets, so that one learning rate serves any unit."""

    is_flat: bool
    """Whether y had one dimension."""
    mean: Floats
    deviation: Floats

    @classmethod
    def for_targets(cls, y: Array) -> Self:
        return cls(y.ndim == 1, np.zeros(y[0].size), np.zeros(y[0].size))

    @property
    def n_outputs(self) -> int:
        return len(self.mean)

    def encode(self, y: Array, validation: bool = False) -> tuple[Targets, Floats]:
        return self._as_table(y), np.ones(len(y))

    def _as_table(self, y: Array) -> Floats:
        if y[0].size != self.n_outputs:
            raise ValueError(f"y has {y[0].size} outputs, but the network has {self.n_outputs}.")
        return y.reshape(len(y), -1)

    def fit(self, targets: Targets, update_weight: float) -> Self:
        values = targets.values if isinstance(targets, Ragged) else targets
        check_magnitude([values], "y")
        mean, deviation = updated_moments(self.mean, self.deviation, values, update_weight)
        return replace(self, mean=mean, deviation=deviation)

    def as_learned(self, targets: Targets) -> Targets:
        """Outliers are clipped. Unlike the network, what learns from these clips no gradient."""
        values = targets.values if isinstance(targets, Ragged) else targets
        values = self._standardised(values).clip(-_OUTLIER, _OUTLIER)
        return targets.with_values(values) if isinstance(targets, Ragged) else values

    def _standardised(self, y: Array) -> Floats:
        return (y - self.mean) / as_scale(self.deviation)

    def intercept(self, y: Array, weights: Floats) -> Floats:
        return weights @ np.asarray(self.as_learned(y)) / weights.sum()

    def loss_of_rows(self, scores: Floats, y: Array, weights: Floats) -> tuple[float, Floats]:
        return _squared_error(scores, np.asarray(self.as_learned(y)), weights)

    def loss(self, scores: Floats, y: Array, weights: Floats, ctx: Context) -> tuple[float, Floats]:
        return _squared_error(scores, self._standardised(y), weights)

    def decode(self, scores: Floats, ctx: Context) -> Floats:
        return scores * as_scale(self.deviation) + self.mean


def _squared_error(scores: Floats, y: Floats, weights: Floats) -> tuple[float, Floats]:
    """Half the squared error, averaged over the outputs. Missing targets are ignored."""
    errors = np.where(np.isnan(y), 0, scores - y.astype(scores.dtype))
    d_scores = errors * weights[:, None] / scores.shape[1]
    return float(np.vdot(errors, d_scores) / 2), d_scores


def read_numbers(y: Any, sequences: Sequences) -> Array:
    return check_array(one_per_sample(y, sequences), ensure_2d=False, dtype=float, input_name="y")
