"""Numeric steps, standardised by the first rows seen, and flags for their gaps.

A missing value is imputed from the past alone, so a forward network never sees a later step. With
no earlier value, it is the mean.
"""

from dataclasses import field, replace
from typing import Self

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._core.moments import as_scale, updated_moments
from skrnn._core.rules import Jobs
from skrnn._features.base import Featurizer, Lookup
from skrnn._nn.inputs import Input
from skrnn._nn.layer import Layer, chain
from skrnn._nn.linear import Dropout
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn._preprocessing.series import autocorrelation, channels_with_gaps, differences, filled
from skrnn.text.parameters import TextParameters


@saved_part("numbers", "dtype mean scale", scale="deviation")
class Numbers(Featurizer):
    mean: Floats
    deviation: Floats
    dtype: str

    @classmethod
    def empty(cls, n_channels: int, dtype: str) -> Self:
        return cls(np.zeros(n_channels), np.zeros(n_channels), dtype)

    def fit(self, rows: Rows, parameters: TextParameters, update_weight: float) -> Self:
        if not (update_weight and len(values := rows.series.values)):
            return self
        mean, deviation = updated_moments(self.mean, self.deviation, values, update_weight)
        return replace(self, mean=mean, deviation=deviation)

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        centred = filled(rows.series, from_the_past=True).values - self.mean
        scores = np.where(np.isnan(centred), 0, centred) / as_scale(self.deviation)
        return {"numbers": Lookup(scores.astype(self.dtype, copy=False))}

    def layer(self) -> Layer:
        return chain(Input("numbers", len(self.mean)), Dropout())


@saved_part(
    "drifting_numbers",
    "dtype mean scale per_step slow step_scale lowest highest",
    scale="deviation",
)
class DriftingNumbers(Numbers):
    """The regressor's numbers, made robust to a shift in level.

    Where a channel moves slowly beside its whole range, as one with a trend does, standardising
    leaves the changes from step to step too small to see. And later rows may lie wholly outside the
    range, where the network has learned nothing. So the network also gets such a channel's
    differences, and a row whose level is outside the range of training is shifted back to its edge.
    """

    per_step: bool = False
    """If so, a step's features never depend on a later step, and its level is its own reading."""
    slow: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The channels that changed little from step to step, in the first call."""
    step_scale: Floats | float = 0.0
    """The deviation of their differences."""
    lowest: Floats | float = np.inf
    highest: Floats | float = -np.inf
    """The range of their levels."""

    @classmethod
    def for_series(cls, rows: list[Floats], per_step: bool) -> Self:
        slow = np.flatnonzero(autocorrelation(Ragged.from_rows(rows)) > 0.5)
        empty = cls.empty(rows[0].shape[1], rows[0].dtype.name)
        return replace(empty, per_step=per_step, slow=slow)

    def fit(self, rows: Rows, parameters: TextParameters, update_weight: float) -> Self:
        new = super().fit(rows, parameters, update_weight)
        if not len(rows.series.values):
            return new
        series = rows.series.with_values(new._filled(rows.series).values[:, new.slow])
        levels = new._levels(series)
        return replace(
            new,
            step_scale=updated_moments(0.0, new.step_scale, differences(series), update_weight)[1],
            lowest=np.minimum(new.lowest, levels.min(axis=0)),
            highest=np.maximum(new.highest, levels.max(axis=0)),
        )

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        series = self._filled(rows.series)
        slow = series.with_values(series.values[:, self.slow])
        levels, centred = self._levels(slow), series.values - self.mean
        centred[:, self.slow] += levels.clip(self.lowest, self.highest) - levels
        parts = centred / as_scale(self.deviation), differences(slow) / as_scale(self.step_scale)
        return {"numbers": Lookup(np.hstack(parts, dtype=self.dtype))}

    def layer(self) -> Layer:
        return chain(Input("numbers", len(self.mean) + len(self.slow)), Dropout())

    def _filled(self, series: Ragged) -> Ragged:
        values = filled(series, from_the_past=self.per_step).values
        return series.with_values(np.where(np.isnan(values), self.mean, values))

    def _levels(self, series: Ragged) -> Floats:
        """For each step, its row's mean."""
        if self.per_step or not len(series.values):
            return series.values
        lengths = series.lengths[series.lengths > 0]
        sums = np.add.reduceat(series.values, lengths.cumsum() - lengths)
        return np.repeat(sums / lengths[:, None], lengths, axis=0)


@saved_part("gap_flags", "channels")
class GapFlags(Featurizer):
    """An input for each channel that had a gap in the first call, as that too may be evidence."""

    channels: Ints | None = None

    def fit(self, rows: Rows, parameters: TextParameters, update_weight: float) -> Self:
        is_first = self.channels is None
        return type(self)(channels_with_gaps(rows.series.values)) if is_first else self

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        return {"gaps": Lookup(np.isnan(rows.series.values[:, self.channels]).astype(np.float32))}

    def layer(self) -> Layer:
        assert self.channels is not None
        return chain(Input("gaps", len(self.channels)), Dropout())
