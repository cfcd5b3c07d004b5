"""A frozen encoder's vector for each token, which depends on the whole text."""

from dataclasses import field, replace
from typing import Self

import numpy as np

from skrnn._core.arrays import Floats
from skrnn._core.moments import updated_moments
from skrnn._core.rules import Jobs
from skrnn._features.base import Featurizer, Lookup
from skrnn._nn.inputs import CentredInput
from skrnn._nn.layer import Layer, chain
from skrnn._nn.linear import Dropout
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn.text.parameters import TextParameters

_TOKENS_TO_SCALE_BY = 1 << 14
_ROWS_AT_FULL_SCALE, _MIN_SCALE = 500, 1 / 8


@saved_part("contextual", "scale dropout_scale scales_by_rows mean deviation")
class Contextual(Featurizer):
    """The vectors are centred, and all their dimensions are divided by one deviation. Scaling each
    separately would turn the rounding errors of an unused dimension into a signal."""

    scale: float = 1.0
    """The standard deviation of the vectors as the network gets them."""
    dropout_scale: float = 0.0
    """See `CentredInput.dropout_scale`."""
    scales_by_rows: bool = False
    """Whether the first fit sets those two. The more rows it has, the more the network can learn
    from its other inputs, which strong vectors would drown out."""
    mean: Floats = field(default_factory=lambda: np.zeros(0))
    deviation: Floats = field(default_factory=lambda: np.zeros(0))

    def fit(self, rows: Rows, parameters: TextParameters, update_weight: float) -> Self:
        vectors = rows.for_encoder.vectors(len(self.mean)).tokens
        if not (len(vectors) and update_weight):
            return self
        sample = vectors[:: 1 + len(vectors) // _TOKENS_TO_SCALE_BY]
        mean, deviation = (self.mean, self.deviation) if len(self.mean) else (0.0, 0.0)
        mean, deviation = updated_moments(mean, deviation, sample, update_weight)
        fitted = replace(self, mean=mean, deviation=deviation)
        if len(self.mean) or not self.scales_by_rows:
            return fitted
        scale = min(max(_ROWS_AT_FULL_SCALE / len(rows.tokens), _MIN_SCALE), 1.0)
        return replace(fitted, scale=scale, dropout_scale=(1 - scale) / 2)

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        kept = np.flatnonzero(rows.for_encoder.is_kept.values)
        return {"contextual": Lookup(rows.for_encoder.vectors(len(self.mean)).tokens, kept)}

    def layer(self) -> Layer:
        deviation = float(np.sqrt(np.square(self.deviation).mean())) or 1.0
        mean, scale = self.mean.astype(np.float32), self.scale / deviation
        vectors = CentredInput("contextual", len(mean), mean, scale, self.dropout_scale)
        return chain(vectors, Dropout())
