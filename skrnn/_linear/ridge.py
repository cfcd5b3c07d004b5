"""Ridge regression from running sums, so that rows may come a few at a time."""

from typing import Self

import numpy as np

from skrnn._core.arrays import Floats
from skrnn._persistence.parts import saved_part

_PENALTIES = np.geomspace(1e-9, 1e3, 37)
"""The candidate penalties, per row of data."""
_CONSTANT = 1e-12
"""A deviation below this fraction of the mean is only rounding."""


@saved_part("running_sums", "n_rows weight mean squares products")
class RunningSums:
    """The sums of a weighted table, whose columns are the features and then the targets."""

    n_rows: int
    weight: float
    mean: Floats
    squares: Floats
    """The sum of squares of each centred column."""
    products: Floats
    """(features, columns): the product of each centred feature with each centred column."""

    @classmethod
    def empty(cls, n_features: int, n_outputs: int) -> Self:
        width = n_features + n_outputs
        return cls(0, 0.0, np.zeros(width), np.zeros(width), np.zeros((n_features, width)))

    @property
    def deviation(self) -> Floats:
        """Each column's deviation, or infinity for a constant one: dividing by it gives zero."""
        deviation = np.sqrt(self.squares / (self.weight or 1))
        return np.where(deviation > _CONSTANT * abs(self.mean), deviation, np.inf)

    def with_rows(self, table: Floats, weights: Floats) -> Self:
        """Chan, Golub and LeVeque's update: the shift between the means counts as one more row."""
        if not len(table):
            return self
        added, n_features = float(weights.sum()), len(self.products)
        mean, weight = weights @ table / added, self.weight + added
        centred = np.vstack([table - mean, mean - self.mean])
        weighted = centred * np.append(weights, self.weight * added / weight)[:, None]
        return type(self)(
            self.n_rows + len(table),
            weight,
            self.mean + centred[-1] * (added / weight),
            self.squares + (weighted * centred).sum(axis=0),
            self.products + weighted[:, :n_features].T @ centred,
        )

    def ridge(self, emphasis: Floats) -> tuple[Floats, Floats]:
        """The coefficients of the centred features, which are scaled to their `emphasis`; and each
        output's root mean square error by generalised cross-validation, at its best penalty."""
        n = len(self.products)
        scale, covariance = emphasis / self.deviation[:n], self.products / self.weight
        spectrum, basis = np.linalg.eigh(scale[:, None] * covariance[:, :n] * scale)
        spectrum, along = spectrum.clip(0), basis.T @ (scale[:, None] * covariance[:, n:])

        inverse = 1 / (spectrum + _PENALTIES[:, None])
        explained = (2 * inverse - spectrum * inverse**2) @ along**2
        unexplained = (self.squares[n:] / self.weight - explained).clip(0)
        freedom = 1 - (1 + inverse @ spectrum[:, None]) / self.n_rows
        # Near interpolation, the estimate is a ratio of two roundings.
        errors = np.where(freedom > 0.2, np.sqrt(unexplained) / freedom.clip(0.2), np.inf)
        best = errors.argmin(axis=0)
        return scale[:, None] * (basis @ (inverse[best].T * along)), errors.min(axis=0)
