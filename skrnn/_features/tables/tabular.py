"""A table's categories and numbers: a row of features for each of its rows.

A category is one-hot, and so is an empty cell. A projection of the features is an input to the RNN
at every token, beside the token's text column. They also have a skip connection to the scores. A
column that says little about the targets is scaled down: the network would use one with many
values, such as a customer number, to memorise rows.
"""

from dataclasses import field, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array, hstack

from skrnn._core.arrays import Floats, Ints, Ragged, Targets
from skrnn._core.caching import cached_property
from skrnn._core.rules import Jobs
from skrnn._core.search import ABSENT
from skrnn._features.base import Featurizer, Lookup
from skrnn._features.tables.numbers import N_FEATURES, NumberEncoding
from skrnn._features.tables.relevance import relevance
from skrnn._nn.inputs import Input, LinearInput
from skrnn._nn.layer import Layer, chain, concatenate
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
        projection = LinearInput("cells", "cells.projection", scales, self.width)
        if self.n_texts:
            return concatenate(projection, Input("text_column", self.n_texts))
        # With no text to break the symmetry, zeros would never learn what columns say together.
        return replace(projection, deviation=0.3 / self.n_columns**0.5)

    def skip(self, n_outputs: int) -> Layer:
        direct = LinearInput("cells", "output.cells", self.feature_gates, n_outputs)
        return chain(direct, MeanPool())  # each token has its row's features

    def features(self, rows: Rows) -> Floats | csr_array:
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
