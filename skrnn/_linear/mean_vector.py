"""A text's mean vector, which a pretrained encoder gives, scaled to unit length.

Sentence encoders are trained to make this vector useful, and with a few rows a class no network
does better than a linear model of it.
"""

from dataclasses import field
from typing import Self

import numpy as np

from skrnn._core.arrays import Array, Floats
from skrnn._linear.regression import Matrix, RowFeatures
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows

_SCALE = 0.4


@saved_part("mean_vector", "centre")
class MeanVector(RowFeatures):
    """Each vector is followed by a 1. A row with no tokens has zeros."""

    centre: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """(a row's texts, width): what is first subtracted. A new model does best with zeros."""
    prior_odds = 36.0

    def fit(self, rows: Rows, y: Array, weights: Floats, update_weight: float) -> Self:
        return self if self.centre.size else type(self)(0 * rows.for_encoder.means(0)[0])

    def factors(self, rows: Rows) -> list[Matrix]:
        x = unit(rows.for_encoder.means(self.centre.shape[1]) - self.centre)
        x = np.hstack([x.reshape(len(x), -1), np.ones((len(x), 1), x.dtype)])
        return [x * (rows.lengths > 0)[:, None]]

    def scales(self, rows: Rows) -> Floats:
        return np.full(self.centre.size + 1, _SCALE / len(self.centre) ** 0.5)


def unit(vectors: Floats) -> Floats:
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(norms, np.finfo(vectors.dtype).tiny)
