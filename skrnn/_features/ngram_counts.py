"""Hash a text's n-grams, and count them by fold and by class.

Where n_c rows of class c hold an n-gram, and the class has a share p_c of all such counts, the
n-gram's score for it is

    log(1 + n_c / (SMOOTHING * p_c))

Less its mean over the classes, that is the naive Bayes log-ratio (Wang & Manning, 2012). Written
so, it is zero where the count is, and the table stays sparse however many classes there are.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Floats, Hashes, Ints, Ragged
from skrnn._core.hashing import combine
from skrnn._features.spelling import digits_to_zero
from skrnn._persistence.format2 import saved_part
from skrnn.text.tokens import Tokens, hash_types

N_FOLDS = 10
SMOOTHING = 2.0
MAX_NGRAMS = 1 << 20
"""Of each kind. Past this, the rarest are dropped."""
N_KINDS, N_WORD_KINDS = 5, 3
"""The kinds of n-gram, and how many of them, the first, are runs of whole words."""

_STEM, _ENDING = slice(5), slice(-4, None)


def ngram_hashes(tokens: Tokens) -> Iterator[Hashes]:
    """For each kind, a hash at each token: of the 1, 2 and 3 tokens up to it, its stem, its ending.

    The last two cover words that training never saw. Ids have no spelling, so they repeat.
    """
    types, index = tokens.types, tokens.index
    parts = types * 2
    if tokens.are_strings:
        plain = list(map(digits_to_zero, types))
        parts = [word[part] for part in (_STEM, _ENDING) for word in plain]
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


@saved_part("fold_counts", "keys table")
class FoldCounts:
    """Row i counts the n-gram `keys[i]`; column f * n_classes + c is fold f and class c."""

    keys: Hashes
    table: csr_array

    def added(self, keys: Hashes, row_of_key: Ints, columns: Ints, weights: Floats) -> Self:
        """The counts with more rows of X, each of which counts an n-gram at most once."""
        merged, place = np.unique(np.concatenate([self.keys, keys]), return_inverse=True)
        old_places, places = place[: len(self.keys)], place[len(self.keys) :]
        shape = len(merged), len(columns)
        occurs = csr_array((np.ones(len(keys), bool), (places, row_of_key)), shape=shape)
        destination = Ragged.one_per_row(columns).to_csr(self.table.shape[1], weights)
        table, old = occurs @ destination, self.table.tocoo()
        table += csr_array((old.data, (old_places[old.row], old.col)), shape=table.shape)
        if len(merged) > MAX_NGRAMS:
            kept = np.sort(np.argsort(-table.sum(axis=1), kind="stable")[:MAX_NGRAMS])
            merged, table = merged[kept], table[kept]
        return type(self)(merged, table)

    def scores(self, totals: Floats, rows: Ints | None = None, left_out: int = -1) -> csr_array:
        """(rows + 1, classes), from every fold but one. The last, for unknown n-grams, is empty."""
        table, n_classes = self.table if rows is None else self.table[rows], len(totals) // N_FOLDS
        folds, classes = np.divmod(np.arange(len(totals)), n_classes)
        adder = Ragged.one_per_row(classes).where(folds != left_out).to_csr(n_classes)
        scores, class_totals = table @ adder, totals @ adder
        shares = class_totals[scores.indices] / class_totals.sum()
        scores.data = np.log1p(scores.data / (SMOOTHING * shares), dtype=np.float32)
        scores.resize(scores.shape[0] + 1, n_classes)
        return scores
