"""Numeric steps, standardised by the first rows seen. A dense table's row is one step.

A gap is filled from the past alone, so a network that reads forward never sees a later step.
"""

from typing import Self

import numpy as np
from scipy.sparse import issparse

from skrnn._core.arrays import Floats, Ragged
from skrnn._core.hashing import hash_rows
from skrnn._core.moments import as_scale, updated_moments
from skrnn._features.base import Lookup, MainFeaturizer
from skrnn._features.gaps import carried_forward
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.inputs import Input
from skrnn._persistence.format2 import saved_part
from skrnn.text.parameters import TextParameters


class NumberColumn(Ragged):
    row_hashes = property(hash_rows)


@saved_part("numbers", "dtype mean scale", scale="deviation")
class Numbers(MainFeaturizer[NumberColumn]):
    mean: Floats
    deviation: Floats
    dtype: str = "float64"

    @classmethod
    def for_steps(cls, steps: Floats) -> Self:
        return cls(np.zeros(steps.shape[-1]), np.zeros(steps.shape[-1]), steps.dtype.name)

    def column(self, sequences: Sequences) -> NumberColumn:
        rows = sequences.rows
        if sequences.kind is Kind.NUMERIC:
            return NumberColumn.from_rows(rows)
        return NumberColumn.one_per_row(rows.toarray() if issparse(rows) else rows)

    def fit(self, column: NumberColumn, parameters: TextParameters, share: float) -> Self:
        if not (share and len(column.values)):
            return self
        moments = updated_moments(self.mean, self.deviation, column.values, share)
        return type(self)(*moments, self.dtype)

    def transform(self, column: NumberColumn) -> dict[str, Lookup]:
        standardised = (carried_forward(column, self.mean) - self.mean) / as_scale(self.deviation)
        return {"numbers": Lookup(standardised.astype(self.dtype, copy=False))}

    def layer(self) -> Input:
        return Input("numbers", len(self.mean))


def numeric_featurizer(sequences: Sequences) -> Numbers:
    return Numbers.for_steps(sequences.rows[0])
