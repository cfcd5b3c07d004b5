"""Follow rare tokens over several calls, until they reach `min_count` and a second sample."""

from collections.abc import Set
from itertools import compress
from typing import Any

import numpy as np

from skrnn._core.arrays import Ints
from skrnn._core.search import distinct_hashes, is_among
from skrnn._preprocessing.rows import Rows
from skrnn.text.tokens import Tokens, hash_types
from skrnn.text.vocabulary import Vocabulary

MAX_OCCURRENCES = 1 << 20

Occurrences = Ints | None
"""(n, 2): the hash of a token that is rare so far, and that of the row in which it stood."""


def private_tokens(tokens: Tokens, rows: Rows, earlier: Occurrences) -> set[str]:
    """The strings of only one sample, in these rows and in those of earlier calls."""
    private = list(rows.private(tokens))
    elsewhere = is_among(hash_types(private).astype(np.uint32), _in_other_rows(earlier, rows)[:, 0])
    return set(compress(private, ~elsewhere))


def count_with_rare(
    tokens: Tokens,
    rows: Rows,
    earlier: Occurrences,
    known: Vocabulary,
    min_count: int,
    private: Set[str] = frozenset(),
) -> tuple[dict[Any, int], Occurrences]:
    """The counts of these rows' tokens, with those of earlier calls; and the rare occurrences."""
    counts = tokens.counts()
    if min_count == 1 and earlier is None and not private:
        return counts, None
    hashes, index = hash_types(tokens.types).astype(np.uint32), tokens.index
    is_new = np.array([token not in known.numbers for token in tokens.types], bool)
    totals = np.bincount(index.values, minlength=len(hashes))
    earlier = _in_other_rows(earlier, rows)
    distinct, inverse = distinct_hashes(np.concatenate([hashes, earlier[:, 0]]))
    of_types, of_earlier = np.split(inverse, [len(hashes)])
    sums = np.bincount(of_earlier, minlength=len(distinct))
    sums[of_types] += totals * is_new
    for i in np.flatnonzero(is_new & (totals > 0)).tolist():
        counts[tokens.types[i]] = int(sums[of_types[i]])

    is_rare = np.ones(len(distinct), bool)
    is_private = np.array([token in private for token in tokens.types], bool)
    is_rare[of_types] = is_new & (is_private | (sums[of_types] < min_count) | (totals == 0))
    rare = index.where(is_rare[of_types][index.values])
    of_rows = rows.hashes.astype(np.uint32)[rare.row_of_values()]
    seen = np.column_stack([hashes[rare.values], of_rows])
    seen = seen[np.argsort(seen[:, 0], kind="stable")]  # their order would give away phrases
    return counts, np.vstack([earlier[is_rare[of_earlier]], seen])[-MAX_OCCURRENCES:]


def _in_other_rows(earlier: Occurrences, rows: Rows) -> Ints:
    """A row that comes again counts once, as it does within one call."""
    earlier = np.zeros((0, 2), np.uint32) if earlier is None else earlier.astype(np.uint32)
    return earlier[~is_among(earlier[:, 1], rows.hashes.astype(np.uint32))]
