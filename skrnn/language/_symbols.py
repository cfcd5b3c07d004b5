"""The integer symbols that a language model works on.

Every model works on a *text*: a `Ragged` of symbols in which each row ends with BOUNDARY. ::

    "a b", "c"    ->    2 3 0 | 4 0

Every symbol is scored. The start marker is only an input and the end marker only a target, so
BOUNDARY represents both, and ``np.roll(values, 1)`` gives the symbol that precedes each one.
"""

import numpy as np

from skrnn._core.arrays import Ints, Ragged
from skrnn._core.hashing import hash_rows
from skrnn.text.vocabulary import Vocabulary

BOUNDARY, UNKNOWN, FIRST_TOKEN = 0, 1, 2
UNKNOWN_PENALTY = 16.0
"""The natural log of the number of words that UNKNOWN is taken to stand for."""


def to_text(numbers: Ragged) -> Ragged:
    """Convert vocabulary indices to a text of symbols. ABSENT becomes UNKNOWN."""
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
    """The symbol that precedes each symbol of a text, with `start` at the beginning of a row."""
    previous = np.concatenate([symbols[-1:], symbols[:-1]])
    if start != BOUNDARY:
        previous[previous == BOUNDARY] = start
    return previous


def renumbering(old: Vocabulary, new: Vocabulary) -> Ints:
    """For each symbol under the old vocabulary, its symbol under the new."""
    return np.insert(FIRST_TOKEN + new.look_up(list(old.numbers)), 0, [BOUNDARY, UNKNOWN])
