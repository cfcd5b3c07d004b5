"""Numeric steps, standardised by the first rows seen, and flags for their gaps.

A missing value is imputed from the past alone, so a forward network never sees a later step. With
no earlier value, it is the mean.
"""

from dataclasses import replace
from typing import Self

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn._core.moments import as_scale, updated_moments
from skrnn._core.rules import Jobs
from skrnn._features.base import Featurizer, Lookup
from skrnn._nn.dropout import Dropout
from skrnn._nn.inputs import Input
from skrnn._nn.layer import Layer, chain
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn._preprocessing.series import channels_with_gaps, filled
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
        scores = (filled(rows.series, from_the_past=True) - self.mean) / as_scale(self.deviation)
        scores[np.isnan(scores)] = 0
        return {"numbers": Lookup(scores.astype(self.dtype, copy=False))}

    def layer(self) -> Layer:
        return chain(Input("numbers", len(self.mean)), Dropout())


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
