"""A table's categories and numbers: a sparse row of features for each of its rows.

A category is one-hot, and so is an empty cell. A number is its z-score, and its rank among the
training values interpolated between the two nearest of a few bins, so that its effect can be
non-linear.

A projection of them is an input to the RNN at every token, beside the token's text column. They
also have a skip connection to the scores. A column that says little about the targets is scaled
down: the network would use one with many values, such as a customer number, to memorise rows.
"""

from dataclasses import field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, hstack

from skrnn._core.arrays import Floats, Ints, Targets
from skrnn._core.hashing import combine, hash_rows
from skrnn._core.moments import as_scale
from skrnn._core.rules import Jobs
from skrnn._features.base import Featurizer, Lookup, MainFeaturizer
from skrnn._features.relevance import relevance
from skrnn._features.text_columns import RecordTokens
from skrnn._input.sequences import Sequences
from skrnn._nn.inputs import Input, SparseLinear
from skrnn._nn.layer import Layer, add, chain, concatenate
from skrnn._nn.pooling import MeanPool
from skrnn._persistence.parts import saved_part
from skrnn.text.parameters import TextParameters
from skrnn.text.tokens import Tokens, intern
from skrnn.text.vocabulary import Vocabulary

WIDTH, N_BINS = 8, 5
MAX_CATEGORIES = 100_000
_LEVELS = np.linspace(0, 1, 41)
_MAX_SCORE = 5.0
_ROWS_TO_JUDGE_BY = 50
_FEW_FEATURES = 10
"""The RNN gets a column with this few features unscaled, as it may matter only in interactions."""


@saved_part("cells", "n_texts category_places number_places n_outputs categories quantiles gates")
class Cells(Featurizer[RecordTokens]):
    n_texts: int
    category_places: list[int]
    number_places: list[int]
    n_outputs: int
    categories: Vocabulary = field(default_factory=Vocabulary)
    """Each is "place=value"."""
    quantiles: Floats | None = None
    """(number columns, levels). NaN for a column that has had no value yet."""
    gates: Floats | None = None
    """Each column's `relevance` in the first call, by its place."""

    under_dropout = False

    def annotated(
        self, column: Tokens, sequences: Sequences, main: MainFeaturizer[Any], verbose: bool
    ) -> RecordTokens:
        rows = sequences.rows
        names = intern([f"{i}={row[i] or ''}" for i in self.category_places] for row in rows)
        numbers = np.array([[row[i] for i in self.number_places] for row in rows], float)
        hashes = combine(names.row_hashes, hash_rows(numbers)) if numbers.size else names.row_hashes
        return RecordTokens(column.types, column.index, column, names, numbers, hashes)

    def fit(self, column: RecordTokens, parameters: TextParameters, share: float) -> Self:
        categories = self.categories.grown(column.categories.counts(), limit=MAX_CATEGORIES)
        new = np.array(list(map(_quantiles, column.numbers.T))).reshape(-1, len(_LEVELS))
        old = new if self.quantiles is None else self.quantiles
        old = np.where(np.isnan(old), new, old)
        quantiles = old + share * np.nan_to_num(new - old)
        return replace(self, categories=categories, quantiles=quantiles)

    def fit_targets(
        self, column: RecordTokens, targets: Targets, weights: Floats, n_jobs: Jobs
    ) -> Self:
        assert isinstance(targets, np.ndarray)
        if self.gates is not None:
            return self
        rows = np.flatnonzero(weights)
        gates: Floats = np.ones(self.n_texts + len(self.category_places) + len(self.number_places))
        if len(rows) >= _ROWS_TO_JUDGE_BY:
            gates = relevance(self._features(column)[rows], self._places, targets[rows], len(gates))
        return replace(self, gates=gates)

    def with_outputs(self, places: Ints, n_outputs: int) -> Self:
        return replace(self, n_outputs=n_outputs)

    def transform(self, column: RecordTokens) -> dict[str, Lookup]:
        assert self.gates is not None
        features, rows = self._features(column), column.index.row_of_values()
        gates, widths = self.gates[self._places], np.bincount(self._places)[self._places]
        for_rnn = np.maximum(gates, np.minimum(_FEW_FEATURES / widths, 1))
        text_columns = np.eye(max(self.n_texts, 1), dtype=np.float32)
        return {
            "cells": Lookup(_scaled(features, for_rnn), rows),
            "gated_cells": Lookup(_scaled(features, gates), rows),
            "text_column": Lookup(text_columns, column.text_columns),
        }

    def _features(self, column: RecordTokens) -> csr_array:
        assert self.quantiles is not None
        numbers = map(csr_array, map(_number_features, column.numbers.T, self.quantiles))
        return hstack([*numbers, self.categories.bags(column.categories)], "csr", np.float32)

    @cached_property
    def _places(self) -> Ints:
        """Of each feature's column."""
        of_categories = [int(name.partition("=")[0]) for name in self.categories.numbers]
        return np.array([*np.repeat(self.number_places, N_BINS + 2), *of_categories], np.int64)

    def layer(self) -> Layer:
        # With no text to break the symmetry, zeros would never learn what columns say together.
        deviation = 0.0 if self.n_texts else 0.3
        projection = SparseLinear("cells", "cells.projection", len(self._places), WIDTH, deviation)
        return concatenate(projection, Input("text_column", max(self.n_texts, 1)))

    def blended_with(self, network: Layer) -> Layer:
        """The direct path is added after any average with a model that reads only the text."""
        direct = SparseLinear("gated_cells", "output.cells", len(self._places), self.n_outputs)
        return add(network, chain(direct, MeanPool()))  # each token has its row's


def _scaled(features: csr_array, factors: Floats) -> csr_array:
    data = (features.data * factors[features.indices]).astype(np.float32)
    return csr_array((data, features.indices, features.indptr), features.shape)


def _quantiles(values: Floats) -> Floats:
    known = values[~np.isnan(values)]
    return np.quantile(known, _LEVELS) if len(known) else np.full(len(_LEVELS), np.nan)


def _number_features(values: Floats, quantiles: Floats) -> Floats:
    """(rows, bins + 2): whether it is missing, its standard score, and its shares of the bins."""
    score = (values - quantiles[1:-1].mean()) / as_scale(quantiles[1:-1].std())
    # Where many values tie, one pass gives their highest rank and the other their lowest.
    rank = (
        np.interp(values, quantiles, _LEVELS) + 1 - np.interp(-values, -quantiles[::-1], _LEVELS)
    ) / 2
    bins = np.maximum(1 - np.abs(rank[:, None] * (N_BINS - 1) - np.arange(N_BINS)), 0)
    features = np.column_stack([np.isnan(values), np.clip(score, -_MAX_SCORE, _MAX_SCORE), bins])
    return np.nan_to_num(features)
