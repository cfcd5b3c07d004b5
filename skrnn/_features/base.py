"""The featurizer interface, which turns the rows of X into the inputs of a layer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

from scipy.sparse import csr_array, issparse

from skrnn._core.arrays import Array, Floats, Ints, Targets
from skrnn._core.rules import Jobs
from skrnn._core.search import distinct_rows
from skrnn._nn.layer import Layer
from skrnn._nn.types import Weights
from skrnn._preprocessing.rows import Rows
from skrnn.text.parameters import TextParameters


@dataclass(frozen=True)
class Lookup:
    """A row of `table` for each token: the one that `index` names, or with no index its own.

    An index with several columns names several rows, which are read side by side.
    """

    table: Array | csr_array
    index: Ints | None = None

    def __getitem__(self, tokens: Ints) -> Array | csr_array:
        rows = tokens if self.index is None else self.index.take(tokens, axis=0).ravel()
        read: csr_array = self.table[rows] if issparse(self.table) else self.table.take(rows, 0)
        if self.index is None or self.index.ndim == 1:
            return read
        width = self.index.shape[1] * read.shape[1]
        return (read.toarray() if issparse(read) else read).reshape(len(tokens), width)

    def only(self, tokens: Ints) -> Self:
        """The look-up of these tokens, with no more of the table than they read."""
        if self.index is None:
            return replace(self, table=self.table[tokens])
        rows, index = distinct_rows(self.index.take(tokens, axis=0), self.table.shape[0])
        return replace(self, table=self.table[rows], index=index)


class Featurizer(ABC):
    """A value that is never changed: fitting returns a new one, which keeps what this one knew."""

    @property
    def reach(self) -> int | None:
        """How far away a token can change another's features. None if there is no limit."""
        return None

    def fit(self, rows: Rows, parameters: TextParameters, update_weight: float) -> Self:
        """Learn from the inputs, held-out rows included.

        `update_weight` is their weight in any mean or scale: 1 at first, and 0 once it is frozen.
        """
        return self

    def fit_targets(self, rows: Rows, targets: Targets, weights: Floats, n_jobs: Jobs) -> Self:
        """Learn from the targets. A held-out row has weight zero until training is over."""
        return self

    def out_of_fold(self) -> Self:
        """The featurizer for rows whose targets it may have seen, which must not leak to them."""
        return self

    def with_outputs(self, indices: Ints, n_outputs: int, weights: Weights) -> tuple[Self, Weights]:
        """The featurizer for a head that has new outputs, and has its old ones at those indices;
        and those of its layers' weights that change with it."""
        return self, {}

    @abstractmethod
    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        """The features of every token, under the names by which its layers read them."""

    @abstractmethod
    def layer(self) -> Layer:
        """Its input to the RNN, with any dropout: (tokens, width)."""

    def skip(self, n_outputs: int) -> Layer | None:
        """What it adds to a pooled network's scores, bypassing the RNN: (sequences, outputs)."""
        return None
