"""The symbols that a language model sees.

Every model works on a *text*: a `Ragged` of symbols in which each row ends with BOUNDARY. ::

    "a b", "c"    ->    2 3 0 | 4 0

Each symbol is one scored event. The start marker is only ever read and the end marker only ever
predicted, so one symbol serves for both, and the symbol before each is ``np.roll(values, 1)``.
"""

import numpy as np

from skrnn._core.arrays import Ints, Ragged
from skrnn._core.hashing import hash_rows
from skrnn.text.vocabulary import Vocabulary

BOUNDARY, UNKNOWN, FIRST_TOKEN = 0, 1, 2


def to_text(numbers: Ragged) -> Ragged:
    """From a vocabulary's numbers, in which ABSENT becomes UNKNOWN."""
    return with_ends(numbers.with_values(numbers.values + FIRST_TOKEN))


def with_ends(rows: Ragged) -> Ragged:
    values = np.insert(rows.values, rows.offsets[1:], BOUNDARY)
    return Ragged(values, rows.offsets + np.arange(len(rows.offsets)))


def without_ends(text: Ragged) -> Ragged:
    return text.where(text.values != BOUNDARY)


def in_canonical_order(text: Ragged) -> Ragged:
    """Sort the rows by their hashes, so that the order of X cannot change what is learned."""
    return text[np.argsort(hash_rows(text))]


def preceding(symbols: Ints, start: int = BOUNDARY) -> Ints:
    """The symbol before each of a text's, with `start` before the first of each row."""
    before = np.concatenate([symbols[-1:], symbols[:-1]])
    if start != BOUNDARY:
        before[before == BOUNDARY] = start
    return before


def renumbering(old: Vocabulary, new: Vocabulary) -> Ints:
    """For each symbol under the old vocabulary, its symbol under the new."""
    return np.concatenate([[BOUNDARY, UNKNOWN], FIRST_TOKEN + new.look_up(list(old.numbers))])
