"""The classifier's features for a series: patches of values, and the local shape of each.

From a few dozen rows a network cannot learn to see a slope through noise, nor to carry it over
hundreds of steps. So a typical row is cut into about 16 patches, and each step's inputs are

    the patch's readings, and how far along its row it stands
    the least and the greatest in the patch of the readings, and of their slope and curvature at
    lags of 1, 2, 4, ...: the longer the lag, the more the series is smoothed first

Those extremes hardly change when a shape comes a little sooner or later.
"""

import math
from collections.abc import Iterator
from dataclasses import field
from typing import Self

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged, ranges
from skrnn._features.gaps import channels_with_gaps, filled
from skrnn._features.numbers import NumberColumn, Numbers, neighbours
from skrnn._input.sequences import Sequences
from skrnn._persistence.parts import saved_part

_STEPS, _MAX_PATCH = 16, 64
_LAGS_IN_A_ROW = 8
"""A typical row is at least this many times as long as the longest lag."""
_MAX_SHAPES = 256
"""Slopes and curvatures, over all channels."""


@saved_part("patches", "dtype mean scale size n_lags gappy", scale="deviation")
class Patches(Numbers):
    size: int = 1
    """The readings in a patch."""
    n_lags: int = 0
    gappy: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The channels that had gaps at first. A step also reads the share of each that is missing."""

    @classmethod
    def for_series(cls, rows: list[Floats]) -> Self | None:
        """None if the rows are too short to have shapes, or their steps too wide."""
        # Of distinct lengths, so that repeating a row changes nothing.
        length, first = float(np.median(np.unique(list(map(len, rows))))), rows[0]
        n_lags = min(int(length / _LAGS_IN_A_ROW).bit_length(), _MAX_SHAPES // (2 * first.shape[1]))
        if not n_lags:
            return None
        size = min(math.ceil(length / _STEPS), _MAX_PATCH)
        gappy = channels_with_gaps(np.concatenate(rows))
        return cls(np.zeros(1), np.zeros(1), first.dtype.name, size, n_lags, gappy)

    def column(self, sequences: Sequences) -> NumberColumn:
        given = Ragged.from_rows(sequences.rows)
        series = given.with_values(filled(given))
        steps = ranges(np.zeros_like(given.lengths), -(-given.lengths // self.size))
        row, n_steps = steps.row_of_values(), len(steps.values)
        # Where each patch's readings stand. A row's last patch is made up with its last reading.
        places = (given.offsets[row] + self.size * steps.values)[:, None] + np.arange(self.size)
        places = np.minimum(places, given.offsets[row + 1, None] - 1)

        features = [series.values[place] for place in places.T]
        features.append(((steps.values + 0.5) / steps.lengths[row]).reshape(n_steps, 1))
        features.append(np.isnan(given.values[:, self.gappy])[places].mean(axis=1))
        for shape in _shapes(series, self.n_lags):
            patches = shape[places]
            features += [patches.min(axis=1), patches.max(axis=1)][: self.size]
        return NumberColumn(np.hstack(features, dtype=series.values.dtype), steps.offsets)

    def for_each_step(self, states: Ragged, sequences: Sequences) -> list[Floats]:
        """A state is repeated for the readings of its patch."""
        rows = zip(states, sequences.rows, strict=True)
        return [own.repeat(self.size, axis=0)[: len(row)] for own, row in rows]


def _shapes(series: Ragged, n_lags: int) -> Iterator[Floats]:
    """The series, then its slope and curvature at each lag: an undecimated wavelet transform."""
    smooth = series.values
    yield smooth
    for lag in (2**i for i in range(n_lags)):
        before, after = smooth[neighbours(series, -lag)], smooth[neighbours(series, lag)]
        yield after - (smooth if lag == 1 else before)
        yield before + after - 2 * smooth
        smooth = (before + after + 2 * smooth) / 4
