"""A table's features: each row's categories and numbers, and the tokens that its texts share.

docs/tables.md says how they are encoded. A column that says little about the targets is scaled
down: the network would use one with many values, such as a customer number, to memorise rows.
"""

from dataclasses import field, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack

from skrnn._core.arrays import Array, Bools, Floats, Ints, Ragged, Targets
from skrnn._core.caching import cached_property
from skrnn._core.hashing import combine
from skrnn._core.rules import Jobs
from skrnn._core.search import ABSENT, distinct_hashes
from skrnn._features.base import Featurizer, Lookup
from skrnn._features.tables.numbers import N_FEATURES, NumberEncoding
from skrnn._input.rows import check_magnitude
from skrnn._nn.inputs import EmbedBags, Input, LinearInput
from skrnn._nn.layer import Layer, chain, concatenate
from skrnn._nn.linear import Dropout
from skrnn._nn.pooling import MeanPool
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn._preprocessing.tables import TablePreprocessor
from skrnn.text.parameters import TextParameters
from skrnn.text.vocabulary import Vocabulary

MAX_CATEGORIES = 100_000
_WIDTH_BESIDE_TEXT = 8
_MIN_ROWS_FOR_RELEVANCE = 50
_FEW_FEATURES = 10
"""The RNN gets a column with this few features unscaled, as it may matter only in interactions."""


@saved_part(
    "tabular_features",
    "n_columns n_texts number_columns width numbers categories category_columns gates",
)
class TabularFeatures(Featurizer):
    n_columns: int
    n_texts: int
    number_columns: list[int]
    width: int
    """The width of the projection."""
    numbers: NumberEncoding
    categories: Vocabulary = field(default_factory=Vocabulary)
    category_columns: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The index of each category's column."""
    gates: Floats | None = None
    """Each column's `relevance` in the first call."""

    @classmethod
    def of(cls, table: TablePreprocessor, embedding_size: int) -> Self:
        """With no text, the projection is all that the RNN reads: it is the row's embedding."""
        n_columns = 1 + max(table.texts + table.categories + table.numbers)
        width = _WIDTH_BESIDE_TEXT if table.texts else embedding_size
        numbers = NumberEncoding.empty(len(table.numbers))
        return cls(n_columns, len(table.texts), table.numbers, width, numbers)

    def fit(self, rows: Rows, parameters: TextParameters, update_weight: float) -> Self:
        fitted = replace(self, numbers=self.numbers.fit(rows.numbers, update_weight))
        if rows.categories is None:
            return fitted
        counts, private = rows.categories.counts(), rows.private(rows.categories)
        categories = self.categories.with_new_tokens(counts, 0, MAX_CATEGORIES, private)
        columns = np.resize(self.category_columns, len(categories))
        found = categories.look_up(list(counts))
        of_names = np.array([int(name.partition("=")[0]) for name in counts], np.int64)
        columns[found[found != ABSENT]] = of_names[found != ABSENT]
        return replace(fitted, categories=categories, category_columns=columns)

    def fit_targets(self, rows: Rows, targets: Targets, weights: Floats, n_jobs: Jobs) -> Self:
        if self.gates is not None:
            return self
        if len(used := np.flatnonzero(weights)) < _MIN_ROWS_FOR_RELEVANCE:
            return replace(self, gates=np.ones(self.n_columns))
        y = targets.values if isinstance(targets, Ragged) else targets
        features = self.features(rows)[used]
        return replace(self, gates=relevance(features, self._columns, y[used], self.n_columns))

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        if not self.n_texts:
            return {"cells": Lookup(self.features(rows))}
        return {
            "cells": Lookup(self.features(rows), rows.text_columns.row_of_values()),
            "text_column": Lookup(np.eye(self.n_texts, dtype=np.float32), rows.text_columns.values),
        }

    def layer(self) -> Layer:
        floor = np.minimum(_FEW_FEATURES / np.bincount(self._columns)[self._columns], 1)
        scales = np.maximum(self.feature_gates, floor, dtype=np.float32)
        projection = LinearInput(
            "cells", len(scales), self.width, "cells.projection", scales=scales
        )
        if self.n_texts:
            return concatenate(projection, Input("text_column", self.n_texts))
        # With no text to break the symmetry, zeros would never learn what columns say together.
        return replace(projection, deviation=0.3 / self.n_columns**0.5)

    def skip(self, n_outputs: int) -> Layer:
        gates = self.feature_gates
        direct = LinearInput("cells", len(gates), n_outputs, "output.cells", scales=gates)
        return chain(direct, MeanPool())  # each token has its row's features

    def features(self, rows: Rows) -> Floats | csr_array:
        """A category is one-hot, and so is an empty cell."""
        numbers = self.numbers.transform(rows.numbers)
        if not len(self.categories):
            return numbers
        categories = self.categories.bags(rows.categories)
        return hstack([csr_array(numbers), categories], "csr", np.float32)

    @cached_property
    def _columns(self) -> Ints:
        """The index of each feature's column."""
        of_numbers = np.array(self.number_columns, np.int64).repeat(N_FEATURES)
        return np.concatenate([of_numbers, self.category_columns])

    @property
    def feature_gates(self) -> Floats:
        gates = np.ones(self.n_columns) if self.gates is None else self.gates
        return gates[self._columns].astype(np.float32)


def relevance(features: Floats | csr_array, groups: Ints, targets: Array, n_groups: int) -> Floats:
    """How much of what each group of features says about the targets is not chance, from 0 to 1.

    A feature's squared covariance with the targets, over what chance alone would give, has a mean
    of 1 if the two are unrelated. Where a group's mean is F, the James-Stein estimator keeps
    1 - 1 / F of its effects. `targets` is class numbers, or a row of numbers for each row.
    """
    if targets.ndim == 1:
        targets = Ragged.one_per_row(targets).to_csr(targets.max() + 1).toarray()
    centred = targets - targets.mean(axis=0)
    observed = np.square(features.T @ centred).sum(axis=1)
    totals = features.sum(axis=0, dtype=float)
    squares = (features**2).sum(axis=0, dtype=float) - totals**2 / len(targets)
    by_chance = squares * centred.var(axis=0).sum()
    varies = by_chance > 1e-6
    ratios = np.bincount(groups[varies], observed[varies] / by_chance[varies], n_groups)
    n_features = np.bincount(groups[varies], minlength=n_groups)
    return 1 - n_features / np.maximum(ratios, np.maximum(n_features, 1))


@saved_part("shared_tokens", "stem_length")
class SharedTokens(Featurizer):
    """Two flags: whether the row's other texts have the word too, and its first letters."""

    stem_length: int = 4

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        stems = rows.tokens.mapped(lambda word: word[: self.stem_length])
        flags = [_is_shared(each.index.values, rows) for each in (rows.tokens, stems)]
        return {"shared_tokens": Lookup(np.column_stack(flags).astype(np.float32))}

    def layer(self) -> Layer:
        return Input("shared_tokens", 2)


def _is_shared(types: Ints, rows: Rows) -> Bools:
    columns = rows.text_columns
    keys, groups = distinct_hashes(combine(columns.row_of_values(), types))
    one_column, is_shared = np.empty(len(keys), columns.values.dtype), np.zeros(len(keys), bool)
    one_column[groups] = columns.values
    is_shared[groups[one_column[groups] != columns.values]] = True
    return is_shared[groups]


@saved_part("sparse", "dtype embedding_size columns scale")
class SparseRow(Featurizer):
    """A sparse row is one step, a bag of its columns. Only columns seen in use are embedded."""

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
