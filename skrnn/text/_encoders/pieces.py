"""Cut a text into an encoder's subword pieces, and align them with our tokens.

    tokens    is     n't       unwatchable                   !
    pieces    isn    '  t      un  ##watch  ##able           !

A token has the pieces that overlap it: "isn" belongs to both "is" and "n't". Saved models depend on
these rules, so those of a released `VERSION` never change.
"""

import functools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Floats, Ints, ranges
from skrnn.text._encoders.files import imported
from skrnn.text._encoders.texts import Text, are_joined

VERSION = 2
_MAX_TOKENS_IN_WORD = 32
Spell = Callable[[str], str]

_WORD_END = re.compile(r"(?<=\S)(?=\s* )")
"""White space goes with the next word, since a piece such as RoBERTa's <mask> takes it all in."""


class Pieces(NamedTuple):
    """Token i is the pieces ``ids[starts[i]:stops[i]]``. Two tokens may share one."""

    ids: Ints
    starts: Ints
    stops: Ints
    opening: list[int]
    """The pieces before `ids`, which open every window: the special ones, and any prefix's."""

    def token_means(self, vectors: Floats) -> Floats:
        """(pieces, width) -> (tokens, width). A token that the encoder leaves out gets zeros."""
        counts = self.stops - self.starts
        weights = np.repeat(1 / np.maximum(counts, 1), counts).astype(vectors.dtype)
        return ranges(self.starts, counts).to_csr(len(vectors), weights) @ vectors


class PieceTokenizer:
    """A subword tokenizer, built from a tokenizer.json that neither pads nor truncates."""

    def __init__(self, definition: str) -> None:
        tokenizers = imported("tokenizers")
        try:
            tokenizer = tokenizers.Tokenizer.from_str(definition)
            self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        except Exception as error:  # tokenizers raises a bare Exception
            raise ValueError(f"tokenizer.json cannot be read as a tokenizer: {error}") from error
        if hasattr(model := tokenizer.model, "_resize_cache"):
            model._resize_cache(0)  # which would keep the words that it has read
        self._continuing = getattr(model, "continuing_subword_prefix", None) or ""
        self._ending = getattr(model, "end_of_word_suffix", None) or ""
        is_byte_level = "Ġ" in "".join(map(self._tokenizer.id_to_token, self.ids("a a")))
        self._no_spaces = str.maketrans("", "", "Ġ " if is_byte_level else "▁ ")
        # The special pieces around a text, such as [CLS] and [SEP].
        plain, framed = self.ids("a"), self._tokenizer.encode("a").ids
        first = next(i for i in range(len(framed) + 1) if framed[i : i + len(plain)] == plain)
        self.opening, self.closing = framed[:first], framed[first + len(plain) :]

    def __call__(self, texts: Sequence[Text], prefix: str, version: int) -> list[Pieces]:
        """Words are cached for this call only, so that none stays in memory."""
        ids = functools.cache(self.ids)
        if version == 1:
            return [self._by_counts(text.tokens, ids) for text in texts]
        spell = functools.cache(lambda text: "".join(map(self._spelling, ids(text))))
        return [self._by_offsets(text, prefix, spell) for text in texts]

    def ids(self, text: str) -> list[int]:
        valid = text.encode(errors="replace").decode()  # Rust's strings hold no lone surrogate
        return self._tokenizer.encode(valid, add_special_tokens=False).ids

    def _spelling(self, piece: int) -> str:
        name = self._tokenizer.id_to_token(piece)
        unmarked = name.removeprefix(self._continuing).removesuffix(self._ending) or name
        return unmarked.translate(self._no_spaces)

    def _by_offsets(self, text: Text, prefix: str, spell: Spell) -> Pieces:
        string, bounds = prefix + text.string, np.frombuffer(text.bounds, np.int64).reshape(-1, 2)
        ids = self.ids(string)
        lengths = np.array([len(self._spelling(piece)) for piece in ids], np.int64)
        starts, stops = overlapping(string, len(prefix) + bounds, lengths, spell)
        n = min(len(self.ids(prefix)), starts.min())
        return Pieces(np.array(ids[n:], np.int64), starts - n, stops - n, self.opening + ids[:n])

    def _by_counts(self, tokens: Sequence[str], ids_of: Callable[[str], list[int]]) -> Pieces:
        """Version 1: a token ends at the piece that its word would end at if it stopped there."""
        words: list[list[str]] = []
        for token in tokens:
            has_room = words and len(words[-1]) < _MAX_TOKENS_IN_WORD
            if not (has_room and are_joined(words[-1][-1], token)):
                words.append([])
            words[-1].append(token)
        ids: list[int] = []
        bounds = []
        for position, word in enumerate(words):
            text, stop = " " if position else "", 0
            whole = ids_of(text + "".join(word))
            for token in word:
                text += token
                start, stop = stop, min(max(len(ids_of(text)), stop), len(whole))
                if start == stop > 0:  # the last piece runs on into this token
                    start -= 1
                bounds.append((len(ids) + start, len(ids) + stop))
            ids += whole
        starts, stops = np.array(bounds, np.int64).T
        return Pieces(np.array(ids, np.int64), starts, stops, self.opening)


def overlapping(text: str, bounds: Ints, lengths: Ints, spell: Spell) -> tuple[Ints, Ints]:
    """The range of pieces at each of the `bounds`. `tokenizers` 1.0 and later gives no offsets.

    The pieces of a text, end to end and without spaces or markers such as "##", are its *spelling*:
    the text as the encoder normalises it. `lengths` are those of the pieces in it. An offset in the
    text falls where the spelling of the text before it stops agreeing with that of the whole. That
    holds for any model and normaliser, and for an unknown piece that stands for several tokens.

        text        U.S. Café      cut after "U."
        pieces      u  .  s  .  caf  ##e
        spelling    u.s.cafe       of "U.": u.
    """
    cuts, n_before = np.unique(bounds).tolist(), 0
    lows, highs = np.full(len(text) + 1, lengths.sum()), np.zeros(len(text) + 1, np.int64)
    for first, end in pairwise([0, *(m.start() for m in _WORD_END.finditer(text)), len(text)]):
        inside = cuts[bisect_right(cuts, first) : bisect_left(cuts, end)]
        parts, word = list(pairwise([first, *inside, end])), spell(text[first:end])
        spans = _spans([text[start:stop] for start, stop in parts], word, spell)
        for (start, stop), (low, high) in zip(parts, spans, strict=True):
            lows[start], highs[stop] = n_before + low, n_before + high
        n_before += len(word)
    firsts = (ends := lengths.cumsum()).searchsorted(lows[bounds[:, 0]], "right")
    return firsts, np.maximum((ends - lengths).searchsorted(highs[bounds[:, 1]]), firsts)


def _spans(parts: list[str], whole: str, spell: Spell) -> Iterator[tuple[int, int]]:
    """Where each part of a word starts and stops in the `whole` word's spelling.

    A sentence without spaces is one word. So that the time stays linear, `recent` holds only the
    text since the last cut that leaves the spelling as it is, less what adds nothing to it.
    """
    recent, spelled, at, agreed = "", "", 0, 0
    for part in parts:
        alone, together = spell(part), spell(recent + part)
        added = together[len(spelled) :]
        # The piece before has swallowed the start of this part.
        low = agreed - (agreed == at + len(spelled) and added != alone and alone.endswith(added))
        if alone and together == spelled + alone and whole.startswith(together, at):
            recent, spelled, at = part, alone, at + len(spelled)
        elif together != spelled or not (alone or recent.endswith(part)):
            recent, spelled = recent + part, together
        agreed = at + len(spelled)
        while agreed > at and not whole.startswith(spelled[: agreed - at], at):
            agreed -= 1
        yield low, agreed + (agreed < at + len(spelled))
