"""Imputation of missing values, and indicator features that mark where they were."""

from typing import Any, Self

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._features.base import Featurizer, Lookup
from skrnn._nn.inputs import Input
from skrnn._persistence.parts import saved_part
from skrnn.text.parameters import TextParameters


def filled(rows: Ragged, from_the_past: bool = False) -> Floats:
    """Impute by linear interpolation or, at either end of a row, with the nearest value.

    `from_the_past` uses only the previous value. With no value to impute from, NaN stays.
    """
    if not np.isnan(rows.values).any():
        return rows.values
    last = _last_read(rows)
    before = np.take_along_axis(rows.values, last, axis=0)
    if from_the_past:
        return before
    n_steps = len(rows.values)
    backward = Ragged(rows.values[::-1], n_steps - rows.offsets[::-1])
    following = n_steps - 1 - _last_read(backward)[::-1]
    after = np.take_along_axis(rows.values, following, axis=0)
    along = (np.arange(n_steps)[:, None] - last) / np.maximum(following - last, 1)
    line = before + along.astype(before.dtype) * (after - before)
    return np.where(np.isnan(line), np.fmax(before, after), line)


def channels_with_gaps(steps: Floats) -> Ints:
    return np.flatnonzero(np.isnan(steps).any(axis=0))


def _last_read(rows: Ragged) -> Ints:
    """For each step and channel, the row's latest step that has a reading, or else its first."""
    stops = ~np.isnan(rows.values) | (rows.positions() == 0)[:, None]
    return np.maximum.accumulate(stops * np.arange(len(stops))[:, None])


@saved_part("gap_flags", "channels")
class GapFlags(Featurizer[Any]):
    """An input for each channel that had a gap in the first call, as that too may be evidence."""

    channels: Ints | None = None

    def fit(self, column: Ragged, parameters: TextParameters, share: float) -> Self:
        if self.channels is not None:
            return self
        return type(self)(channels_with_gaps(column.values))

    def transform(self, column: Ragged) -> dict[str, Lookup]:
        if not self.layer():
            return {}
        return {"gaps": Lookup(np.isnan(column.values[:, self.channels]).astype(np.float32))}

    def layer(self) -> Input | None:
        assert self.channels is not None
        return Input("gaps", len(self.channels)) if len(self.channels) else None
