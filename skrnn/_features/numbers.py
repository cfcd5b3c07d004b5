"""Numeric steps, standardised by the first data seen. A dense table's row is one step."""

from dataclasses import field
from typing import Self

import numpy as np
from scipy.sparse import issparse

from skrnn._core.arrays import Floats, Ragged, mean_and_scale
from skrnn._core.hashing import hash_rows
from skrnn._features.base import Lookup, MainFeaturizer
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.inputs import Input
from skrnn._persistence.format2 import saved_part
from skrnn.text.parameters import TextParameters


class NumberColumn(Ragged):
    row_hashes = property(hash_rows)


@saved_part("numbers", "dtype mean scale")
class Numbers(MainFeaturizer[NumberColumn]):
    dtype: str = "float64"
    mean: Floats = field(default_factory=lambda: np.zeros(0))
    scale: Floats = field(default_factory=lambda: np.zeros(0))

    def column(self, sequences: Sequences) -> NumberColumn:
        rows = sequences.rows
        if sequences.kind is Kind.NUMERIC:
            return NumberColumn.from_rows(rows)
        return NumberColumn.one_per_row(rows.toarray() if issparse(rows) else rows)

    def fit(self, column: NumberColumn, parameters: TextParameters) -> Self:
        return self if len(self.mean) else type(self)(self.dtype, *mean_and_scale(column.values))

    def transform(self, column: NumberColumn) -> dict[str, Lookup]:
        standardised = (column.values - self.mean) / self.scale
        return {"numbers": Lookup(standardised.astype(self.dtype, copy=False))}

    def layer(self) -> Input:
        return Input("numbers", len(self.mean))
