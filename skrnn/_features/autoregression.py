"""A linear model of a series' latest values: a skip connection to the regressor's output.

    prediction = linear forecast + its usual error * network

A network's output is bounded, so alone it cannot follow a trend beyond the targets that it saw. A
linear forecast can. It is fitted first, by ridge regression, and the network learns its residuals.
Where it explains little of an output, its errors would only be noise for the network to undo, so
that output is left to the network alone.
"""

from collections.abc import Iterator
from dataclasses import field, replace
from typing import Self

import numpy as np

from skrnn._core.arrays import Bools, Floats, Hashes, Ints, Ragged, Targets
from skrnn._core.hashing import hash_rows
from skrnn._core.rules import Jobs
from skrnn._core.threads import one_blas_thread
from skrnn._features.base import Featurizer, Lookup
from skrnn._features.gaps import filled
from skrnn._features.new_rows import new_rows
from skrnn._features.numbers import NumberColumn
from skrnn._features.ridge import RunningSums
from skrnn._nn.inputs import Input
from skrnn._nn.layer import Layer, add, chain
from skrnn._nn.linear import Scale
from skrnn._nn.pooling import LastPool
from skrnn._persistence.parts import saved_part
from skrnn.text.parameters import TextParameters

_MAX_FEATURES, _MAX_LAGS_PER_STEP = 512, 32
_LEVEL_EMPHASIS = 10
"""So the level is hardly penalised: a forecast that shrank it would fall behind a trend."""
_MOST_ERROR, _LEAST_ERROR = 0.8, 0.01
"""In standard deviations of the target. Above `_MOST_ERROR`, the forecast is not used."""
_OUTLIER = 20
"""Once the scales are frozen, a row this many standard deviations out is ignored."""
_WINDOWS_AT_ONCE = 2048


@saved_part(
    "autoregression",
    "dtype n_lags per_step sums coefficients errors n_judged y_mean y_scale is_settled seen",
)
class Autoregression(Featurizer[NumberColumn]):
    dtype: str
    n_lags: int
    per_step: bool
    """Whether there is a forecast from every step, and not only from a row's last."""
    sums: RunningSums
    """In the units of X and y, which unlike the head's never change."""
    coefficients: Floats
    errors: Floats
    """Each output's usual error in the units of y, or infinity if its forecast is not used."""
    n_judged: int = 0
    """The rows from which the errors were found."""
    y_mean: Floats | float = 0.0
    y_scale: Floats | float = 1.0
    is_settled: bool = False
    seen: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))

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
        return [cls(rows[0].dtype.name, n_lags, per_step, sums, np.zeros(shape), errors)]

    def fit(self, column: NumberColumn, parameters: TextParameters, share: float) -> Self:
        return replace(self, is_settled=not share)

    def in_units(self, mean: Floats | float, scale: Floats | float) -> Self:
        return replace(self, y_mean=mean, y_scale=scale)

    def fit_targets(
        self, column: NumberColumn, targets: Targets, weights: Floats, n_jobs: Jobs
    ) -> Self:
        y = targets if isinstance(targets, Ragged) else Ragged.one_per_row(targets)
        y = y.with_values(y.values * self.y_scale + self.y_mean)
        # Without its last bits, which change with the head's units, a row is known again.
        rounded = y.with_values(np.round(np.arcsinh(y.values), 9))
        rows, seen = new_rows(column.row_hashes, hash_rows(rounded), weights, self.seen)
        series, y, sums = self._filled(column[rows]), y[rows], self.sums
        with one_blas_thread():
            for ends, row in self._ends(series):
                features = self._features(series, ends, row)
                table = np.hstack([features, y.values[ends if self.per_step else row]])
                distance = (abs(table - self.sums.mean) / self.sums.deviation).max(axis=1)
                usable = distance < (_OUTLIER if self.is_settled else np.inf)  # and so not NaN
                sums = sums.with_rows(table[usable], weights[rows[row[usable]]])
            return self if sums is self.sums else replace(self, sums=sums, seen=seen)._solved()

    def _solved(self) -> Self:
        n_features = len(self.coefficients)
        emphasis = np.ones(n_features)
        emphasis[: 2 * n_features // (self.n_lags + 1)] = _LEVEL_EMPHASIS
        coefficients, errors = self.sums.ridge(emphasis)
        # The network has learned its part in units of the errors, so a few rows do not move those.
        if self.sums.n_rows <= 2 * self.n_judged:
            return replace(self, coefficients=coefficients)
        deviation = self.sums.deviation[n_features:]
        doubt = 1 + self.sums.n_rows**-0.5  # about one standard error
        is_useful = doubt * errors < _MOST_ERROR * deviation
        errors = np.where(is_useful, np.maximum(errors, _LEAST_ERROR * deviation), np.inf)
        return replace(self, coefficients=coefficients, errors=errors, n_judged=self.sums.n_rows)

    def transform(self, column: NumberColumn) -> dict[str, Lookup]:
        if not self._is_used.any():
            return {}
        series = self._filled(column)
        x_mean, y_mean = np.split(self.sums.mean, [len(self.coefficients)])
        forecasts = np.zeros((len(series.values if self.per_step else series), len(y_mean)))
        for ends, row in self._ends(series):
            centred = np.nan_to_num(self._features(series, ends, row) - x_mean)
            forecasts[ends if self.per_step else row] = centred @ self.coefficients
        standardised = self._is_used * (forecasts + (y_mean - self.y_mean)) / self.y_scale
        index = None if self.per_step else series.row_of_values()
        return {"forecast": Lookup(standardised.astype(self.dtype), index)}

    def layer(self) -> None:
        return None

    def blended_with(self, network: Layer) -> Layer:
        if not self._is_used.any():
            return network
        forecast = Input("forecast", len(self.errors))
        scale = np.where(self._is_used, self.errors / self.y_scale, 1).astype(self.dtype)
        correction = chain(network, Scale(scale))
        return add(correction, forecast if self.per_step else chain(forecast, LastPool()))

    @property
    def _is_used(self) -> Bools:
        return np.isfinite(self.errors)

    def _filled(self, column: NumberColumn) -> Ragged:
        return column.with_values(filled(column, from_the_past=self.per_step))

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
        places = np.maximum(ends[:, None] - np.arange(self.n_lags), series.offsets[rows, None])
        windows = series.values[places].astype(float)
        last = windows[:, :1]
        parts = windows.mean(axis=1, keepdims=True), last, windows[:, 1:] - last
        return np.hstack(parts).reshape(len(ends), -1)
