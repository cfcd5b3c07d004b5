"""Frozen vectors that are looked up by word: pretrained ones, and the user's lexicon."""

import os
from collections.abc import Mapping
from typing import ClassVar, Self

import numpy as np

from skrnn._features.base import Featurizer, Lookup
from skrnn._input.sequences import Kind
from skrnn._nn.inputs import Input
from skrnn._nn.layer import Layer, chain
from skrnn._nn.linear import Linear, zeros
from skrnn._nn.pooling import MeanPool
from skrnn._persistence.format2 import saved_part
from skrnn.io.vectors import read_word_vectors
from skrnn.text.tokens import Tokens
from skrnn.text.vectors import WordVectors


@saved_part("pretrained", "vectors")
class Pretrained(Featurizer[Tokens]):
    vectors: WordVectors
    name: ClassVar[str] = "pretrained"

    @classmethod
    def of(cls, embeddings: str | os.PathLike | WordVectors | None, kind: Kind) -> list[Self]:
        """What an estimator's `embeddings` parameter stands for: one featurizer, or none."""
        if embeddings is None:
            return []
        _require_words("embeddings", kind)
        if not isinstance(embeddings, WordVectors):
            embeddings = read_word_vectors(embeddings)
        return [cls(embeddings)]

    def transform(self, column: Tokens) -> dict[str, Lookup]:
        return {self.name: Lookup(self.vectors._standardised(column.types), column.index.values)}

    def layer(self) -> Layer:
        return Input(self.name, self.vectors.vectors.shape[1])


@saved_part("user_lexicon", "vectors")
class UserLexicon(Pretrained):
    """A vector of two numbers: how positive the word is, and how negative."""

    name, under_dropout = "user_lexicon", False

    @classmethod
    def from_scores(cls, lexicon: Mapping[str, float], kind: Kind) -> Self:
        _require_words("lexicon", kind)
        scores = np.array(list(lexicon.values()), float)
        return cls(WordVectors(lexicon, np.maximum(np.column_stack([scores, -scores]), 0)))

    def direct_paths(self, n_outputs: int) -> list[Layer]:
        return [chain(self.layer(), MeanPool(power=0.5), Linear("lexicon.vote", n_outputs, zeros))]


def _require_words(parameter: str, kind: Kind) -> None:
    if kind not in (Kind.DOCUMENTS, Kind.TOKENS):
        raise ValueError(
            f"The entries of {parameter} are looked up by word, but X holds {kind.value}. Pass the "
            f"texts or their tokens as strings, or leave {parameter}=None."
        )
