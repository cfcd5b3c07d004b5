"""A sparse row is one step, a bag of its columns. Only columns seen in use are embedded."""

from dataclasses import field, replace
from typing import Self

import numpy as np

from skrnn._core.arrays import Ints
from skrnn._core.rules import Jobs
from skrnn._features.base import Featurizer, Lookup
from skrnn._input.rows import check_magnitude
from skrnn._nn.dropout import Dropout
from skrnn._nn.inputs import EmbedBags
from skrnn._nn.layer import Layer, chain
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn.text.parameters import TextParameters


@saved_part("sparse", "dtype embedding_size columns scale")
class SparseRow(Featurizer):
    embedding_size: int
    dtype: str
    columns: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    scale: float = 0.0
    """The root mean square of the rows' norms."""

    def fit(self, rows: Rows, parameters: TextParameters, update_weight: float) -> Self:
        table = rows.sparse
        check_magnitude([table.data], "X")
        columns = np.concatenate([self.columns, np.setdiff1d(table.indices, self.columns)])
        mean_square = np.square(table.data, dtype=float).sum() / table.shape[0]
        scale = np.sqrt(self.scale**2 + update_weight * (mean_square - self.scale**2))
        return replace(self, columns=columns, scale=float(scale))

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        scaled = rows.sparse[:, self.columns] / (self.scale or 1.0)
        return {"sparse": Lookup(scaled.astype(self.dtype))}

    def layer(self) -> Layer:
        return chain(EmbedBags("sparse", len(self.columns), self.embedding_size), Dropout())
