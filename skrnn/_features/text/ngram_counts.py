"""Hash a text's n-grams, and count them by fold and by class.

Where n_c rows of class c hold an n-gram, and the class has a fraction p_c of all such counts, the
n-gram's score for it is

    log(1 + n_c / (SMOOTHING * p_c))

Less its mean over the classes, that is the naive Bayes log-ratio (Wang & Manning, 2012). Written
so, it is zero where the count is, and the table stays sparse however many classes there are.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array, vstack

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._core.hashing import combine
from skrnn._core.search import distinct_hashes
from skrnn._features.text.spelling import digits_to_zero
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn.text.hashing import hash_pairs, hash_strings
from skrnn.text.spellings import without_accents
from skrnn.text.tokens import hash_types

N_FOLDS = 10
SMOOTHING = 2.0
MAX_NGRAMS = 1 << 20
"""The most n-grams of each kind. Past this, the rarest are dropped."""
N_KINDS, N_WORD_KINDS = 5, 3
"""The kinds of n-gram, and how many of them, the first, are runs of whole words."""
MIN_ROWS = 1, 2, 2, 1, 1
"""The rows of one call that must hold a new n-gram of each kind. One row's own bigrams and trigrams
could be chained to rebuild its text, even as hashes."""

STEM, ENDING = slice(5), slice(-4, None)


class Hashing(NamedTuple):
    """Saved models hold these hashes, so the functions of a released version never change."""

    of_types: Callable[[list[Any]], Ints]
    of_pairs: Callable[[Ints, Ints], Ints]
    plain: Callable[[str], str] = digits_to_zero
    """The spelling from which a word's stem and ending are taken."""


def _crc32(types: list[Any]) -> Ints:
    return np.array(
        [crc32(str(each).encode("utf-8", "surrogatepass")) for each in types], np.uint32
    )


HASHING = {
    1: Hashing(hash_types, combine),
    2: Hashing(_crc32, hash_pairs),
    3: Hashing(hash_strings, hash_pairs, lambda word: digits_to_zero(without_accents(word))),
}
"""The hashing of each version. In a full table of 32-bit hashes, one new n-gram in 4,000 is taken
for another."""


def ngram_hashes(rows: Rows, hashing: Hashing) -> Iterator[tuple[Ints, Ints | slice]]:
    """For each kind, some hashes and each token's index among them.

    The kinds are the 1, 2 and 3 tokens up to it, its stem and its ending. The last two cover words
    that training never saw. Ids have no spelling, so they repeat. In a table, the first kind is
    counted apart for each column, since a word under "pros" is not that word under "cons".
    """
    types, index = rows.tokens.types, rows.tokens.index
    parts = types * 2
    if rows.tokens.are_strings:
        plain = list(map(hashing.plain, types))
        parts = [word[part] for part in (STEM, ENDING) for word in plain]
    of_words, of_stems, of_endings = hashing.of_types(types + parts).reshape(3, -1)
    words = ngrams = of_words.take(index.values)
    if rows.text_columns is not None:
        yield hashing.of_pairs(rows.text_columns.values.astype(words.dtype), words), slice(None)
    else:
        yield of_words, index.values
    firsts = index.offsets[:-1][index.lengths > 0]
    for _ in range(N_WORD_KINDS - 1):
        before = np.concatenate([ngrams[-1:], ngrams[:-1]])
        before[firsts] = 0
        ngrams = hashing.of_pairs(before, words)
        yield ngrams, slice(None)
    yield of_stems, index.values
    yield of_endings, index.values


class NewCounts(NamedTuple):
    keys: Ints
    table: csr_array
    n_rows: Ints
    """How many rows hold each n-gram, whatever their weight."""


def count_ngrams(rows: Rows, destination: csr_array, hashing: Hashing) -> list[NewCounts]:
    """The counts of each kind. A row adds its row of `destination`, once for each n-gram in it."""
    counts = []
    for hashes, indices in ngram_hashes(rows, hashing):
        keys, numbers = distinct_hashes(hashes)
        in_rows = rows.tokens.index.with_values(numbers[indices])
        occurs = in_rows.to_csr(len(keys), np.ones(len(in_rows.values), bool)).T.tocsr()
        occurs.sum_duplicates()
        counts.append(NewCounts(keys, occurs @ destination, np.diff(occurs.indptr)))
    return counts


@saved_part("fold_counts", "keys table", compressed="keys table")
class FoldCounts:
    """Row i counts the n-gram `keys[i]`; column f * n_classes + c is fold f and class c."""

    keys: Ints
    table: csr_array

    def with_new(self, new: Sequence[NewCounts], min_rows: int) -> Self:
        parts = [NewCounts(self.keys, self.table, np.full(len(self.keys), min_rows)), *new]
        keys, indices = distinct_hashes(np.concatenate([part.keys for part in parts]))
        stacked = vstack([part.table for part in parts], format="csr")
        rows = np.repeat(indices, np.diff(stacked.indptr))
        table = csr_array((stacked.data, (rows, stacked.indices)), (len(keys), stacked.shape[1]))
        n_rows = np.bincount(indices, np.concatenate([part.n_rows for part in parts]))
        kept = np.flatnonzero(n_rows >= min_rows)
        if len(kept) > MAX_NGRAMS:
            totals = abs(table[kept]).sum(axis=1)
            kept = np.sort(kept[np.argsort(-totals, kind="stable")[:MAX_NGRAMS]])
        return type(self)(keys[kept], table[kept])

    def summed(self, rows: Ints | None = None, left_out: int = -1) -> csr_array:
        """(rows + 1, classes), from every fold but one. The last, for unknown n-grams, is empty."""
        table = self.table if rows is None else self.table[rows]
        sums = table @ _fold_adder(table.shape[1], left_out)
        sums.resize(sums.shape[0] + 1, sums.shape[1])
        return sums

    def scores(self, totals: Floats, rows: Ints | None = None, left_out: int = -1) -> csr_array:
        """The scores of those sums."""
        scores = self.summed(rows, left_out)
        class_totals = totals @ _fold_adder(len(totals), left_out)
        priors = class_totals[scores.indices] / class_totals.sum()
        scores.data = np.log1p(scores.data / (SMOOTHING * priors), dtype=np.float32)
        return scores


def _fold_adder(n_columns: int, left_out: int) -> csr_array:
    folds, classes = np.divmod(np.arange(n_columns), n_columns // N_FOLDS)
    return Ragged.one_per_row(classes).where(folds != left_out).to_csr(n_columns // N_FOLDS)
