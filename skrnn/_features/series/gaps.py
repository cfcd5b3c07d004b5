"""Indicator features that mark where a series had missing values."""

from typing import Self

import numpy as np

from skrnn._core.arrays import Ints
from skrnn._core.rules import Jobs
from skrnn._features.base import Featurizer, Lookup
from skrnn._nn.dropout import Dropout
from skrnn._nn.inputs import Input
from skrnn._nn.layer import Layer, chain
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn._preprocessing.series import channels_with_gaps
from skrnn.text.parameters import TextParameters


@saved_part("gap_flags", "channels")
class GapFlags(Featurizer):
    """An input for each channel that had a gap in the first call, as that too may be evidence."""

    channels: Ints | None = None

    def fit(self, rows: Rows, parameters: TextParameters, update_weight: float) -> Self:
        is_first = self.channels is None
        return type(self)(channels_with_gaps(rows.series.values)) if is_first else self

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        return {"gaps": Lookup(np.isnan(rows.series.values[:, self.channels]).astype(np.float32))}

    def layer(self) -> Layer:
        assert self.channels is not None
        return chain(Input("gaps", len(self.channels)), Dropout())
