"""What a linear model reads of a table, beside its n-grams."""

from dataclasses import field, replace
from itertools import combinations
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Array, Floats, Ragged
from skrnn._core.search import distinct_hashes, distinct_rows
from skrnn._features.tables.numbers import N_FEATURES, NumberEncoding
from skrnn._features.tables.tabular import TabularFeatures
from skrnn._linear.mean_vector import unit
from skrnn._linear.ngrams import MAX_FEATURES, RUN_LENGTHS, Frequencies, word_features
from skrnn._linear.regression import DENSE_SCALE, Matrix, RowFeatures
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn.text.parameters import TextParameters

_MIN_COUNT = 3
"""Rarer features all have one weight, so a row's own texts do not lower it."""
_TOKENS_AT_ONCE = 1 << 17


@saved_part("columns", "table")
class Columns(RowFeatures):
    """The categories and numbers, encoded as the network gets them."""

    table: TabularFeatures

    def fit(self, rows: Rows, y: Array, weights: Floats, update_weight: float) -> Self:
        table = self.table.fit(rows, TextParameters(), update_weight)
        return type(self)(table.fit_targets(rows, y, weights, None))

    def factors(self, rows: Rows) -> list[Matrix]:
        return [self.table.features(rows)]

    def scales(self, rows: Rows) -> Floats:
        return DENSE_SCALE * self.table.feature_gates


@saved_part("similarities", "frequencies encoding")
class Similarities(RowFeatures):
    """How alike a row's texts are, for each pair of text columns.

    The measures are the cosines of two texts' TF-IDF vectors, of runs of characters and of words;
    the least fraction of either text's words, by weight, that the other has; the ratio of their
    lengths; whether their numbers differ; and, with an encoder, the cosine of their mean vectors.
    Each is then encoded as any number of a table is.
    """

    frequencies: Frequencies = field(default_factory=Frequencies)
    encoding: NumberEncoding | None = None

    def fit(self, rows: Rows, y: Array, weights: Floats, update_weight: float) -> Self:
        """Once the scales are frozen, so are the frequencies."""
        if not update_weight:
            return self
        _, counts, keys, _ = _words(rows)
        n_texts = counts.shape[0] // len(weights)
        in_all, in_learned = (
            (counts.sign().T @ chosen.repeat(n_texts)).repeat(keys.lengths)
            for chosen in (np.ones(len(weights)), weights > 0)
        )
        known = self.frequencies.with_keys(keys.values, in_all, _MIN_COUNT + 1, MAX_FEATURES)
        known = known.with_counts(keys.values, in_learned, n_texts * np.count_nonzero(weights))
        fitted = replace(self, frequencies=known)
        measures = fitted._measures(rows)
        encoding = self.encoding or NumberEncoding.empty(measures.shape[1])
        return replace(fitted, encoding=encoding.fit(measures, update_weight))

    def factors(self, rows: Rows) -> list[Matrix]:
        assert self.encoding is not None
        return [self.encoding.transform(self._measures(rows))]

    def scales(self, rows: Rows) -> Floats:
        assert self.encoding is not None
        return np.full(len(self.encoding.deviations) * N_FEATURES, DENSE_SCALE)

    def _measures(self, rows: Rows) -> Floats:
        if rows.derived.get("similarities", [None])[0] is not self.frequencies:
            n_rows, text = len(rows.lengths), Rows(rows.tokens, rows.text_columns)
            n_blocks = min(1 + rows.offsets[-1] // _TOKENS_AT_ONCE, n_rows)
            blocks = np.array_split(np.arange(n_rows), n_blocks)
            measures = [np.vstack([self._by_words(text[block]) for block in blocks])]
            if rows.for_encoder:
                pairs = combinations(unit(rows.for_encoder.means(0)).swapaxes(0, 1), 2)
                measures += [(first * second).sum(axis=1) for first, second in pairs]
            rows.derived["similarities"] = self.frequencies, np.column_stack(measures)
        return rows.derived["similarities"][1]

    def _by_words(self, rows: Rows) -> Floats:
        words, counts, keys, is_run = _words(rows)
        distinct, numbers = distinct_hashes(keys.values)
        n_texts_with = np.append(self.frequencies.counts, 0.0)[self.frequencies.find(keys.values)]
        idf = self.frequencies.idf(n_texts_with.clip(_MIN_COUNT))
        of_runs = counts @ keys.with_values(numbers).to_csr(len(distinct), is_run * idf**2)
        weights = idf[keys.offsets[:-1]]
        is_number = np.array([any(map(str.isdigit, str(word))) for word in words], float)
        present, n_texts = counts.sign(), counts.shape[0] // len(rows.lengths)
        measures = []
        for first, second in combinations([slice(i, None, n_texts) for i in range(n_texts)], 2):
            runs, own = (of_runs[first], of_runs[second]), (present[first], present[second])
            both, lengths = own[0] * own[1], [1 + counts[i].sum(axis=1) for i in (first, second)]
            measures += [
                _ratio((runs[0] * runs[1]).sqrt().sum(axis=1), *(x.sum(axis=1) for x in runs)),
                _ratio(both @ weights**2, *(x @ weights**2 for x in own)),
                _ratio(both @ weights, *[np.maximum(*(x @ weights for x in own))] * 2),
                _ratio(both @ weights, *[np.minimum(*(x @ weights for x in own))] * 2),
                np.minimum(*lengths) / np.maximum(*lengths),
                np.log1p((own[0] + own[1] - 2 * both) @ is_number),
            ]
        return np.column_stack(measures)


def _words(rows: Rows) -> tuple[list[str], csr_array, Ragged, Array]:
    """The words; each text's counts of them; their features; and which of those are runs."""
    cells = rows.cells()
    cells = cells.where(cells.positions() > 0)  # without the start tokens
    types, numbers = distinct_rows(cells.values, len(rows.tokens.types))
    counts, words = cells.with_values(numbers).to_csr(len(types)), rows.tokens.types
    counts.sum_duplicates()
    words = [words[i] for i in types.tolist()]
    keys, kinds = word_features(words, RUN_LENGTHS, np.uint32)
    return words, counts, keys, kinds > 0


def _ratio(shared: Floats, first: Floats, second: Floats) -> Floats:
    """`shared`, over the geometric mean of the others. Zero if a text is empty."""
    return shared / np.sqrt(np.maximum(first * second, np.finfo(np.float32).tiny))
