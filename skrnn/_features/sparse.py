"""A sparse row is one step, a bag of its columns. Only columns seen in use are embedded."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Hashes, Ints
from skrnn._core.hashing import combine, float_bits, hash_in_blocks
from skrnn._features.base import Lookup, MainFeaturizer
from skrnn._input.sequences import Sequences
from skrnn._nn.inputs import EmbedBags
from skrnn._persistence.parts import saved_part
from skrnn.text.parameters import TextParameters


@dataclass(frozen=True)
class SparseColumn:
    table: csr_array

    @property
    def offsets(self) -> Ints:
        return np.arange(self.table.shape[0] + 1)

    @property
    def row_hashes(self) -> Hashes:
        columns, values = self.table.indices, self.table.data
        return hash_in_blocks(
            self.table.indptr, lambda block: combine(columns[block], float_bits(values[block]))
        )

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(self.table[rows])


@saved_part("sparse", "dtype embedding_size columns scale")
class SparseRow(MainFeaturizer[SparseColumn]):
    embedding_size: int
    dtype: str = "float64"
    columns: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    scale: float = 0.0
    """The root mean square of the rows' norms."""

    def column(self, sequences: Sequences) -> SparseColumn:
        table = csr_array(sequences.rows, copy=True)
        table.sum_duplicates()
        table.data[np.isnan(table.data)] = 0  # a missing value is left out of the bag
        table.eliminate_zeros()
        return SparseColumn(table)

    def fit(self, column: SparseColumn, parameters: TextParameters, share: float) -> Self:
        table = column.table
        columns = np.concatenate([self.columns, np.setdiff1d(table.indices, self.columns)])
        mean_square = np.square(table.data, dtype=float).sum() / table.shape[0]
        scale = np.sqrt(self.scale**2 + share * (mean_square - self.scale**2))
        return replace(self, columns=columns, scale=float(scale))

    def transform(self, column: SparseColumn) -> dict[str, Lookup]:
        scaled = column.table[:, self.columns] / (self.scale or 1.0)
        return {"sparse": Lookup(scaled.astype(self.dtype))}

    def layer(self) -> EmbedBags:
        return EmbedBags("sparse", len(self.columns), self.embedding_size)
