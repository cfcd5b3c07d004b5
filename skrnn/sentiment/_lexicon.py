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
from skrnn.text.tokens import Tokens

N_FOLDS = 10
SMOOTHING = 2.0
MAX_NGRAMS = 1 << 20
"""Of each kind. Past this, the rarest are dropped."""
MAX_ROWS_REMEMBERED = 1 << 20
N_KINDS = 5

_DIGIT = re.compile(r"\d")


def _ngrams(tokens: Tokens) -> Iterator[Hashes]:
    """For each kind, a hash at each token: of the 1, 2 and 3 tokens up to it, its stem, its ending.

    The last two speak for words that training never saw. Ids have no spelling, so they repeat.
    """
    words = tokens.hashes()
    ngrams = words.values
    yield ngrams
    for _ in range(2):
        before = np.roll(ngrams, 1)
        before[words.offsets[:-1][words.lengths > 0]] = 0
        ngrams = combine(before, words.values)
        yield ngrams
    for part in (slice(5), slice(-4, None)):
        parts = [_DIGIT.sub("0", word[part]) for word in tokens.types] if tokens.are_strings else []
        yield Tokens(parts or tokens.types, tokens.index).hashes().values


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

    def scores(self, keys: Hashes, adder: csr_array, totals: Floats) -> tuple[csr_array, Ints]:
        """The scores of the distinct keys, from the folds that `adder` sums; and each key's row."""
        distinct, index = np.unique(keys, return_inverse=True)
        places = np.searchsorted(self.keys, distinct)
        known = places < len(self.keys)
        known[known] = self.keys[places[known]] == distinct[known]
        counts = self.table[places[known]] @ adder
        class_totals = totals @ adder
        shares = class_totals[counts.indices] / class_totals.sum()
        counts.data = np.log1p(counts.data / (SMOOTHING * shares), dtype=np.float32)
        counts.resize(counts.shape[0] + 1, counts.shape[1])  # an empty row, for unknown n-grams
        return counts, np.where(known, np.cumsum(known) - 1, counts.shape[0] - 1)[index]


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

    def scores(self, tokens: Tokens, out_of_fold: bool) -> Lookup:
        """For each token, a sparse row of scores for each kind of n-gram."""
        parts: list[tuple[Ints | slice, csr_array]] = [(slice(None), self._adder(None))]
        if out_of_fold:
            folds = np.repeat(_folds(hash_rows(tokens.hashes())), tokens.index.lengths)
            parts = [
                (np.flatnonzero(folds == f), self._adder(f)) for f in np.unique(folds)
            ] or parts
        tables, n_rows = [], 0
        index = np.empty((len(tokens.index.values), N_KINDS), np.int32)
        for kind, keys in enumerate(_ngrams(tokens)):
            for chosen, adder in parts:
                table, rows = self.counts[kind].scores(keys[chosen], adder, self.totals[kind])
                index[chosen, kind] = n_rows + rows
                tables.append(table)
                n_rows += table.shape[0]
        return Lookup(vstack(tables, format="csr"), index)

    def _adder(self, left_out: int | None) -> csr_array:
        """The matrix that sums a table's folds, all but one."""
        folds, classes = np.divmod(np.arange(self.totals.shape[1]), self.n_classes)
        read = Ragged(classes, np.arange(len(classes) + 1)).where(folds != left_out)
        return bags_of(read, self.n_classes)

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


def _folds(row_hashes: Hashes) -> Ints:
    return (row_hashes % N_FOLDS).astype(np.int64)
