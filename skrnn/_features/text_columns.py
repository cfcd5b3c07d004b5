"""A table's row as one sequence: its texts end to end, each after a marker of its column.

Every text featurizer then works on a table, and a row with no text still has a step.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from skrnn._core.arrays import Array, Hashes, Ints
from skrnn._core.hashing import combine
from skrnn._features.extended_tokens import ExtendedTokens
from skrnn._input.sequences import Kind, Sequences
from skrnn._persistence.parts import saved_part
from skrnn.text.tokens import Tokenizer, Tokens, intern

_SEPARATOR = "\x1e"
"""A kind of white space, so no word holds it, and an encoder skips it."""


def marker(number: int) -> str:
    return _SEPARATOR * (number + 2)


def is_marker(token: object) -> bool:
    return isinstance(token, str) and len(token) > 1 and not token.strip(_SEPARATOR)


@saved_part("record_tokenizer", "analyzer lowercase stop_words version places")
class RecordTokenizer(Tokenizer):
    places: list[int] = field(default_factory=list)
    """Of the text columns, in a row."""

    @classmethod
    def of(cls, plain: Tokenizer, places: list[int]) -> Self:
        return cls(plain.analyzer, plain.lowercase, plain.stop_words, plain.version, places)

    def verbatim(self, sequences: Sequences) -> Tokens:
        if sequences.kind is not Kind.RECORDS:
            return super().verbatim(sequences)
        return intern(map(self._joined, sequences.rows))

    def _joined(self, row: tuple[Any, ...]) -> list[str]:
        tokens = []
        for number, cell in enumerate([row[place] for place in self.places] or [None]):
            tokens.append(marker(number))
            tokens += self.split(cell) if isinstance(cell, str) else cell or []
        return tokens


@dataclass(frozen=True)
class RecordTokens(ExtendedTokens):
    """The tokens of a table's texts, with the other cells of its rows."""

    categories: Tokens
    numbers: Array
    cell_hashes: Hashes

    def __getitem__(self, rows: Ints) -> Self:
        texts, cells = self.inner[rows], (self.categories[rows], self.numbers[rows])
        return type(self)(texts.types, texts.index, texts, *cells, self.cell_hashes[rows])

    @cached_property
    def row_hashes(self) -> Hashes:
        return combine(self.inner.row_hashes, self.cell_hashes)

    @cached_property
    def text_columns(self) -> Ints:
        """For each token, the number of its column among those of text."""
        numbers = np.array([len(t) - 2 if is_marker(t) else -1 for t in self.types], np.int32)
        of_tokens = numbers[self.index.values]
        markers = np.flatnonzero(of_tokens >= 0)
        return np.repeat(of_tokens[markers], np.diff(markers, append=len(of_tokens)))
