"""The learned lexicon: how strongly each n-gram points to each class.

Where n_c rows of class c hold an n-gram, and the class has a share p_c of all such counts, the
n-gram's score for it is

    log(1 + n_c / (SMOOTHING * p_c))

Less its mean over the classes, that is the naive Bayes log-ratio (Wang & Manning, 2012). Written
so, it is zero where the count is, and the table stays sparse however many classes there are.

A row must never read counts that hold its own label, or the network would learn to trust them
far too much. So counts are kept by fold, a row's fold follows from its text, and a training row
reads the other folds only.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from skrnn._core.arrays import Floats, Ints
from skrnn._core.estimator import State
from skrnn._core.hashing import Hashes, combine, hash_rows
from skrnn._core.ragged import Ragged
from skrnn._training.encoders import bags_of
from skrnn._training.examples import Examples
from skrnn._training.steps import Lookup
from skrnn.text.tokens import Tokens, hash_types

N_FOLDS = 10
SMOOTHING = 2.0
MAX_NGRAMS = 1 << 20
"""Of each kind. Past this, the rarest are dropped."""
MAX_ROWS_REMEMBERED = 1 << 20
MAX_CLASSES = 5000
N_KINDS = 5
N_WORD_KINDS = 3
"""The first kinds, which are runs of whole words."""

_FEW_CLASSES = 6
_STEM, _ENDING = slice(5), slice(-4, None)
_DIGIT = re.compile(r"\d")


def _ngrams(tokens: Tokens) -> Iterator[Hashes]:
    """For each kind, a hash at each token: of the 1, 2 and 3 tokens up to it, its stem, its ending.

    The last two speak for words that training never saw. Ids have no spelling, so they repeat.
    """
    types, index = tokens.types, tokens.index
    parts = types * 2
    if tokens.are_strings:
        parts = [_DIGIT.sub("0", word[part]) for part in (_STEM, _ENDING) for word in types]
    of_words, of_stems, of_endings = hash_types(types + parts).reshape(3, -1)
    words = ngrams = of_words[index.values]
    yield words
    firsts = index.offsets[:-1][index.lengths > 0]
    for _ in range(N_WORD_KINDS - 1):
        before = np.concatenate([ngrams[-1:], ngrams[:-1]])
        before[firsts] = 0
        ngrams = combine(before, words)
        yield ngrams
    yield of_stems[index.values]
    yield of_endings[index.values]


@dataclass(frozen=True)
class _Counts:
    """Row i counts the n-gram `keys[i]`; column f * n_classes + c is fold f and class c."""

    keys: Hashes
    table: csr_array

    def added(self, keys: Hashes, row_of_key: Ints, columns: Ints, weights: Floats) -> Self:
        """The counts with more rows, each of which counts an n-gram at most once."""
        merged, place = np.unique(np.concatenate([self.keys, keys]), return_inverse=True)
        old_places, places = place[: len(self.keys)], place[len(self.keys) :]
        held = csr_array(
            (np.ones(len(keys), bool), (places, row_of_key)), shape=(len(merged), len(columns))
        )
        destination = csr_array(
            (weights.astype(np.float32), columns, np.arange(len(columns) + 1)),
            shape=(len(columns), self.table.shape[1]),
        )
        old = self.table.tocoo()
        table = held @ destination
        table += csr_array((old.data, (old_places[old.row], old.col)), shape=table.shape)
        if len(merged) > MAX_NGRAMS:
            kept = np.sort(np.argsort(-table.sum(axis=1), kind="stable")[:MAX_NGRAMS])
            merged, table = merged[kept], table[kept]
        return type(self)(merged, table)

    def find(self, keys: Hashes) -> Ints:
        """Each key's row or, if it has none, the number of rows."""
        rows = np.full(len(keys), len(self.keys), np.int32)
        if len(self.keys):
            order = np.argsort(keys)  # searches made in order stay in the cache
            keys = keys[order]
            places = np.searchsorted(self.keys, keys)
            found = self.keys.take(places, mode="clip") == keys
            rows[order[found]] = places[found]
        return rows


def _scores(table: csr_array, totals: Floats, left_out: int | None = None) -> csr_array:
    """(n-grams + 1, classes), from every fold but one. The last row, for unknown ones, is empty."""
    folds, classes = np.divmod(np.arange(len(totals)), len(totals) // N_FOLDS)
    read = Ragged(classes, np.arange(len(classes) + 1)).where(folds != left_out)
    adder = bags_of(read, len(totals) // N_FOLDS)
    scores, class_totals = table @ adder, totals @ adder
    shares = class_totals[scores.indices] / class_totals.sum()
    scores.data = np.log1p(scores.data / (SMOOTHING * shares), dtype=np.float32)
    scores.resize(scores.shape[0] + 1, scores.shape[1])
    return scores


@dataclass(frozen=True)
class LearnedLexicon:
    counts: tuple[_Counts, ...]
    totals: Floats
    """(kinds, columns): the sums of the tables' columns."""
    counted: Hashes
    """The rows counted so far, so that a second pass over them does not count them again."""

    @classmethod
    def empty(cls, n_classes: int) -> Self:
        no_keys, width = np.zeros(0, np.uint64), N_FOLDS * n_classes
        nothing = _Counts(no_keys, csr_array((0, width), dtype=np.float32))
        return cls((nothing,) * N_KINDS, np.zeros((N_KINDS, width)), no_keys)

    @property
    def n_classes(self) -> int:
        return self.totals.shape[1] // N_FOLDS

    def added(self, examples: Examples) -> Self:
        fingerprints = combine(examples.hashes, examples.targets)
        is_new = ~np.isin(fingerprints, self.counted)
        if not is_new.any():
            return self
        new = examples if is_new.all() else examples[np.flatnonzero(is_new)]
        columns = _folds(new.hashes) * self.n_classes + new.targets
        rows = new.inputs.index.row_of_values()
        counts = tuple(
            old.added(keys, rows, columns, new.weights)
            for old, keys in zip(self.counts, _ngrams(new.inputs), strict=True)
        )
        totals = np.array([each.table.sum(axis=0, dtype=float) for each in counts])
        counted = np.concatenate([self.counted, fingerprints[is_new]])[-MAX_ROWS_REMEMBERED:]
        return type(self)(counts, totals, counted)

    def read(self, tokens: Tokens, out_of_fold: bool) -> tuple[Lookup, Lookup]:
        """For each token: a row of scores for each kind, and its word n-grams' hashes."""
        rows = np.empty((len(tokens.index.values), N_KINDS), np.int32)
        hashes = np.empty((len(rows), N_WORD_KINDS), np.uint32)
        for kind, keys in enumerate(_ngrams(tokens)):
            rows[:, kind] = self.counts[kind].find(keys)
            if kind < N_WORD_KINDS:
                hashes[:, kind] = keys
        if out_of_fold and len(rows):
            folds = np.repeat(_folds(hash_rows(tokens.hashes())), tokens.index.lengths)
            return self._out_of_fold(rows, folds), Lookup(hashes)
        table, first_rows = self._every_score
        return Lookup(table, rows + first_rows), Lookup(hashes)

    def _out_of_fold(self, rows: Ints, folds: Ints) -> Lookup:
        """A table of only the scores that these tokens read. `rows` becomes its index."""
        tables, n_rows = [], 0
        for fold in np.unique(folds).tolist():
            chosen = np.flatnonzero(folds == fold)
            for kind, counts in enumerate(self.counts):
                distinct, index = np.unique(rows[chosen, kind], return_inverse=True)
                known = distinct[distinct < len(counts.keys)]
                tables.append(_scores(counts.table[known], self.totals[kind], left_out=fold))
                rows[chosen, kind] = n_rows + index
                n_rows += len(known) + 1
        return Lookup(_stacked(tables), rows)

    @cached_property
    def _every_score(self) -> tuple[Floats | csr_array, Ints]:
        """The scores that new text reads, one kind under another; and each kind's first row."""
        tables = list(map(_scores, (each.table for each in self.counts), self.totals))
        sizes = np.array([table.shape[0] for table in tables], np.int32)
        return _stacked(tables), np.cumsum(sizes, dtype=np.int32) - sizes

    def to_state(self) -> State:
        tables = [
            {"keys": each.keys, "csr": [each.table.data, each.table.indices, each.table.indptr]}
            for each in self.counts
        ]
        return {"tables": tables, "totals": self.totals, "counted": self.counted}

    @classmethod
    def from_state(cls, state: State) -> Self:
        width = state["totals"].shape[1]
        counts = tuple(
            _Counts(each["keys"], csr_array(tuple(each["csr"]), shape=(len(each["keys"]), width)))
            for each in state["tables"]
        )
        return cls(counts, state["totals"], state["counted"])


def _stacked(tables: list[csr_array]) -> Floats | csr_array:
    """With few classes a dense table is hardly larger, and much faster to read."""
    table = vstack(tables, format="csr")
    return table.toarray() if table.shape[1] <= _FEW_CLASSES else table


def _folds(row_hashes: Hashes) -> Ints:
    return (row_hashes % N_FOLDS).astype(np.int64)
