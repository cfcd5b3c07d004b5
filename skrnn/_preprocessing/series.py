"""Numeric sequences, and what several parts compute from them: imputation and differences."""

import numpy as np
from scipy.sparse import issparse

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._core.moments import as_scale, updated_moments
from skrnn._core.rules import Jobs
from skrnn._input.sequences import Kind, Sequences
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.base import Preprocessor
from skrnn._preprocessing.rows import Rows


@saved_part("series_preprocessor", "dtype")
class SeriesPreprocessor(Preprocessor):
    dtype: str = "float64"

    def rows(self, sequences: Sequences, n_jobs: Jobs = 1) -> Rows:
        """A table's row is a series of one step."""
        rows = sequences.rows
        if sequences.kind is Kind.NUMERIC:
            return Rows(series=Ragged.from_rows(rows))
        return Rows(series=Ragged.one_per_row(rows.toarray() if issparse(rows) else rows))


def filled(rows: Ragged, from_the_past: bool = False) -> Ragged:
    """Impute by linear interpolation or, at either end of a row, with the nearest value.

    `from_the_past` uses only the previous value. With no value to impute from, NaN stays.
    """
    if not np.isnan(rows.values).any():
        return rows
    last = _last_read(rows)
    before = np.take_along_axis(rows.values, last, axis=0)
    if from_the_past:
        return rows.with_values(before)
    n_steps = len(rows.values)
    backward = Ragged(rows.values[::-1], n_steps - rows.offsets[::-1])
    following = n_steps - 1 - _last_read(backward)[::-1]
    after = np.take_along_axis(rows.values, following, axis=0)
    along = (np.arange(n_steps)[:, None] - last) / np.maximum(following - last, 1)
    line = before + along.astype(before.dtype) * (after - before)
    return rows.with_values(np.where(np.isnan(line), np.fmax(before, after), line))


def channels_with_gaps(steps: Floats) -> Ints:
    return np.flatnonzero(np.isnan(steps).any(axis=0))


def _last_read(rows: Ragged) -> Ints:
    """For each step and channel, the row's latest step that has a reading, or else its first."""
    stops = ~np.isnan(rows.values) | (rows.positions() == 0)[:, None]
    return np.maximum.accumulate(stops * np.arange(len(stops))[:, None])


def neighbours(rows: Ragged, distance: int) -> Ints:
    """For each step, the index of the step `distance` later, clipped to its row."""
    first, last = rows.offsets[:-1].repeat(rows.lengths), rows.offsets[1:].repeat(rows.lengths) - 1
    return np.clip(np.arange(len(first)) + distance, first, last)


def differences(rows: Ragged) -> Floats:
    """Each step less the one before it, or zero for a row's first."""
    return rows.values - rows.values[neighbours(rows, -1)]


def autocorrelation(rows: Ragged) -> Floats:
    """Each channel's correlation from one step to the next, or 0 if it never moves."""
    later = differences(rows)[rows.positions() > 0]
    change = np.hypot(*updated_moments(0.0, 0.0, later, update_weight=1))
    _, deviation = updated_moments(0.0, 0.0, rows.values, update_weight=1)
    return np.where(change > 0, 1 - (change / as_scale(deviation)) ** 2 / 2, 0)
