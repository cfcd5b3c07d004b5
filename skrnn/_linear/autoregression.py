"""A linear model of a series' latest values: the baseline of the regressor's forecast.

    prediction = linear forecast + its usual error * network

"Forecasting" in docs/series.md gives the method and its reasons. Where the forecast explains little
of an output, its errors would only be noise for the network to undo, so the network has it alone.
"""

from collections.abc import Iterator
from dataclasses import field, replace
from typing import Self

import numpy as np

from skrnn._core.arrays import Bools, Floats, Hashes, Ints, Ragged, Targets
from skrnn._core.hashing import hash_rows
from skrnn._core.moments import as_scale
from skrnn._core.search import new_rows
from skrnn._core.threads import one_blas_thread
from skrnn._heads.base import Head
from skrnn._heads.squared_error import SquaredErrorHead
from skrnn._linear.base import LinearModel
from skrnn._linear.blend import Blend
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn._preprocessing.series import filled

_MAX_FEATURES, _MAX_LAGS_PER_STEP = 512, 32
_LEVEL_EMPHASIS = 10
"""So the level is hardly penalised: a forecast that shrank it would fall behind a trend."""
_MAX_ERROR, _MIN_ERROR = 0.8, 0.01
"""In standard deviations of the target. Above `_MAX_ERROR`, the forecast is not used."""
_OUTLIER = 20
"""Once the scales are frozen, a row this many standard deviations out is ignored. But if every
row is, for longer than a spike stays in a window, the series has changed and they are learned."""
_WINDOWS_AT_ONCE = 2048
_PENALTIES = np.geomspace(1e-9, 1e3, 37)
"""The candidate penalties, per row of data."""
_CONSTANT = 1e-12
"""A deviation below this fraction of the mean is only rounding."""


@saved_part("running_sums", "n_rows weight mean squares products")
class RunningSums:
    """Ridge regression from the sums of a weighted table, so that rows may come a few at a time.
    The table's columns are the features and then the targets."""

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


@saved_part(
    "autoregression",
    "n_lags per_step sums coefficients errors n_rows_at_last_estimate seen n_outliers",
)
class Autoregression(LinearModel[SquaredErrorHead]):
    n_lags: int
    per_step: bool
    """Whether there is a forecast from every step, and not only from a row's last."""
    sums: RunningSums
    """In the units of X and y, which unlike the head's never change."""
    coefficients: Floats
    errors: Floats
    """Each output's usual error in the units of y, or infinity if its forecast is not used."""
    n_rows_at_last_estimate: int = 0
    """The number of rows from which the errors were estimated."""
    seen: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))
    n_outliers: int = 0
    """The number of consecutive outliers among the latest rows."""

    @classmethod
    def of(cls, rows: list[Floats], n_outputs: int, per_step: bool) -> list[Self]:
        """One for such rows, or none if their steps are too wide."""
        n_channels = rows[0].shape[1]
        n_lags = min(max(map(len, rows)), _MAX_FEATURES // n_channels - 1)
        n_lags = min(n_lags, _MAX_LAGS_PER_STEP) if per_step else n_lags
        if n_lags < 1:
            return []
        shape = (n_lags + 1) * n_channels, n_outputs
        sums, errors = RunningSums.empty(*shape), np.full(n_outputs, np.inf)
        return [cls(n_lags, per_step, sums, np.zeros(shape), errors)]

    def fit(
        self, rows: Rows, targets: Targets, weights: Floats, head: Head, update_weight: float
    ) -> Self:
        y = targets if isinstance(targets, Ragged) else Ragged.one_per_row(targets)
        new, seen = new_rows(rows.hashes, hash_rows(y), weights, self.seen)
        series, y, fitted = filled(rows.series[new], from_the_past=self.per_step), y[new], self
        with one_blas_thread():
            for ends, row in self._ends(series):
                features = self._features(series, ends, row)
                table = np.hstack([features, y.values[ends if self.per_step else row]])
                if (known := ~np.isnan(table).any(axis=1)).any():
                    fitted = fitted._with(table[known], weights[new[row[known]]], update_weight)
            return fitted if fitted.sums is self.sums else replace(fitted, seen=seen)._solved()

    def _with(self, table: Floats, weights: Floats, update_weight: float) -> Self:
        distance = (abs(table - self.sums.mean) / self.sums.deviation).max(axis=1)
        n_outliers = self.n_outliers + len(table) if distance.min() > _OUTLIER else 0
        has_changed = n_outliers > 2 * (self.n_lags + len(self.errors))
        limit = np.inf if update_weight else _OUTLIER * (distance.min() if has_changed else 1)
        sums = self.sums.with_rows(table[distance < limit], weights[distance < limit])
        n_rows = 0 if has_changed else self.n_rows_at_last_estimate
        return replace(self, sums=sums, n_outliers=n_outliers, n_rows_at_last_estimate=n_rows)

    def _solved(self) -> Self:
        n_features = len(self.coefficients)
        emphasis = np.ones(n_features)
        emphasis[: 2 * n_features // (self.n_lags + 1)] = _LEVEL_EMPHASIS
        coefficients, errors = self.sums.ridge(emphasis)
        # The network has learned its part in units of the errors, so a few rows do not move those.
        if self.sums.n_rows <= 2 * self.n_rows_at_last_estimate:
            return replace(self, coefficients=coefficients)
        deviation = self.sums.deviation[n_features:]
        margin = 1 + self.sums.n_rows**-0.5  # about one standard error
        is_useful = margin * errors < _MAX_ERROR * deviation
        errors = np.where(is_useful, np.maximum(errors, _MIN_ERROR * deviation), np.inf)
        estimated = replace(self, errors=errors, n_rows_at_last_estimate=self.sums.n_rows)
        return replace(estimated, coefficients=coefficients)

    def scores(self, rows: Rows, head: SquaredErrorHead) -> Targets:
        """The forecasts, standardised as the head's targets are. An empty row's is zero."""
        series = filled(rows.series, from_the_past=self.per_step)
        x_mean, y_mean = np.split(self.sums.mean, [len(self.coefficients)])
        forecasts = np.zeros((len(series.values if self.per_step else series), len(y_mean)))
        for ends, row in self._ends(series) if self._is_used.any() else []:
            centred = np.nan_to_num(self._features(series, ends, row) - x_mean)
            change = centred @ self.coefficients + (y_mean - head.mean)
            forecasts[ends if self.per_step else row] = change
        forecasts *= self._is_used / as_scale(head.deviation)
        return series.with_values(forecasts) if self.per_step else forecasts

    def as_baseline(self, head: SquaredErrorHead) -> Blend:
        network = np.where(self._is_used, self.errors / as_scale(head.deviation), 1)
        return Blend(network, [float(self._is_used.any())])

    @property
    def _is_used(self) -> Bools:
        return np.isfinite(self.errors)

    def _ends(self, series: Ragged) -> Iterator[tuple[Ints, Ints]]:
        """The steps from which there is a forecast, and their rows, a block at a time."""
        rows = series.row_of_values() if self.per_step else np.flatnonzero(series.lengths)
        ends = np.arange(len(rows)) if self.per_step else series.offsets[rows + 1] - 1
        for start in range(0, len(ends), _WINDOWS_AT_ONCE):
            yield ends[start : start + _WINDOWS_AT_ONCE], rows[start : start + _WINDOWS_AT_ONCE]

    def _features(self, series: Ragged, ends: Ints, rows: Ints) -> Floats:
        """The level, as each window's mean and its last reading; then the others, less the last.

        A window that reaches back past its row's start repeats the first reading.
        """
        indices = np.maximum(ends[:, None] - np.arange(self.n_lags), series.offsets[rows, None])
        windows = series.values[indices].astype(float)
        last = windows[:, :1]
        parts = windows.mean(axis=1, keepdims=True), last, windows[:, 1:] - last
        return np.hstack(parts).reshape(len(ends), -1)
