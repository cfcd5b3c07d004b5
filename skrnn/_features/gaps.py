"""Missing readings: what stands in for them, and flags that tell the network where they were."""

from typing import Any, Self

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._features.base import Featurizer, Lookup
from skrnn._nn.inputs import Input
from skrnn._persistence.format2 import saved_part
from skrnn.text.parameters import TextParameters


def carried_forward(rows: Ragged, default: Floats) -> Floats:
    """Each gap holds the reading before it or, if there is none, its channel's default."""
    if not np.isnan(rows.values).any():
        return rows.values
    latest = np.take_along_axis(rows.values, _last_read(rows), axis=0)
    return np.where(np.isnan(latest), default, latest)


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
        return type(self)(np.flatnonzero(np.isnan(column.values).any(axis=0)))

    def transform(self, column: Ragged) -> dict[str, Lookup]:
        if not self.layer():
            return {}
        return {"gaps": Lookup(np.isnan(column.values[:, self.channels]).astype(np.float32))}

    def layer(self) -> Input | None:
        assert self.channels is not None
        return Input("gaps", len(self.channels)) if len(self.channels) else None
