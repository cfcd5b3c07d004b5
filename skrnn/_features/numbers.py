"""Numeric steps, standardised by the first rows seen. A dense table's row is one step.

A missing value is imputed from the past alone, so a forward network never sees a later step. With
no earlier value, it is the mean.
"""

from dataclasses import replace
from typing import Self

import numpy as np
from scipy.sparse import issparse

from skrnn._core.arrays import Floats, Hashes, Ints, Ragged
from skrnn._core.hashing import hash_rows
from skrnn._core.moments import as_scale, updated_moments
from skrnn._features.base import Lookup, MainFeaturizer
from skrnn._features.gaps import filled
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.inputs import Input
from skrnn._persistence.parts import saved_part
from skrnn.text.parameters import TextParameters


class NumberColumn(Ragged):
    @property
    def row_hashes(self) -> Hashes:
        return hash_rows(self)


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
        mean, deviation = updated_moments(self.mean, self.deviation, column.values, share)
        return replace(self, mean=mean, deviation=deviation)

    def transform(self, column: NumberColumn) -> dict[str, Lookup]:
        standardised = (filled(column, from_the_past=True) - self.mean) / as_scale(self.deviation)
        standardised[np.isnan(standardised)] = 0
        return {"numbers": Lookup(standardised.astype(self.dtype, copy=False))}

    def layer(self) -> Input:
        return Input("numbers", len(self.mean))


def neighbours(rows: Ragged, distance: int) -> Ints:
    """For each step, the index of the step `distance` later, clipped to its row."""
    first, last = rows.offsets[:-1].repeat(rows.lengths), rows.offsets[1:].repeat(rows.lengths) - 1
    return np.clip(np.arange(len(first)) + distance, first, last)


def differences(rows: Ragged) -> Floats:
    """Each step less the one before it, or zero for a row's first."""
    return rows.values - rows.values[neighbours(rows, -1)]


def autocorrelation(rows: Ragged) -> Floats:
    """Of each channel, from one step to the next. It is 0 for one that never moves."""
    later = differences(rows)[rows.positions() > 0]
    change = np.hypot(*updated_moments(0.0, 0.0, later, update_weight=1))
    _, deviation = updated_moments(0.0, 0.0, rows.values, update_weight=1)
    return np.where(change > 0, 1 - (change / as_scale(deviation)) ** 2 / 2, 0)
