"""Regression at each time step, trained by squared error. NaN targets are missing, and ignored."""

from typing import Any, Self

import numpy as np
from sklearn.metrics import r2_score

from skrnn._core.arrays import Array, Floats, Ragged, Targets, object_array
from skrnn._heads.squared_error import SquaredErrorHead
from skrnn._input.rows import read_numbers_in
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.targets import one_per_sample
from skrnn._nn.layer import Context
from skrnn._persistence.parts import saved_part


@saved_part("per_step_head", "is_flat mean scale is_ragged", scale="deviation")
class PerStepHead(SquaredErrorHead):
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
