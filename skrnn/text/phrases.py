"""Find the entries of a lexicon in a text, where one may be several tokens: "top-notch"."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Ints, ranges
from skrnn._input.sequences import Kind, Sequences
from skrnn.text.tokens import Tokenizer, Tokens
from skrnn.text.vocabulary import Vocabulary

_SEPARATOR = "\0"
"""The separator between the tokens of a phrase in its key."""


def entry_keys(entries: Collection[str], tokenizer: Tokenizer) -> dict[str, str]:
    """The keys by which the entries are found in tokenized text, and the entry for each.

    An entry is split as a document is. It is also kept whole, as a list of tokens may have it.
    """
    listed = sorted(entries)
    split = tokenizer.verbatim(Sequences(Kind.DOCUMENTS, listed))
    kept = tokenizer.normalised(split)
    keys = {}
    for entry, n_tokens, row in zip(listed, split.index.lengths, kept.index, strict=True):
        if len(row) > 1 or len(row) == n_tokens == 1:  # without stop words, "well-being" is "-"
            keys[_SEPARATOR.join(kept.types[i] for i in row)] = entry
    # Where two entries share a key, the entry spelled exactly like the key wins.
    as_written = sorted(listed, key=lambda entry: entry == tokenizer.key(entry))
    return keys | {tokenizer.key(entry): entry for entry in as_written}


class Matches(NamedTuple):
    """The positions of phrases in rows of tokens, as indices into the concatenated rows."""

    firsts: Ints
    lasts: Ints
    keys: Ints
    """The index of each match's key."""

    @property
    def tokens(self) -> Ints:
        return ranges(self.firsts, self.lasts + 1 - self.firsts).values


class Phrases:
    """The keys that have several tokens, each identified by its index among all the keys."""

    def __init__(self, keys: Iterable[str]) -> None:
        phrases = {i: key.split(_SEPARATOR) for i, key in enumerate(keys) if _SEPARATOR in key}
        self.words = Vocabulary(dict.fromkeys(word for each in phrases.values() for word in each))
        numbers = self.words.numbers
        self.indices = {tuple(numbers[word] for word in p): i for i, p in phrases.items()}
        self.lengths = sorted(set(map(len, self.indices)), reverse=True)
        self.openings = self._pair(*np.reshape([phrase[:2] for phrase in self.indices], (-1, 2)).T)

    def find(self, tokens: Tokens) -> Matches:
        """Matches do not overlap: the leftmost wins, and then the longest."""
        words = self.words.encode(tokens).values.astype(np.int64)
        starts = np.flatnonzero(np.isin(self._pair(words[:-1], words[1:]), self.openings))
        row_ends = tokens.offsets[np.searchsorted(tokens.offsets, starts, side="right")]
        matches, free = [], 0
        for start, row_end in zip(starts.tolist(), row_ends.tolist(), strict=True):
            for length in self.lengths if start >= free else []:
                phrase = tuple(words[start : min(start + length, row_end)].tolist())
                if phrase in self.indices:
                    free = start + len(phrase)
                    matches.append((start, free - 1, self.indices[phrase]))
                    break
        return Matches(*np.array(matches, np.int64).reshape(-1, 3).T)

    def _pair(self, first: Ints, second: Ints) -> Ints:
        """An id for a pair of adjacent words. An unknown word, -1, gives an id of no phrase."""
        return first * (len(self.words) + 1) + second
