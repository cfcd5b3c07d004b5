"""Align an encoder's subword pieces with our tokens.

The encoder was trained on running text, so the tokens are first joined up as they are usually
written: "is", "n't" and "!" are read as "isn't!". Each such word is cut into pieces. A token ends
at the piece that the word would end at if it stopped there. That needs no character offsets, which
`tokenizers` gives only before version 1.

    tokens    is     n't       unwatchable                   !
    pieces    isn    '  t      un  ##watch  ##able           !

Saved models depend on these rules, so those of a released `VERSION` never change.
"""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Floats, Ints, ranges
from skrnn.text._encoders.extra import imported
from skrnn.text.words import WORD_RULES

VERSION = 1
_CLOSING = re.compile(r"n't|'(?:s|m|d|re|ve|ll)|[.,;:!?%)\]}]|\.{2,}", re.IGNORECASE)
_OPENING = frozenset("([{$£€")
_UNSPACED = re.compile(f"[{WORD_RULES[2].unspaced}\u3001-\u3011\uff01-\uff1f]")
_MAX_TOKENS_IN_WORD = 32
_WORD_CACHE_SIZE = 1 << 16


class Pieces(NamedTuple):
    """Token i is the pieces ``ids[starts[i]:stops[i]]``. Two tokens may share one."""

    ids: Ints
    starts: Ints
    stops: Ints

    def token_means(self, vectors: Floats) -> Floats:
        """(pieces, width) -> (tokens, width). A token that the encoder leaves out gets zeros."""
        counts = self.stops - self.starts
        weights = np.repeat(1 / np.maximum(counts, 1), counts).astype(vectors.dtype)
        rows, shape = ranges(self.starts, counts), (len(counts), len(vectors))
        return csr_array((weights, rows.values, rows.offsets), shape) @ vectors


class PieceTokenizer:
    """A subword tokenizer, built from a tokenizer.json that neither pads nor truncates."""

    def __init__(self, definition: str) -> None:
        tokenizers = imported("tokenizers")
        try:
            tokenizer = tokenizers.Tokenizer.from_str(definition)
            self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        except Exception as error:  # tokenizers raises a bare Exception
            raise ValueError(f"tokenizer.json cannot be read as a tokenizer: {error}") from error
        self._ids = functools.lru_cache(_WORD_CACHE_SIZE)(self._encode)
        # The special pieces around a text, such as [CLS] and [SEP].
        plain, framed = self._ids("a"), self._tokenizer.encode("a").ids
        first = next(i for i in range(len(framed) + 1) if framed[i : i + len(plain)] == plain)
        self.prefix, self.suffix = framed[:first], framed[first + len(plain) :]

    def __call__(self, tokens: Sequence[str]) -> Pieces:
        ids: list[int] = []
        bounds = []
        for position, word in enumerate(_written_words(tokens)):
            text, stop = " " if position else "", 0
            whole = self._ids(text + "".join(word))
            for token in word:
                text += token
                start, stop = stop, min(max(len(self._ids(text)), stop), len(whole))
                if start == stop > 0:  # the last piece runs on into this token
                    start -= 1
                bounds.append((len(ids) + start, len(ids) + stop))
            ids += whole
        return Pieces(np.array(ids, np.int64), *np.array(bounds, np.int64).reshape(-1, 2).T)

    def _encode(self, text: str) -> list[int]:
        valid = text.encode(errors="replace").decode()  # Rust's strings hold no lone surrogate
        return self._tokenizer.encode(valid, add_special_tokens=False).ids


def _written_words(tokens: Sequence[str]) -> Iterator[list[str]]:
    """The runs of tokens that are written with no space between them."""
    word: list[str] = []
    for token in tokens:
        if word and (len(word) == _MAX_TOKENS_IN_WORD or not _are_joined(word[-1], token)):
            yield word
            word = []
        word.append(token)
    if word:
        yield word


def _are_joined(left: str, right: str) -> bool:
    are_unspaced = _UNSPACED.match(left) and _UNSPACED.match(right)
    return bool(left in _OPENING or _CLOSING.fullmatch(right) or are_unspaced)
