"""Count tokens over several calls of `partial_fit`, until they reach `min_count`."""

from typing import Any

import numpy as np

from skrnn._core.arrays import Hashes
from skrnn._core.search import ABSENT, distinct_hashes, is_among
from skrnn._preprocessing.rows import Rows
from skrnn.text.tokens import Tokens, hash_types
from skrnn.text.vocabulary import Vocabulary

MAX_OCCURRENCES = 1 << 20

Occurrences = Hashes | None
"""(n, 2): the hash of a token that is too rare so far, and that of the row in which it stood."""


def count_with_rare(
    tokens: Tokens, rows: Rows, earlier: Occurrences, known: Vocabulary, min_count: int
) -> tuple[dict[Any, int], Occurrences]:
    """The counts of these rows' tokens, with those of earlier calls; and the rare occurrences.

    A row that comes again counts once, as it does within one call.
    """
    counts = tokens.counts()
    if min_count == 1 and earlier is None:
        return counts, None
    hashes, index = hash_types(tokens.types), tokens.index
    is_new = known.look_up(tokens.types) == ABSENT
    totals = np.bincount(index.values, minlength=len(hashes))
    earlier = np.zeros((0, 2), np.uint64) if earlier is None else earlier
    earlier = earlier[~is_among(earlier[:, 1], rows.hashes)]
    distinct, inverse = distinct_hashes(np.concatenate([hashes, earlier[:, 0]]))
    of_types, of_earlier = np.split(inverse, [len(hashes)])
    sums = np.bincount(of_earlier, minlength=len(distinct))
    sums[of_types] += totals * is_new
    for i in np.flatnonzero(is_new & (totals > 0)).tolist():
        counts[tokens.types[i]] = int(sums[of_types[i]])

    rare = index.where((is_new & (sums[of_types] < min_count))[index.values])
    seen = np.column_stack([hashes[rare.values], rows.hashes[rare.row_of_values()]])
    return counts, np.vstack([earlier[sums[of_earlier] < min_count], seen])[-MAX_OCCURRENCES:]
