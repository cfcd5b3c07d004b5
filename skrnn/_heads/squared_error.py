"""Regression by squared error, with one prediction for each sequence or for each time step."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_array

from skrnn._core.arrays import Array, Floats, Ragged, Targets, object_array
from skrnn._core.moments import as_scale, updated_moments
from skrnn._heads.base import PooledHead
from skrnn._input.rows import check_magnitude, read_numbers_in
from skrnn._input.sequences import Kind, Sequences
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


@saved_part("per_step_head", "is_flat mean scale is_ragged", scale="deviation")
class PerStepHead(SquaredErrorHead):
    """A target at each time step. NaN targets are missing, and ignored."""

    is_ragged: bool
    """Whether the rows of the first y differed in length."""

    @classmethod
    def for_targets(cls, y: Array) -> Self:
        step = max(y, key=len)[0]
        return cls(step.ndim == 0, np.zeros(step.size), np.zeros(step.size), _is_ragged(y))

    def encode(self, y: Array, validation: bool = False) -> tuple[Targets, Floats]:
        rows = Ragged.from_rows(y)
        targets = rows.with_values(self._as_table(rows.values))
        n_known = rows.with_values(np.isfinite(targets.values).sum(axis=1)).sums()
        return targets, 1.0 * (n_known > 0)

    def loss(self, scores: Floats, y: Array, weights: Floats, ctx: Context) -> tuple[float, Floats]:
        """Each step has its sequence's weight."""
        return super().loss(scores, y, weights[ctx.batch.sequence], ctx)

    def score(self, y: Array, predicted: Ragged, weights: Floats) -> float:
        """R² over the steps whose target is known, averaged over the outputs."""
        targets, weights = self._as_table(np.concatenate(y)), weights.repeat(predicted.lengths)
        scores = [
            r2_score(truth[known], guess[known], sample_weight=weights[known])
            for truth, guess in zip(targets.T, predicted.values.T, strict=True)
            if (known := ~np.isnan(truth)).any()
        ]
        return float(np.mean(scores))


def stacked_if_even(rows: Array) -> Array:
    return rows if _is_ragged(rows) else np.stack(list(rows))


def _is_ragged(rows: Array) -> bool:
    return len(set(map(len, rows))) > 1


def read_step_numbers(y: Any, sequences: Sequences) -> Array:
    """Each sequence's targets as (time,) or (time, outputs), stacked if the lengths are equal."""
    if sequences.kind not in (Kind.NUMERIC, Kind.TOKENS, Kind.IDS):
        raise ValueError(
            f"With pooling=None there is a target at every step, but X holds "
            f"{sequences.kind.value}. Pass numeric sequences, or lists of tokens."
        )
    rows = [read_numbers_in(i, row, "y") for i, row in enumerate(one_per_sample(y, sequences))]
    for i, (steps, row) in enumerate(zip(sequences.rows, rows, strict=True)):
        if row.ndim not in (1, 2) or len(row) != len(steps):
            raise ValueError(
                f"X[{i}] has {len(steps)} steps but y[{i}] has shape {row.shape}. With "
                "pooling=None there is a target at every step: (time,) or (time, outputs)."
            )
    shape = max(rows, key=len).shape[1:]
    for i, row in enumerate(rows):
        if len(row) and row.shape[1:] != shape:
            expected = f"(time, {shape[0]})" if shape else "(time,)"
            raise ValueError(f"y[{i}] has shape {row.shape}, where {expected} is expected.")
    if all(np.isnan(row).all() for row in rows):
        raise ValueError("y has no target that is known: every value is NaN, or y is empty.")
    return stacked_if_even(
        object_array([row.reshape(len(row), *shape).astype(float) for row in rows])
    )
