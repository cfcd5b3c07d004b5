"""The featurizer interface, which turns the rows of X into the inputs of a layer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

from scipy.sparse import csr_array, issparse

from skrnn._core.arrays import Array, Floats, Hashes, Ints, Ragged, Targets
from skrnn._core.rules import Jobs
from skrnn._core.search import distinct_rows
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.layer import Layer
from skrnn._nn.types import Weights
from skrnn.text.parameters import TextParameters


class Column(Protocol):
    """X in a form that depends on nothing learned, so that rows can be merged and chosen first."""

    @property
    def offsets(self) -> Ints:
        """Row i is the tokens ``offsets[i]:offsets[i + 1]``."""

    @property
    def row_hashes(self) -> Hashes: ...

    def __getitem__(self, rows: Ints) -> Self: ...


@dataclass(frozen=True)
class Lookup:
    """A row of `table` for each token: the one that `index` names, or with no index its own."""

    table: Array | csr_array
    index: Ints | None = None

    def __getitem__(self, tokens: Ints) -> Array | csr_array:
        rows = tokens if self.index is None else self.index.take(tokens, axis=0).ravel()
        return self.table[rows] if issparse(self.table) else self.table.take(rows, axis=0)

    def only(self, tokens: Ints) -> Self:
        """The look-up of these tokens, with no more of the table than they read."""
        if self.index is None:
            return replace(self, table=self.table[tokens])
        rows, index = distinct_rows(self.index.take(tokens, axis=0), self.table.shape[0])
        return replace(self, table=self.table[rows], index=index)


ColumnType = TypeVar("ColumnType", bound=Column)


class Featurizer(ABC, Generic[ColumnType]):
    """A value that is never changed: fitting returns a new one, which keeps what this one knew."""

    under_dropout: ClassVar[bool] = True
    counts_targets: ClassVar[bool] = False
    """Whether it can tell a class from the others as soon as it has seen its rows."""
    reads_context: ClassVar[bool] = False
    """Whether a token's features depend on the whole text. Those are large, and slow to make."""

    def annotated(
        self, column: Any, sequences: Sequences, main: "MainFeaturizer[Any]", verbose: bool
    ) -> ColumnType:
        """The column that `main` made of these sequences, with whatever else this one needs."""
        return column

    def fit(self, column: ColumnType, parameters: TextParameters, share: float) -> Self:
        """Learn from the inputs, held-out rows included.

        `share` is their weight in any mean or scale: 1 at first, and 0 once those are frozen.
        """
        return self

    def in_units(self, mean: Floats | float, scale: Floats | float) -> Self:
        """The featurizer for a head whose targets are standardised as (y - `mean`) / `scale`."""
        return self

    def fit_targets(
        self, column: ColumnType, targets: Targets, weights: Floats, n_jobs: Jobs
    ) -> Self:
        """Learn from the targets. A held-out row has weight zero until training is over."""
        return self

    def with_outputs(self, places: Ints, n_outputs: int) -> Self:
        """The featurizer for a head that has grown, and has its old outputs at those places."""
        return self

    def widened(self, weights: Weights, places: Ints, n_outputs: int) -> Weights:
        """Those of its own layers' weights that must then grow, from the old ones."""
        return {}

    def out_of_fold(self) -> Self:
        """The featurizer for rows whose targets it may have seen, which must not leak to them."""
        return self

    @abstractmethod
    def transform(self, column: ColumnType) -> dict[str, Lookup]:
        """The features of every token, under the names by which its layers read them."""

    def shared_transform(self, column: ColumnType, n_jobs: Jobs) -> dict[str, Lookup]:
        """The same features. If they are slow to make, the work is shared out."""
        return self.transform(column)

    @abstractmethod
    def layer(self) -> Layer | None:
        """Its input to the RNN, if any: (tokens, width)."""

    def direct_paths(self, n_outputs: int) -> list[Layer]:
        """What is added to a sequence's scores, bypassing the RNN: each (sequences, outputs)."""
        return []

    def blended_with(self, network: Layer) -> Layer:
        """The whole network, averaged with any model that the featurizer trained separately."""
        return network


class MainFeaturizer(Featurizer[ColumnType]):
    """A model's first featurizer. It makes the column that all of them read."""

    dtype: str = "float32"
    """Of the network's weights."""
    also_reads: ClassVar[Kind | None] = None
    """A kind of X that it can predict for, beside the one that it was fitted on."""

    @abstractmethod
    def column(self, sequences: Sequences) -> ColumnType: ...

    def shared_column(self, sequences: Sequences, n_jobs: Jobs) -> ColumnType:
        """The same column. If it is slow to make, each worker makes that of its own rows."""
        return self.column(sequences)

    def for_each_step(self, states: Ragged, sequences: Sequences) -> list[Floats]:
        """Each row's states, with one for each step of the row as it was given."""
        return list(states)


Featurizers = tuple[MainFeaturizer[Any], *tuple[Featurizer[Any], ...]]
