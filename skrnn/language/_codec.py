"""Between the user's sequences and the symbols that a language model sees.

Every model works on a *text*: a `Ragged` of symbols in which each row ends with BOUNDARY. ::

    "a b", "c"    ->    2 3 0 | 4 0

Each symbol is one scored event. The start marker is only ever read and the end marker only ever
predicted, so one symbol serves for both, and the symbol before each is ``np.roll(values, 1)``.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Number
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_non_negative, validate_data

from skrnn._core.arrays import Array, Bools, Ints
from skrnn._core.hashing import hash_rows
from skrnn._core.ragged import Ragged, object_array
from skrnn._core.saved import Saved
from skrnn._input.reader import Reader, materialised
from skrnn._input.rows import is_sequence, read_ids
from skrnn._input.sequences import Kind, Sequences
from skrnn.language._scanner import Scanner
from skrnn.text.tokens import Tokenizer, Tokens
from skrnn.text.vocabulary import Vocabulary

BOUNDARY, UNKNOWN, FIRST_TOKEN = 0, 1, 2
START_MARKER, END_MARKER, UNKNOWN_MARKER = "<s>", "</s>", "<unk>"
MARKERS = frozenset({START_MARKER, END_MARKER, UNKNOWN_MARKER})
PLAIN_TOKENIZER = Tokenizer("whitespace", lowercase=False, stop_words=frozenset())

_EDGE_MARKER = re.compile(f"{START_MARKER}|{END_MARKER}")
_WORTH_SCANNING = 10_000


@dataclass(frozen=True)
class Codec(Saved):
    """How a model reads X: the kind of input, the tokenizer, and each token's symbol."""

    tokenizer: Tokenizer
    kind_name: str | None = None
    """None for a model read from a file, which takes documents and lists of tokens alike."""
    from_table: bool = False
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    """The ordinary tokens. The symbol of each is its number plus FIRST_TOKEN."""

    @classmethod
    def first_read(cls, estimator: Any, X: Any, tokenizer: Tokenizer) -> tuple[Self, Tokens]:
        """Read X at fit. The codec has no vocabulary yet."""
        X = materialised(X)
        sequences = _read(estimator, X, None)
        codec = cls(tokenizer, sequences.kind.name, _is_table(X))
        return codec, codec.tokenize(sequences)

    @property
    def kind(self) -> Kind:
        return Kind[self.kind_name or "DOCUMENTS"]

    @property
    def n_symbols(self) -> int:
        return FIRST_TOKEN + len(self.vocabulary)

    @property
    def symbols(self) -> list[Any]:
        """What each symbol stands for."""
        return [END_MARKER, UNKNOWN_MARKER, *self.vocabulary.numbers]

    def read(self, estimator: Any, X: Any) -> Sequences:
        X = materialised(X)
        has_token_lists = self.kind_name is None and _starts_with_a_sequence(X)
        return _read(estimator, X, Kind.TOKENS if has_token_lists else self.kind)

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
        return as_text(tokens, self.vocabulary)

    def text(self, sequences: Sequences) -> Ragged:
        """``encode(tokenize(sequences))``, by a faster way where the text is plain and long."""
        if sequences.kind is Kind.DOCUMENTS and self.tokenizer == PLAIN_TOKENIZER:
            whole = "".join(sequences.rows)
            if len(whole) >= _WORTH_SCANNING and not _EDGE_MARKER.search(whole):
                return _numbers_as_text(self._scanner.numbers(sequences.rows))
        return self.encode(self.tokenize(sequences))

    def text_of(self, estimator: Any, X: Any) -> Ragged:
        return self.text(self.read(estimator, X))

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner(self.vocabulary)

    def grown(self, tokens: Tokens, parameters: Any) -> Self:
        """The codec with the vocabulary that `parameters` call for, after reading these too."""
        ordinary = is_ordinary(tokens.types)[tokens.index.values]
        tokens = Tokens(tokens.types, tokens.index.where(ordinary))
        vocabulary = parameters._grow_vocabulary(self.vocabulary, tokens)
        return replace(self, vocabulary=without_markers(vocabulary))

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


def as_text(tokens: Tokens, vocabulary: Vocabulary) -> Ragged:
    """A token outside the vocabulary is UNKNOWN, and so is a marker left within a row."""
    return _numbers_as_text(vocabulary.encode(tokens))


def _numbers_as_text(numbers: Ragged) -> Ragged:
    return ended(numbers.with_values(numbers.values + FIRST_TOKEN))


def ended(rows: Ragged) -> Ragged:
    """The rows, with BOUNDARY after each."""
    values = np.insert(rows.values, rows.offsets[1:], BOUNDARY)
    return Ragged(values, rows.offsets + np.arange(len(rows.offsets)))


def without_ends(text: Ragged) -> Ragged:
    return text.where(text.values != BOUNDARY)


def in_canonical_order(text: Ragged) -> Ragged:
    """Sort the rows by their hashes, so that the order of X cannot change what is learned."""
    return text[np.argsort(hash_rows(text))]


def preceding(symbols: Ints) -> Ints:
    """The symbol before each of a text's. The last row's end is the first row's start."""
    return np.roll(symbols, 1)


def renaming(old: Vocabulary, new: Vocabulary) -> Ints:
    """For each symbol under the old vocabulary, its symbol under the new."""
    return np.concatenate([[BOUNDARY, UNKNOWN], FIRST_TOKEN + new.look_up(list(old.numbers))])


def is_ordinary(types: Sequence[Any]) -> Bools:
    return np.array([token not in MARKERS for token in types], bool)


def without_markers(vocabulary: Vocabulary) -> Vocabulary:
    ordinary = Vocabulary(token for token in vocabulary.numbers if token not in MARKERS)
    if not len(ordinary):
        raise ValueError(
            "The vocabulary is empty: X holds only markers, or no token occurs min_count times."
        )
    return ordinary


def _read(estimator: Any, X: Any, kind: Kind | None) -> Sequences:
    """Read X, which must be of this `kind` unless that is None, as it is at fit."""
    name = type(estimator).__name__
    if issparse(X):
        raise ValueError(f"{name} needs tokens in order, which a sparse matrix has lost.")
    if kind in (None, Kind.IDS) and _is_table(X):
        return Sequences(Kind.IDS, read_ids(list(_checked_table(estimator, X, kind)), pad_id=None))
    sequences = Reader("tokens", kind=kind).read(estimator, X)
    if sequences.kind not in (Kind.DOCUMENTS, Kind.TOKENS, Kind.IDS):
        raise ValueError(
            f"{name} takes documents, lists of tokens or sequences of integers, but X holds "
            f"{sequences.kind.value}."
        )
    return sequences


def _starts_with_a_sequence(X: Any) -> bool:
    rows = X if isinstance(X, list) else np.atleast_1d(X)
    if isinstance(rows, np.ndarray) and rows.shape[1:] == (1,):
        rows = rows[:, 0]
    return len(rows) > 0 and is_sequence(rows[0])


def _is_table(X: Any) -> bool:
    """Whether X is a 2-D array of numbers. A list never is: its rows may have any length."""
    if isinstance(X, list):
        return False
    array = np.asarray(X)
    elements = array.flat if array.dtype == object else array.flat[:1]
    return array.ndim == 2 and all(isinstance(element, Number) for element in elements)


def _checked_table(estimator: Any, X: Any, kind: Kind | None) -> Array:
    width = np.asarray(X).shape[1]
    if kind is not None and width != getattr(estimator, "n_features_in_", width):
        raise ValueError(
            f"X has {width} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input, as it was fitted on a 2-D array. "
            "Pass a list of sequences, which may be of any length."
        )
    table = validate_data(estimator, X, reset=kind is None)
    check_non_negative(table, type(estimator).__name__)
    return table
