"""Count tokens over several calls of `partial_fit`, until they reach `min_count`."""

from typing import Any

import numpy as np

from skrnn._core.arrays import Hashes
from skrnn._core.search import ABSENT, is_among
from skrnn.text.tokens import Tokens, hash_types
from skrnn.text.vocabulary import Vocabulary

MAX_OCCURRENCES = 1 << 20

Occurrences = Hashes | None
"""(n, 2): the hash of a token that is too rare so far, and that of the row in which it stood."""


def count_with_rare(
    tokens: Tokens, earlier: Occurrences, known: Vocabulary, min_count: int
) -> tuple[dict[Any, int], Occurrences]:
    """The tokens' counts, with those of earlier calls; and the occurrences that are still rare.

    A row that comes again counts once, as it does within one call.
    """
    counts = tokens.counts()
    if min_count == 1 and earlier is None:
        return counts, None
    hashes, index = hash_types(tokens.types), tokens.index
    is_new = known.look_up(tokens.types) == ABSENT
    new = index.where(is_new[index.values])
    seen = np.column_stack([hashes[new.values], tokens.row_hashes[new.row_of_values()]])
    if earlier is not None:
        seen = np.vstack([earlier[~is_among(earlier[:, 1], tokens.row_hashes)], seen])
    distinct, place, totals = np.unique(seen[:, 0], return_inverse=True, return_counts=True)
    for i in np.unique(new.values):
        counts[tokens.types[i]] = int(totals[distinct.searchsorted(hashes[i])])
    return counts, seen[totals[place] < min_count][-MAX_OCCURRENCES:]
