"""Between the user's sequences and the symbols that a language model sees."""

import re
from dataclasses import field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from skrnn._core.arrays import Ragged, object_array
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.text import is_2d_array, read_text
from skrnn._persistence.format2 import saved_part
from skrnn.language._scanner import Scanner
from skrnn.language._symbols import FIRST_TOKEN, to_text
from skrnn.text.parameters import TextParameters, grow_vocabulary
from skrnn.text.tokens import Tokenizer, Tokens
from skrnn.text.vocabulary import Vocabulary
from skrnn.text.words import VERSION

START_MARKER, END_MARKER, UNKNOWN_MARKER = MARKERS = "<s>", "</s>", "<unk>"

_PLAIN_TOKENIZER = Tokenizer("whitespace", lowercase=False, stop_words=frozenset(), version=1)
_EDGE_MARKER = re.compile(f"{START_MARKER}|{END_MARKER}")
_MIN_CHARS_TO_SCAN = 10_000


@saved_part("codec", "tokenizer kind from_table vocabulary", kind="fitted_kind")
class Codec:
    """How a model reads X: the kind of input, the tokenizer, and each token's symbol."""

    tokenizer: Tokenizer
    fitted_kind: Kind | None = None
    """None for a model read from a file, which takes documents and lists of tokens alike."""
    from_table: bool = False
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    """The tokens other than markers. The symbol of each is its number plus FIRST_TOKEN."""

    @classmethod
    def first_read(cls, estimator: object, X: Any, tokenizer: Tokenizer) -> tuple[Self, Tokens]:
        """Read X at fit. The codec has no vocabulary yet."""
        sequences = read_text(estimator, X, None)
        codec = cls(tokenizer, sequences.kind, is_2d_array(X))
        return codec, codec.tokenize(sequences)

    @property
    def kind(self) -> Kind:
        return self.fitted_kind or Kind.DOCUMENTS

    @property
    def n_symbols(self) -> int:
        return FIRST_TOKEN + len(self.vocabulary)

    @property
    def symbols(self) -> list[Any]:
        """What each symbol stands for."""
        return [END_MARKER, UNKNOWN_MARKER, *self.vocabulary.numbers]

    def read(self, estimator: object, X: Any) -> Sequences:
        return read_text(estimator, X, self.kind, None if self.fitted_kind else Kind.TOKENS)

    def tokenize(self, sequences: Sequences) -> Tokens:
        """Split the sequences, dropping the start and end markers that a row has written out."""
        tokens = self.tokenizer(sequences)
        for marker, is_last in ((START_MARKER, False), (END_MARKER, True)):
            if marker in tokens.types:
                index = tokens.index
                edge = (index.lengths - 1)[index.row_of_values()] if is_last else 0
                written = (index.values == tokens.types.index(marker)) & (index.positions() == edge)
                tokens = Tokens(tokens.types, index.where(~written))
        return tokens

    def encode(self, tokens: Tokens) -> Ragged:
        """A token outside the vocabulary is UNKNOWN, and so is a marker left within a row."""
        return to_text(self.vocabulary.encode(tokens))

    def text(self, sequences: Sequences) -> Ragged:
        """``encode(tokenize(sequences))``, by a faster way where the text is plain and long."""
        if sequences.kind is Kind.DOCUMENTS and self.tokenizer == _PLAIN_TOKENIZER:
            whole = "".join(sequences.rows)
            if len(whole) >= _MIN_CHARS_TO_SCAN and not _EDGE_MARKER.search(whole):
                return to_text(self._scanner.numbers(sequences.rows))
        return self.encode(self.tokenize(sequences))

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner(self.vocabulary)

    def with_vocabulary(self, counts: dict[Any, int], parameters: TextParameters) -> Self:
        """The codec with the vocabulary that `parameters` call for, given the tokens' counts."""
        counts = without_markers(counts)
        tokens = grow_vocabulary(Vocabulary(), counts, parameters, self.tokenizer.key).numbers
        if not (tokens := without_markers(tokens)):
            raise ValueError(
                "The vocabulary is empty: X holds only markers, or no token occurs min_count times."
            )
        return replace(self, vocabulary=Vocabulary(tokens))

    def decode(self, rows: Ragged, prompt: Any = None) -> list[Any]:
        """Rows of symbols with no boundaries, each after the prompt, as the input that fit saw."""
        if self.kind is Kind.IDS:
            ids = np.array([-1, -1, *self.vocabulary.numbers], np.int64)
            start = np.asarray([] if prompt is None else prompt, np.int64)
            return [np.concatenate([start, ids[row]]) for row in rows]
        tokens = rows.with_values(object_array(self.symbols)[rows.values])
        if self.kind is Kind.TOKENS or not (prompt is None or isinstance(prompt, str)):
            return [[*([] if prompt is None else prompt), *row] for row in tokens]
        separator = "" if self.tokenizer.analyzer == "char" else " "
        opening = [prompt.rstrip(separator)] if prompt else []
        return [separator.join([*opening, *row]) for row in tokens]


def tokenizer_of(model: TextParameters, version: int = VERSION) -> Tokenizer:
    """A language model's. Unless it splits words, its tokens stay as written, as KenLM's do."""
    return Tokenizer.from_parameters(model, version if model.analyzer == "word" else 1)


def without_markers(counts: dict[Any, int]) -> dict[Any, int]:
    return {token: count for token, count in counts.items() if token not in MARKERS}
