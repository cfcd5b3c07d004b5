"""A word as a bag of features: its shape, prefixes and suffixes, and itself if it is known."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._core.rules import Jobs
from skrnn._core.search import ABSENT
from skrnn._features.base import Lookup
from skrnn._features.text.words import Words
from skrnn._nn.inputs import EmbedBags
from skrnn._nn.layer import Layer, chain
from skrnn._nn.linear import Dropout
from skrnn._nn.types import Training
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn.text.parameters import TextParameters
from skrnn.text.tokens import Tokens, intern
from skrnn.text.vocabulary import Vocabulary

MAX_FEATURES = 1 << 18
_SHAPE_ONLY_RATE = 0.25
"""The fraction of words that keep only their shape in training, as a multiple of `word_dropout`."""

_BEFORE_TWO_MORE = re.compile(r"(.)\1*(?=\1\1)", re.DOTALL)
_DIGIT = re.compile(r"\d")


@saved_part("spelling", "tokenizer embedding_size vocabulary rare features shapes version")
class Spelling(Words):
    """Every token is kept, in its own case. `features` numbers the rows of the embedding."""

    features: Vocabulary = field(default_factory=Vocabulary)
    shapes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The features that describe a shape. A private one has no name to tell by."""
    version: int = 1
    """The version of `spelling_features`. A saved model keeps the one that it was fitted with."""

    def fit(self, rows: Rows, parameters: TextParameters, update_weight: float) -> Self:
        tokens, keys = rows.tokens, self.tokenizer.normalised(rows.tokens)
        fitted = super().fit(replace(rows, tokens=keys), parameters, update_weight)
        vocabulary, words = fitted.vocabulary, [*fitted.vocabulary.numbers, *keys.counts()]
        numbers = zip(words, vocabulary.look_up(words).tolist(), strict=True)
        # As counts, these keep the words in the vocabulary's order.
        ranks = {f"word={word}": len(vocabulary) - i for word, i in numbers if i != ABSENT}
        hidden = {f"word={word}" for word in words if word not in vocabulary.numbers}
        features = self.features.with_new_tokens(ranks, private=hidden)

        names = intern(map(spelling_features, tokens.types))
        counts = names[np.unique(tokens.index.values)].counts()
        private = rows.private(in_sentences(names, tokens.index))
        features = features.with_new_tokens(counts, 0, len(vocabulary) + MAX_FEATURES, private)
        shapes = features.look_up([n for n in counts if n.startswith(("shape=", "initial="))])
        shapes = np.union1d(self.shapes, shapes[shapes != ABSENT])
        return replace(fitted, features=features, shapes=shapes)

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        key, tokens = self.tokenizer.key, rows.tokens
        names = intern([f"word={key(word)}", *spelling_features(word)] for word in tokens.types)
        return {"spelling": Lookup(self.features.bags(names), tokens.index.values)}

    def layer(self) -> Layer:
        size = len(self.features), self.embedding_size
        return chain(SpellingEmbed("spelling", *size, shapes=self.shapes), Dropout())

    def embedding_rows(self) -> dict[str, int]:
        return {word: self.features.numbers[f"word={word}"] for word in self.vocabulary.numbers}


@dataclass(frozen=True, kw_only=True)
class SpellingEmbed(EmbedBags):
    """Some affix nearly always survives word dropout, and identifies a known word. So some words
    lose all but their shape, and must be tagged from their context, as a new name must."""

    shapes: Ints

    def word_dropout_mask(self, bags: csr_array, training: Training) -> Floats:
        mask = super().word_dropout_mask(bags, training)
        chosen = training.rng.random(bags.shape[0]) < _SHAPE_ONLY_RATE * training.word_dropout
        mask[np.repeat(chosen, np.diff(bags.indptr)) & ~np.isin(bags.indices, self.shapes)] = 0
        return mask


def in_sentences(names: Tokens, sentences: Ragged) -> Tokens:
    """All the feature names of each sentence, whose tokens are rows of `names`."""
    by_token = names.index[sentences.values]
    return Tokens(names.types, Ragged(by_token.values, by_token.offsets[sentences.offsets]))


def shape(word: str) -> str:
    """The classes of a word's characters, at most two in a row: "McGee-2" is "XxXxx-9"."""
    return _BEFORE_TWO_MORE.sub("", "".join(map(_character_class, word)))


@cache
def _character_class(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Lo", "Lm"):
        # A script without case: its name, such as HIRAGANA or KATAKANA, says what case would.
        return unicodedata.name(character, "o")[0].lower()
    by_case = {"Lu": "X", "Lt": "X", "Ll": "x"}
    return by_case.get(category) or {"N": "9", "M": ""}.get(category[0], character)


def digits_to_zero(word: str) -> str:
    return word if word.isalpha() else _DIGIT.sub("0", word)


def spelling_features(word: str) -> list[str]:
    """What can be known of a word that training never saw: its shape, prefixes and suffixes.

    Saved models hold these names, so they are part of the format.
    """
    plain, classes = digits_to_zero(word.lower()), shape(word)
    prefixes = ["prefix=" + plain[:n] for n in (1, 2, 3)[: len(plain)]]
    suffixes = ["suffix=" + plain[-n:] for n in (1, 2, 3, 4)[: len(plain)]]
    return ["shape=" + classes, "initial=" + classes[:1], *prefixes, *suffixes]
