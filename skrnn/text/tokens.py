"""Convert documents, token lists or ids to one form: the distinct tokens, and indices into them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any, Self

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from skrnn._core.arrays import Bools, Hashes, Ints, Ragged
from skrnn._core.caching import cached_property
from skrnn._core.hashing import hash_in_blocks, hash_rows, mix
from skrnn._input.featured_words import words_of
from skrnn._input.sequences import Kind, Sequences
from skrnn._persistence.parts import saved_part
from skrnn.text.words import VERSION, WORD_RULES, WordRules

_ASCII_SPACED = re.compile(r"\S+", re.ASCII)
_ANALYZERS: dict[str, Callable[[str], Sequence[str]]] = {
    "whitespace": str.split,
    # For language models. `str.split` is faster, and a printable string's only space is " ".
    "ascii_whitespace": lambda s: s.split() if s.isprintable() else _ASCII_SPACED.findall(s),
}

# scikit-learn's stop words include these, without which "not good" reads as "good".
NEGATIONS = frozenset(
    {"no", "not", "never", "nor", "neither", "none", "nobody", "noone", "nothing", "nowhere"}
    | {"without", "cannot", "cant", "couldnt", "hasnt"}
)


@dataclass(frozen=True)
class Tokens:
    """Sequences of tokens, each given as its index in `types`: the distinct strings, or ids.

    Whatever depends on a token alone is then computed once per type.
    """

    types: list[Any]
    index: Ragged

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of all the parts, as if their strings had been read at once."""
        types = intern(part.types for part in parts)
        index = [new[part.index.values] for new, part in zip(types.index, parts, strict=True)]
        lengths = np.concatenate([part.index.lengths for part in parts])
        return cls(types.types, Ragged.from_lengths(np.concatenate(index), lengths))

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(self.types, self.index[rows])

    @property
    def offsets(self) -> Ints:
        return self.index.offsets

    @property
    def are_strings(self) -> bool:
        return bool(self.types) and isinstance(self.types[0], str)

    def mapped(self, change: Callable[[str], str]) -> "Tokens":
        changed = intern([list(map(change, self.types))])
        index = changed.index.values.take(self.index.values)
        return Tokens(changed.types, self.index.with_values(index))

    def counts(self) -> dict[Any, int]:
        """How often each token occurs, of those that do."""
        counts = np.bincount(self.index.values, minlength=len(self.types)).tolist()
        return {token: count for token, count in zip(self.types, counts, strict=True) if count}

    @cached_property
    def row_hashes(self) -> Hashes:
        of_types = hash_types(self.types)
        return hash_in_blocks(self.offsets, lambda block: of_types[self.index.values[block]])


def hash_types(types: list[Any]) -> Hashes:
    """A hash for each string, or each id."""
    if types and isinstance(types[0], str):
        return hash_rows(Ragged.from_strings(types))
    return mix(np.array(types, np.int64))


@saved_part("tokenizer", "analyzer lowercase stop_words version normalises")
class Tokenizer:
    """The `analyzer`, `lowercase` and `stop_words` of an estimator, as they were at fit."""

    analyzer: str | Callable[[str], Iterable[str]]
    lowercase: bool
    stop_words: frozenset[str]
    version: int = VERSION
    """The version of the word rules. A saved model keeps the one that it was fitted with."""
    normalises: bool = True
    """Whether keys are in Unicode normal form. The "word" analyzer's tokens always are."""

    @classmethod
    def from_parameters(
        cls, estimator: Any, version: int = VERSION, normalises: bool = True
    ) -> Self:
        new = cls(estimator.analyzer, bool(estimator.lowercase), frozenset(), version, normalises)
        words = estimator.stop_words
        if isinstance(words, str):
            words = ENGLISH_STOP_WORDS - NEGATIONS
        return new if words is None else replace(new, stop_words=frozenset(map(new.key, words)))

    @property
    def rules(self) -> WordRules:
        return WORD_RULES[self.version]

    def key(self, token: str) -> str:
        """The normalised form under which a token is looked up."""
        if self.normalises:
            token = self.rules.normalise(token)
        return self.rules.lower(token) if self.lowercase else str(token)

    @property
    def is_verbatim(self) -> bool:
        """Whether every token is kept, and is its own key."""
        return not (self.lowercase or self.normalises or self.stop_words)

    def keys(self, tokens: Iterable[str]) -> list[str]:
        """`normalised`, for one short row."""
        if self.is_verbatim:
            return list(tokens)
        dropped = self._dropped
        return [key for key in map(self.key, tokens) if key not in dropped]

    def __call__(self, sequences: Sequences) -> Tokens:
        if sequences.kind is Kind.IDS:
            ids = Ragged.from_rows(sequences.rows)
            distinct, index = np.unique(ids.values, return_inverse=True)
            return Tokens(distinct.tolist(), ids.with_values(index))
        return self.normalised(self.verbatim(sequences))

    def verbatim(self, sequences: Sequences) -> Tokens:
        """Documents, lists of tokens or words with features, with every token kept as it is."""
        rows = sequences.rows
        if sequences.kind is Kind.FEATURES:
            return intern(words_of(rows))
        return intern(map(self.split, rows) if sequences.kind is Kind.DOCUMENTS else rows)

    def normalised(self, tokens: Tokens) -> Tokens:
        """The tokens' keys, without the stop words."""
        if self.lowercase or self.normalises:
            tokens = tokens.mapped(self.key)
        if self._dropped:
            tokens = Tokens(tokens.types, tokens.index.where(self.keeps(tokens)))
        return tokens

    def keeps(self, keys: Tokens) -> Bools:
        """For each token, True unless it is a stop word."""
        dropped = self._dropped
        return np.array([key not in dropped for key in keys.types], bool)[keys.index.values]

    @property
    def _dropped(self) -> frozenset[str]:
        """A character that only changes the display has an empty key."""
        return self.stop_words | ({""} if self.analyzer == "char" and self.normalises else set())

    def offsets(self, document: str) -> list[tuple[int, int]]:
        """Where each of a document's `verbatim` tokens starts and stops in it."""
        if self.analyzer == "word":
            return [(start, stop) for _, start, stop in self.rules.locate(document)]
        offsets, stop = [], 0
        for token in self.split(document):
            start = document.find(token, stop)
            if start < 0:
                raise ValueError(
                    f"The analyzer's token {token!r} is not in {document!r:.60}, so it has no "
                    "character offsets. Pass lists of tokens instead."
                )
            stop = start + len(token)
            offsets.append((start, stop))
        return offsets

    def split(self, document: str) -> Sequence[str]:
        if self.analyzer == "word":
            return self.rules.split(document)
        if self.analyzer == "char":
            return self.rules.characters(document)
        if isinstance(self.analyzer, str):
            return _ANALYZERS[self.analyzer](document)
        result = self.analyzer(document)
        if isinstance(result, Iterable) and not isinstance(result, str):
            result = list(result)
            if all(isinstance(token, str) for token in result):
                return result
        raise ValueError(f"The analyzer must return a list of strings; it gave {result!r:.80}.")


def intern(rows: Iterable[Sequence[str]]) -> Tokens:
    """Number the strings in order of appearance, holding only one row of them at a time."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    lengths: list[int] = []

    def measured(row: Sequence[str]) -> Sequence[str]:
        lengths.append(len(row))
        return row

    tokens = chain.from_iterable(map(measured, rows))
    index = np.fromiter(map(numbers.__getitem__, tokens), np.int32)
    return Tokens(list(map(str, numbers)), Ragged.from_lengths(index, lengths))
