"""A text's words, its bigrams, and the runs of characters in its words, weighted as in TF-IDF.

    features = (rows, terms) @ (terms, features)

A term is a word or a bigram. Its value in a text is the square root of its count, scaled so that
the text's vector has a length of about 1. A word's features are itself and its runs. With two
factors, a word's runs are found once, however often it occurs. A word with accents also has the
features of the word without, from which its bigrams are made: text is often typed without them.

A feature is known only by its hash. If only one row has it, a bigram is left out, and so is a run
in a word that is not all letters: they could be chained to rebuild a sentence, or a card number.
"""

from dataclasses import field, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Array, Bools, Floats, Ints, Ragged
from skrnn._core.caching import cached_property
from skrnn._core.search import ABSENT, distinct_hashes, distinct_rows, find_sorted
from skrnn._linear.regression import Matrix, RowFeatures
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn.text.hashing import code_points, hash_code_points, hash_pairs, hash_runs
from skrnn.text.spellings import without_accents

MAX_FEATURES, _MAX_WEIGHTS = 1 << 18, 1 << 23
RUN_LENGTHS = [2, 3, 4, 5]
LONGEST_WORD = 40
RUN_SCALE = 0.5
"""A word has many runs, which together should count for about as much as it does."""
IDF_UNIT = 8
"""It keeps the weights near the size of the scores."""
_WORD, _BIGRAM = 0, -1


@saved_part("frequencies", "keys counts n_texts", compressed="keys counts")
class Frequencies:
    """How many texts hold each hashed feature. A key that is repeated has the sum of its counts."""

    keys: Ints = field(default_factory=lambda: np.zeros(0, np.uint32))
    counts: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """A text counts once for each of its words that has the feature."""
    n_texts: int = 0

    def find(self, keys: Ints) -> Ints:
        """The index of each key, or ABSENT."""
        ordered, indices = self._in_order
        return indices[find_sorted(ordered, keys)]

    def with_keys(self, keys: Ints, counts: Array, min_count: int, limit: int) -> Self:
        """With the commonest of the new keys that reach `min_count`, up to a size of `limit`."""
        distinct, numbers = distinct_hashes(keys)
        totals = np.bincount(numbers, counts, len(distinct))
        new = np.flatnonzero((totals >= min_count) & (self.find(distinct) == ABSENT))
        if len(new) > (room := max(limit - len(self.keys), 0)):
            new = np.sort(new[np.argsort(-totals[new], kind="stable")[:room]])
        counts = np.append(self.counts, np.zeros(len(new), np.float32))
        return replace(self, keys=np.append(self.keys, distinct[new]), counts=counts)

    def with_counts(self, keys: Ints, counts: Array, n_texts: int) -> Self:
        added = np.bincount(self.find(keys) + 1, counts, len(self.keys) + 1)[1:]
        return type(self)(self.keys, self.counts + added.astype(np.float32), self.n_texts + n_texts)

    def idf(self, counts: Floats) -> Floats:
        """The inverse document frequency for such counts, as if words came independently."""
        n = self.n_texts + 1
        return 0.5 - np.log(1 / n - np.expm1(-counts / n) * (n - 1) / n)

    @cached_property
    def _in_order(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.keys, kind="stable")
        return self.keys[order], np.append(order, ABSENT).astype(np.int32)


class Terms(NamedTuple):
    counts: csr_array
    """(texts, terms). A table's row may have several texts."""
    keys: Ragged
    """The hashes of each term's features."""
    kinds: Ints
    """For each of those, the length of its run, or `_WORD` or `_BIGRAM`."""
    is_alphabetic: Bools
    """For each term."""


@saved_part("text_ngrams", "n_outputs frequencies version")
class Ngrams(RowFeatures):
    n_outputs: int
    frequencies: Frequencies = field(default_factory=Frequencies)
    version: int = 2
    """A saved model keeps its own. In version 1, runs have four characters and keep their accents,
    a term's value is count / sqrt(tokens), and a table's texts are read as one."""
    prior_odds = 4.0

    def fit(self, rows: Rows, y: Array, weights: Floats, update_weight: float) -> Self:
        counts, keys, kinds, is_alphabetic = self._terms(rows)
        is_learned = (weights > 0).repeat(counts.shape[0] // len(weights))
        in_all, in_learned = (
            np.bincount(terms, minlength=len(keys)).repeat(keys.lengths)
            for terms in (counts.indices, counts.indices[is_learned.repeat(np.diff(counts.indptr))])
        )
        is_safe = (kinds == _WORD) | is_alphabetic.repeat(keys.lengths)
        limit = min(MAX_FEATURES, _MAX_WEIGHTS // self.n_outputs)
        known = self.frequencies.with_keys(keys.values, in_all * (1 + is_safe), 2, limit)
        counted = known.with_counts(keys.values, in_learned, int((weights > 0).sum()))
        return replace(self, frequencies=counted)

    def factors(self, rows: Rows) -> list[Matrix]:
        counts, keys, kinds, _ = self._terms(rows)
        found = keys.with_values(self.frequencies.find(keys.values))
        values, squared_norms = counts.data, rows.lengths
        if self.version > 1:
            of_terms = found.with_values(np.square(self._scales(found.values, kinds))).sums()
            values, squared_norms = np.sqrt(values), counts @ of_terms
        norms = np.sqrt(np.where(squared_norms > 0, squared_norms, 1), dtype=np.float32)
        terms = Ragged(counts.indices, counts.indptr[:: counts.shape[0] // len(rows.lengths)])
        return [
            terms.to_csr(len(keys), values / norms.repeat(np.diff(counts.indptr))),
            found.where(found.values != ABSENT).to_csr(len(self.frequencies.keys)),
        ]

    def scales(self, rows: Rows) -> Floats:
        """A row's texts together have the squared norm of one."""
        counts, keys, kinds, _ = self._terms(rows)
        found, scales = self.frequencies.find(keys.values), np.zeros(len(self.frequencies.keys) + 1)
        scales[found] = self._scales(found, kinds)
        return scales[:-1] * (len(rows.lengths) / counts.shape[0]) ** 0.5

    def _scales(self, found: Ints, kinds: Ints) -> Floats:
        """Zero for a feature that no learned row has."""
        return self.known_idf[found] * np.where(kinds > 0, RUN_SCALE / IDF_UNIT, 1 / IDF_UNIT)

    @cached_property
    def known_idf(self) -> Floats:
        counts = self.frequencies.counts
        return np.append(self.frequencies.idf(counts) * (counts > 0), np.float64(0))

    def _terms(self, rows: Rows) -> Terms:
        if (key := (Ngrams, self.version)) in rows.derived:
            return rows.derived[key]
        types, texts, n_texts = rows.tokens.types, rows.tokens.index, 1
        if self.version > 1 and rows.text_columns is not None:
            n_texts = len(cells := rows.cells()) // len(texts)
            texts = cells.with_values(n_texts * cells.values + rows.text_columns.values)
        words, numbers = distinct_rows(texts.values, n_texts * len(types))
        dtype, spelled = self.frequencies.keys.dtype, [types[i] for i in words // n_texts]
        forms, bounds = _spellings(spelled, self.version > 1 and rows.tokens.are_strings)
        of_forms, kinds = word_features(forms, RUN_LENGTHS if self.version > 1 else [4], dtype)
        keys = Ragged(of_forms.values, of_forms.offsets[bounds])
        columns = (words % n_texts).astype(dtype).repeat(keys.lengths)
        keys = keys.with_values(hash_pairs(columns, keys.values))

        plain = of_forms.offsets[bounds[1:] - 1]
        own = keys.values[plain].take(numbers)
        keys.values[plain] = keys.values[keys.offsets[:-1]]  # "ban" may be a word of its own
        before = np.concatenate([own[-1:], own[:-1]])
        before[texts.offsets[:-1][texts.lengths > 0]] = 1
        bigrams, of_bigrams = distinct_hashes(hash_pairs(before, own))
        terms = np.column_stack([numbers, len(words) + of_bigrams]).ravel()
        counts = Ragged(terms, 2 * texts.offsets).to_csr(len(words) + len(bigrams))
        counts.sum_duplicates()
        offsets = np.append(keys.offsets, keys.offsets[-1] + 1 + np.arange(len(bigrams)))
        keys = Ragged(np.append(keys.values, bigrams), offsets)
        kinds = np.append(kinds, np.full(len(bigrams), _BIGRAM, np.int8))
        is_alphabetic = np.append([str(w).isalpha() for w in spelled], np.zeros(len(bigrams))) > 0
        return rows.derived.setdefault(key, Terms(counts, keys, kinds, is_alphabetic))


def word_features(words: list[Any], run_lengths: list[int], dtype: Any) -> tuple[Ragged, Ints]:
    """Each word's hash, and those of the runs in it; and the length of each run, or `_WORD`.

    A word has a space on each side. A token id, or a very long word, has no runs.
    """
    marked = [f" {word} " for word in words]
    points = code_points([word[:LONGEST_WORD] for word in marked], dtype)
    sizes, are_strings = points.lengths, bool(words) and isinstance(words[0], str)
    is_whole = np.array([len(word) <= LONGEST_WORD for word in marked], bool)
    room = (points.offsets[1:].repeat(sizes) - np.arange(len(points.values)))[:, None]
    kinds = np.array([_WORD, *run_lengths], np.int8)
    is_kept = (kinds <= room) & (kinds < (sizes * is_whole * are_strings).repeat(sizes)[:, None])
    hashes = hash_runs(points.values, max(run_lengths))[:, kinds - 1]
    is_kept[:, 0], firsts = False, points.offsets[:-1]
    is_kept[firsts, 0], hashes[firsts, 0] = True, hash_code_points(points)
    features = Ragged(hashes.ravel(), len(kinds) * points.offsets).where(is_kept.ravel())
    return features, kinds[is_kept.nonzero()[1]]


def _spellings(words: list[Any], also_plain: bool) -> tuple[list[Any], Ints]:
    """Each word and then, if it has accents, the word without; and where each word's start."""
    if not also_plain or "".join(words).isascii():
        return words, np.arange(len(words) + 1)
    forms = [dict.fromkeys([word, without_accents(word)]) for word in words]
    return [form for each in forms for form in each], np.cumsum([0, *map(len, forms)])
