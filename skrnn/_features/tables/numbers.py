"""The encoding of a table's numbers, whatever other columns the table has.

A number is its z-score, and its rank among the training values interpolated between the two nearest
of a few bins, so that its effect can be non-linear. Both come from quantiles, which an outlier does
not move. They are saved, so they are rounded: one may be a row's card number.
"""

from dataclasses import replace
from typing import Self

import numpy as np

from skrnn._core.arrays import Floats
from skrnn._core.moments import as_scale
from skrnn._persistence.parts import saved_part

N_BINS = 5
N_FEATURES = N_BINS + 2
_LEVELS = np.linspace(0, 1, 41)
_LINEAR_UP_TO = 5.0
"""A larger z-score grows only as its logarithm."""


@saved_part("number_encoding", "quantiles deviations limits")
class NumberEncoding:
    quantiles: Floats
    """(columns, levels). NaN for a column that has had no value yet."""
    deviations: Floats
    limits: Floats | float = _LINEAR_UP_TO
    """The size at which each column's z-scores are clipped. No training value reaches past it."""

    @classmethod
    def empty(cls, n_columns: int) -> Self:
        return cls(np.full((n_columns, len(_LEVELS)), np.nan), np.zeros(n_columns))

    def fit(self, numbers: Floats, update_weight: float) -> Self:
        quantiles = self.quantiles.copy()
        for own, values in zip(quantiles, numbers.T, strict=True):
            own[:] = _updated(own, values[~np.isnan(values)], update_weight)
        new, limits = replace(self, limits=np.inf), self.limits
        if not np.array_equal(quantiles, self.quantiles, equal_nan=True):
            # The extremes count only in a column that nearly always has one value.
            inner, whole = _deviations(quantiles[:, 1:-1]), _deviations(quantiles)
            new = type(self)(quantiles, np.where(inner > 0, inner, whole), np.inf)
            limits = _LINEAR_UP_TO
        extremes = np.vstack([quantiles.T, np.fmin.reduce(numbers), np.fmax.reduce(numbers)])
        reach = np.ceil(np.fmax.reduce(abs(new._z_scores(extremes))))  # or it would tell a value
        return replace(new, limits=np.fmax(reach, limits))

    def transform(self, numbers: Floats) -> Floats:
        """For each column: whether it is missing, its z-score, and its weight in each bin."""
        ranks = np.empty(numbers.shape[::-1], np.float32)
        for own, values, quantiles in zip(ranks, numbers.T, self.quantiles, strict=True):
            own[:] = sum(_rank_range(values, quantiles)) * ((N_BINS - 1) / 2)
        features = np.empty((*numbers.shape, N_FEATURES), np.float32)
        features[..., 0] = np.isnan(numbers)
        features[..., 1] = np.nan_to_num(self._z_scores(numbers))
        for i in range(N_BINS):
            features[..., 2 + i] = np.fmax(1 - abs(ranks.T - i), 0)
        return features.reshape(len(numbers), -1)

    def _z_scores(self, numbers: Floats) -> Floats:
        scores = (numbers - self.quantiles[:, 1:-1].mean(axis=1)) / as_scale(self.deviations)
        linear = scores.clip(-_LINEAR_UP_TO, _LINEAR_UP_TO)
        scores = linear + np.copysign(np.log1p(abs(scores - linear)), scores)
        return scores.clip(-self.limits, self.limits)


def _deviations(quantiles: Floats) -> Floats:
    """Exactly zero for a constant row, and with no square that could overflow."""
    shifted = quantiles - quantiles[:, :1]
    centred = shifted - shifted.mean(axis=1)[:, None]
    return np.hypot.reduce(centred, axis=1) / centred.shape[1] ** 0.5


def _updated(old: Floats, values: Floats, update_weight: float) -> Floats:
    """The quantiles of a mixture of the old distribution and the values, which have that weight."""
    is_first = np.isnan(old[0])
    update_weight = update_weight or (old[0] == old[-1]) / 2  # a constant has no scale to freeze
    if not (len(values) and (update_weight or is_first)):
        return old
    new = np.quantile(values.astype(float), _LEVELS)
    # Each is rounded to a fraction of the gap to the next, unless they tie: then rows share it.
    gaps = np.fmin(np.diff(new, prepend=np.nan), np.diff(new, append=np.nan))
    if len(values) == 1:
        has_spread = old[1] < old[-2]
        gaps[:] = np.ptp([old[1], old[-2], new[0]]) / len(old) if has_spread else abs(new[0]) / 256
    units = np.ldexp(1.0, np.frexp(gaps)[1] - 6)
    new = np.where(gaps > 0, np.rint(new / units) * units, new)
    if is_first:
        return new
    points = np.union1d(old, new)
    before, added = (np.column_stack(_rank_range(points, q)).ravel() for q in (old, new))
    return np.interp(_LEVELS, before + update_weight * (added - before), points.repeat(2))


def _rank_range(values: Floats, quantiles: Floats) -> tuple[Floats, Floats]:
    """Each value's lowest and highest rank, from 0 to 1. They differ where many values tie."""
    return 1 - np.interp(-values, -quantiles[::-1], _LEVELS), np.interp(values, quantiles, _LEVELS)
