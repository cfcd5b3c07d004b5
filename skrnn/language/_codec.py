"""Convert between the user's sequences and a language model's integer symbols."""

from collections.abc import Iterable
from dataclasses import field, replace
from typing import Any, Self

import numpy as np

from skrnn._core.arrays import Ints, Ragged, object_array
from skrnn._core.caching import cached_property
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.streams import without_line_ends
from skrnn._input.text import is_2d_array, read_text
from skrnn._persistence.parts import saved_part
from skrnn.language._symbols import FIRST_TOKEN, to_text
from skrnn.text.parameters import TextParameters, grow_vocabulary
from skrnn.text.tokens import Tokenizer, Tokens
from skrnn.text.vocabulary import Vocabulary
from skrnn.text.word_index import WordIndex
from skrnn.text.words import WORD_RULES

START_MARKER, END_MARKER, UNKNOWN_MARKER = MARKERS = "<s>", "</s>", "<unk>"

VERSION = 2
"""The version of the word rules. Later ones respell words, which a model that writes must not."""
_KENLM = "ascii_whitespace"
"""What analyzer="whitespace" stands for: a word may hold a no-break space. In models saved by
skrnn 0.1 and 0.2 it does not, so they keep the analyzer "whitespace"."""
_MIN_CHARACTERS_TO_SCAN = 4000


@saved_part("codec", "tokenizer kind from_table vocabulary", kind="fitted_kind")
class Codec:
    """How a model encodes X: the type of input, the tokenizer, and each token's symbol."""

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
        """The token for each symbol."""
        return [END_MARKER, UNKNOWN_MARKER, *self.vocabulary.numbers]

    @cached_property
    def symbol_of(self) -> dict[Any, int]:
        """The inverse of `symbols`, without tokens that the tokenizer would change or drop."""
        numbered = enumerate(self.symbols)
        if self.kind is not Kind.IDS and not self.tokenizer.is_verbatim:
            keys = self.tokenizer.keys
            return {t: symbol for symbol, t in numbered if t in MARKERS or keys([t]) == [t]}
        return {token: symbol for symbol, token in numbered}

    @cached_property
    def alphabetical(self) -> tuple[list[str], Ints]:
        """The tokens in sorted order, and their symbols."""
        tokens = sorted(self.vocabulary.numbers)
        return tokens, FIRST_TOKEN + self.vocabulary.look_up(tokens)

    def read(self, estimator: object, X: Any) -> Sequences:
        other_kind = None if self.fitted_kind else Kind.TOKENS
        return read_text(estimator, rows_for(X, self), self.kind, other_kind)

    def tokenize(self, sequences: Sequences) -> Tokens:
        """Tokenise the sequences, dropping literal start and end markers at a row's edges."""
        tokens = self.tokenizer(sequences)
        types, rows = tokens.types, tokens.index
        if START_MARKER in types:
            rows = rows.where((rows.values != types.index(START_MARKER)) | (rows.positions() != 0))
        if END_MARKER in types:
            last = (rows.lengths - 1)[rows.row_of_values()]
            rows = rows.where((rows.values != types.index(END_MARKER)) | (rows.positions() != last))
        return Tokens(types, rows)

    def encode(self, tokens: Tokens) -> Ragged:
        """Out-of-vocabulary tokens, and markers inside a row, become UNKNOWN."""
        return to_text(self.vocabulary.encode(tokens))

    def text(self, sequences: Sequences) -> Ragged:
        """``encode(tokenize(sequences))``. Long documents that need only splitting are scanned."""
        is_plain = self.tokenizer.is_verbatim and self.tokenizer.analyzer == _KENLM
        if is_plain and sequences.kind is Kind.DOCUMENTS:
            joined = "".join(sequences.rows)
            if len(joined) >= _MIN_CHARACTERS_TO_SCAN and "s>" not in joined:  # no <s> or </s>
                return to_text(self._words.scan(sequences.rows))
        return self.encode(self.tokenize(sequences))

    @cached_property
    def _words(self) -> WordIndex:
        return WordIndex(self.vocabulary.numbers)

    def with_vocabulary(
        self, counts: dict[Any, int], parameters: TextParameters, also: Iterable[Any] = ()
    ) -> Self:
        """Add the counted tokens that `parameters` admit. Those in `also` go before all others."""
        counts = without_markers(counts)
        tokens = grow_vocabulary(self.vocabulary, counts, parameters, self.tokenizer.key).numbers
        if not (tokens := dict.fromkeys(also, 0) | without_markers(tokens)):
            raise ValueError(
                "The vocabulary is empty: X contains only <s>, </s> and <unk>, or no token occurs "
                "at least min_count times."
            )
        return replace(self, vocabulary=Vocabulary(tokens))

    def decode(self, rows: Ragged, prompt: Any = None) -> list[Any]:
        """Convert boundary-free rows of symbols to the input type, each after the prompt."""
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


def rows_for(X: Any, *codecs: Codec) -> Any:
    """Strip the line endings if X is an open file, unless a codec has "\\n" in its vocabulary."""
    is_expected = any("\n" in codec.vocabulary.numbers for codec in codecs)
    return X if is_expected else without_line_ends(X)


def tokenizer_of(
    model: TextParameters, version: int = VERSION, normalises: bool = True
) -> Tokenizer:
    """A language model's tokenizer. Only analyzer="word" normalises tokens; KenLM never does."""
    if model.analyzer == "word":
        return Tokenizer.from_parameters(model, version, normalises)
    # It uses no word rules, so a fixed version lets the models of any releases be mixed.
    tokenizer = Tokenizer.from_parameters(model, min(WORD_RULES), normalises=False)
    return replace(tokenizer, analyzer=_KENLM) if model.analyzer == "whitespace" else tokenizer


def settings_of(tokenizer: Tokenizer) -> dict[str, Any]:
    """The tokenizer's fields, with the analyzer as the user names it."""
    return vars(tokenizer) | ({"analyzer": "whitespace"} if tokenizer.analyzer == _KENLM else {})


def without_markers(counts: dict[Any, int]) -> dict[Any, int]:
    return {token: count for token, count in counts.items() if token not in MARKERS}
