"""Autocompletion: the most likely next token, or the rest of an unfinished word."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from heapq import nlargest
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._input.sequences import Kind, Sequences
from skrnn.language._codec import Codec
from skrnn.language._model import SymbolModel
from skrnn.language._symbols import FIRST_TOKEN, UNKNOWN, without_ends
from skrnn.language.state import State
from skrnn.text.tokens import Tokenizer

_MAX_SUFFIX_LENGTH = 40
_MIN_BEAMS, _BEAMS_PER_RESULT = 64, 4


class _SplitPrefix(NamedTuple):
    finished: list[str]
    stem: str
    """The vocabulary key of the unfinished last token, or an empty string."""


def completions(model: SymbolModel, prefixes: Sequences, k: int) -> list[list[Any]]:
    """Up to k completions of each prefix, best first, each starting with the prefix."""
    if prefixes.kind is not Kind.DOCUMENTS:
        return list(_by_next_token(model, prefixes, k))
    if model.codec.tokenizer.analyzer == "char":
        states, search = _start(model, prefixes), _WordSearch(model, k)
        return [search.completions(prefix, states[i]) for i, prefix in enumerate(prefixes.rows)]
    return list(_by_words(model, prefixes.rows, k))


def _by_next_token(model: SymbolModel, prefixes: Sequences, k: int) -> Iterator[list[Any]]:
    """Add one token, since every token in a list is complete."""
    log_probs = model.next_log_probs(_start(model, prefixes))[:, FIRST_TOKEN:]
    for prefix, row in zip(prefixes.rows, log_probs, strict=True):
        yield model.codec.decode(Ragged.one_per_row(FIRST_TOKEN + _top_k(row, k)), prefix)


def _by_words(model: SymbolModel, prefixes: list[str], k: int) -> Iterator[list[str]]:
    """Rank the vocabulary tokens that start with the prefix's unfinished last word."""
    codec, (tokens, symbols) = model.codec, model.codec.alphabetical
    contexts, stems = zip(*(_split_prefix(codec, each) for each in prefixes), strict=True)
    log_probs = model.next_log_probs(_start(model, Sequences(Kind.TOKENS, list(contexts))))
    for prefix, stem, row in zip(prefixes, stems, log_probs, strict=True):
        matches = _beginning_with(stem, tokens)
        rests = [tokens[matches.start + i][len(stem) :] for i in _top_k(row[symbols[matches]], k)]
        if not stem and codec.tokenizer.analyzer == "word" and _closes_a_phrase(prefix):
            rests = [" " + rest if _is_in_word(rest[0]) else rest for rest in rests]
        yield [prefix + rest for rest in rests]


def _beginning_with(stem: str, tokens: list[str]) -> slice:
    first = bisect_left(tokens, stem)
    return slice(first, bisect_right(tokens, stem, first, key=itemgetter(slice(len(stem)))))


def _split_prefix(codec: Codec, prefix: str) -> _SplitPrefix:
    """Split a prefix into its finished tokens and an unfinished stem.

    Appending a letter and tokenising again shows which tokens are finished. The chosen endings also
    expose the clitics in "don'" and "it'", and in "didn", which is not the start of any token.
    """
    tokenizer, (tokens, _) = codec.tokenizer, codec.alphabetical
    splits = [split for ending in "ts" if (split := _split_with(ending, tokenizer, prefix))]
    no_stem = _SplitPrefix(list(tokenizer.split(prefix)), "")
    split = max(splits, key=lambda split: len(split.stem), default=no_stem)
    matches = _beginning_with(split.stem, tokens)
    if matches.start == matches.stop and (negated := _split_with("'t", tokenizer, prefix)):
        verb = "".join(map(tokenizer.key, negated.finished[-1:]))
        if negated.stem and verb in codec.vocabulary.numbers:
            return negated
    return split


def _split_with(ending: str, tokenizer: Tokenizer, prefix: str) -> _SplitPrefix | None:
    tokens = list(tokenizer.split(prefix + ending))
    key = tokenizer.key(tokens[-1]) if tokens else ""
    return _SplitPrefix(tokens[:-1], key.removesuffix(ending)) if key.endswith(ending) else None


class _WordSearch:
    """A beam search over characters. A word scores P(its letters, then any non-letter)."""

    def __init__(self, model: SymbolModel, k: int) -> None:
        self.model, self.k, self.characters = model, k, model.codec.symbols
        self.is_letter = np.array([_is_in_word(each) for each in self.characters])
        self.is_space = np.array([each == " " for each in self.characters])
        self.ends_word = ~self.is_letter & (np.arange(len(self.characters)) != UNKNOWN)

    def completions(self, prefix: str, state: State) -> list[str]:
        """The prefix, continued to the end of each of the k most likely words."""
        allowed = self.is_letter | (self.is_space & _ends_in_spaced_punctuation(prefix))
        beams, scores = [""], np.zeros(1)
        words: dict[str, float] = {}
        for _ in range(_MAX_SUFFIX_LENGTH + 1):
            log_probs = scores[:, None] + self.model.next_log_probs(state)
            ended = np.logaddexp.reduce(log_probs[:, self.ends_word], axis=1)
            for rest, log_prob in zip(beams, ended.tolist(), strict=True):
                if log_prob > -np.inf and _is_in_word((rest or prefix)[-1:]):
                    words[rest] = log_prob
            # A beam only loses probability, so one below the kth best word can be pruned.
            kth_best = nlargest(self.k, [*words.values(), *[-np.inf] * self.k])[-1]
            log_probs[~allowed | (log_probs <= kth_best)] = -np.inf
            best = _top_k(log_probs.ravel(), max(_MIN_BEAMS, _BEAMS_PER_RESULT * self.k))
            if not len(best):
                break
            rows, symbols = np.divmod(best, len(self.characters))
            beams = [beams[row] + self.characters[s] for row, s in zip(rows, symbols, strict=True)]
            scores, state = log_probs[rows, symbols], self.model.advance(state[rows], symbols)
            allowed = self.is_letter
        return [prefix + rest for rest in nlargest(self.k, words, key=words.__getitem__)]


def _is_in_word(character: str) -> bool:
    """Whether the string is one letter, mark, digit or apostrophe."""
    return len(character) == 1 and (
        unicodedata.category(character)[0] in "LMN" or character in "'’"
    )


def _ends_in_spaced_punctuation(text: str) -> bool:
    """Whether a space may come before the next word. None follows East Asian punctuation."""
    if not text or text[-1].isspace() or _is_in_word(text[-1]):
        return False
    return unicodedata.east_asian_width(text[-1]) not in ("W", "F")


def _closes_a_phrase(text: str) -> bool:
    """Whether a space must come before the next word: after a comma, but not a hyphen."""
    if not _ends_in_spaced_punctuation(text) or text[-1] in "/@#¿¡":
        return False
    opens_a_quotation = text[-1] == '"' and not text[-2:-1].strip()
    return unicodedata.category(text[-1]) in ("Po", "Pe", "Pf") and not opens_a_quotation


def _start(model: SymbolModel, prefixes: Sequences) -> State:
    return model.start(without_ends(model.codec.text(prefixes)))


def _top_k(log_probs: Floats, k: int) -> Ints:
    """Indices of the k highest finite log-probabilities, best first. Ties keep their order."""
    kth = np.partition(log_probs, -k)[-k] if len(log_probs) > k else -np.inf
    indices = np.flatnonzero((log_probs >= kth) & (log_probs > -np.inf))
    return indices[np.argsort(-log_probs[indices], kind="stable")[:k]]
