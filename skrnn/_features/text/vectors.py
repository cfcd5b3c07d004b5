"""Frozen vectors that are looked up by word: pretrained ones, and the user's lexicon."""

import os
from collections.abc import Mapping
from dataclasses import field
from typing import ClassVar, Self

import numpy as np

from skrnn._core.arrays import Ints, scatter
from skrnn._core.caching import cached_property
from skrnn._core.rules import Jobs
from skrnn._features.base import Featurizer, Lookup
from skrnn._input.sequences import Kind
from skrnn._nn.inputs import Input, padded
from skrnn._nn.layer import Layer, chain
from skrnn._nn.linear import Dropout, Linear, zeros
from skrnn._nn.pooling import MeanPool
from skrnn._nn.types import Weights
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn.io.vectors import read_word_vectors
from skrnn.text.phrases import Phrases, entry_keys
from skrnn.text.tokens import Tokenizer
from skrnn.text.vectors import WordVectors
from skrnn.text.words import RULES


@saved_part("pretrained", "vectors aliases")
class Pretrained(Featurizer):
    vectors: WordVectors
    aliases: dict[str, str] = field(default_factory=dict)
    """The table's words that are not spelled as a token's key is, by that key."""
    name: ClassVar[str] = "pretrained"
    reach = 0

    @classmethod
    def of(cls, embeddings: str | os.PathLike | WordVectors | None, kind: Kind) -> list[Self]:
        """What an estimator's `embeddings` parameter stands for: one featurizer, or none."""
        if embeddings is None:
            return []
        _require_words("embeddings", kind)
        if not isinstance(embeddings, WordVectors):
            embeddings = read_word_vectors(embeddings)
        normal = [(RULES.normalise(word), word) for word in embeddings if not word.isascii()][::-1]
        folded = [(key, w) for form, w in normal if (key := RULES.lower(form)) != w.lower()]
        forms = folded + normal
        return [cls(embeddings, {form: word for form, word in forms if form not in embeddings})]

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        words = [self.aliases.get(word, word) for word in rows.tokens.types]
        return {self.name: Lookup(self.vectors._standardised(words), rows.tokens.index.values)}

    def layer(self) -> Layer:
        return chain(Input(self.name, self.vectors.vectors.shape[1]), Dropout())


@saved_part("user_lexicon", "vectors")
class UserLexicon(Featurizer):
    """Two numbers for each entry: how positive it is, and how negative. A phrase's last token
    reads them, and its other tokens nothing."""

    vectors: WordVectors

    @classmethod
    def from_scores(cls, lexicon: Mapping[str, float], tokenizer: Tokenizer, kind: Kind) -> Self:
        _require_words("lexicon", kind)
        keys = entry_keys(lexicon, tokenizer)
        scores = np.array([lexicon[entry] for entry in keys.values()], float)
        return cls(WordVectors(keys, np.maximum(np.column_stack([scores, -scores]), 0)))

    @property
    def reach(self) -> int:
        """A phrase that a deletion breaks may let the next, overlapping one match."""
        return 2 * max(self.phrases.lengths, default=0)

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        tokens = rows.tokens
        phrases = self.phrases.find(tokens.mapped(str.lower))
        matched, of_phrases = np.unique(phrases.keys, return_inverse=True)
        keys = [*tokens.types, *(self.vectors.words[key] for key in matched)]
        table = padded(self.vectors._standardised(keys), len(keys) + 1)
        index = tokens.index.values.copy()
        index[phrases.tokens] = len(keys)
        index[phrases.lasts] = len(tokens.types) + of_phrases
        return {"user_lexicon": Lookup(table, index)}

    def layer(self) -> Layer:
        return Input("user_lexicon", 2)

    def skip(self, n_outputs: int) -> Layer:
        return chain(self.layer(), MeanPool(power=0.5), Linear("lexicon.vote", n_outputs, zeros))

    def with_outputs(self, indices: Ints, n_outputs: int, weights: Weights) -> tuple[Self, Weights]:
        return self, {"lexicon.vote": scatter(weights["lexicon.vote"], indices, n_outputs)}

    @cached_property
    def phrases(self) -> Phrases:
        """They match in any case, as a word's vector does."""
        return Phrases(map(str.lower, self.vectors.words))


def _require_words(parameter: str, kind: Kind) -> None:
    if kind not in (Kind.DOCUMENTS, Kind.TOKENS, Kind.RECORDS):
        raise ValueError(
            f"The entries of {parameter} are looked up by word, but X holds {kind.value}. Pass the "
            f"texts or their tokens as strings, or leave {parameter}=None."
        )
