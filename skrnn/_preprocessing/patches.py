"""The classifier's view of a series: patches of values, and the local shape of each.

From a few dozen rows a network cannot learn to see a slope through noise, nor to carry it over
hundreds of steps. A step reads a patch, with the extremes in it of the readings and of their slope
and curvature: see docs/series.md. Those hardly change when a shape comes a little sooner or later.
"""

import math
from collections.abc import Iterator
from dataclasses import field
from typing import Self

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged, ranges
from skrnn._core.hashing import hash_rows
from skrnn._core.rules import Jobs
from skrnn._input.sequences import Sequences
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.base import Preprocessor
from skrnn._preprocessing.rows import Rows
from skrnn._preprocessing.series import autocorrelation, channels_with_gaps, filled, neighbours

_STEPS, _MAX_PATCH = 16, 64
_WHITE, _ENOUGH_ROWS = 0.1, 500
_LAGS_IN_A_ROW = 8
"""A typical row is at least this many times as long as the longest lag."""
_MAX_SHAPES = 256
"""Slopes and curvatures, over all channels."""


@saved_part("patch_preprocessor", "dtype size n_lags gappy")
class PatchPreprocessor(Preprocessor):
    dtype: str = "float64"
    size: int = 1
    """The readings in a patch."""
    n_lags: int = 0
    gappy: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The channels that had gaps at first. A step also reads how much of each is missing."""

    @classmethod
    def for_series(cls, rows: list[Floats]) -> Self | None:
        """None if the rows are too short to have shapes, or their steps too wide.

        White noise, as in a memory task, has no shapes either, and with enough rows a network does
        better with one value per step.
        """
        series = Ragged.from_rows(rows)
        _, distinct = np.unique(hash_rows(series), return_index=True)  # so a copy changes nothing
        if len(distinct) >= _ENOUGH_ROWS and np.all(abs(autocorrelation(series)) < _WHITE):
            return None
        length, first = float(np.median(series.lengths[distinct])), rows[0]
        n_lags = min(int(length / _LAGS_IN_A_ROW).bit_length(), _MAX_SHAPES // (2 * first.shape[1]))
        if not n_lags:
            return None
        size = min(math.ceil(length / _STEPS), _MAX_PATCH)
        gappy = channels_with_gaps(series.values)
        return cls(first.dtype.name, size, n_lags, gappy)

    def rows(self, sequences: Sequences, n_jobs: Jobs = 1) -> Rows:
        given = Ragged.from_rows(sequences.rows)
        series = filled(given)
        steps = ranges(np.zeros_like(given.lengths), -(-given.lengths // self.size))
        row, n_steps = steps.row_of_values(), len(steps.values)
        # Where each patch's readings stand. A row's last patch is made up with its last reading.
        indices = (given.offsets[row] + self.size * steps.values)[:, None] + np.arange(self.size)
        indices = np.minimum(indices, given.offsets[row + 1, None] - 1)

        features = [series.values[index] for index in indices.T]
        features.append(((steps.values + 0.5) / steps.lengths[row]).reshape(n_steps, 1))
        features.append(np.isnan(given.values[:, self.gappy])[indices].mean(axis=1))
        for shape in _shapes(series, self.n_lags):
            patches = shape[indices]
            features += [patches.min(axis=1), patches.max(axis=1)][: self.size]
        return Rows(series=steps.with_values(np.hstack(features, dtype=series.values.dtype)))

    def for_each_step(self, states: Ragged, sequences: Sequences) -> list[Floats]:
        """A state is repeated for the readings of its patch."""
        rows = zip(states, sequences.rows, strict=True)
        return [own.repeat(self.size, axis=0)[: len(row)] for own, row in rows]


def _shapes(series: Ragged, n_lags: int) -> Iterator[Floats]:
    """The series, then its slope and curvature at each lag: an undecimated wavelet transform.
    The longer the lag, the more the series is smoothed first."""
    smooth = series.values
    yield smooth
    for lag in (2**i for i in range(n_lags)):
        before, after = smooth[neighbours(series, -lag)], smooth[neighbours(series, lag)]
        yield after - (smooth if lag == 1 else before)
        yield before + after - 2 * smooth
        smooth = (before + after + 2 * smooth) / 4
