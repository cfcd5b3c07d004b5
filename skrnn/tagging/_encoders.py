"""The tagger's encoders, under which a token reads the sum of its features' embeddings."""

import unicodedata
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Floats, Ints
from skrnn._core.hashing import Hashes, combine, float_bits, hash_rows
from skrnn._core.ragged import Ragged
from skrnn._input.sequences import Sequences
from skrnn._training.encoders import Encoder, TextEncoder, bags_of, pretrained_steps
from skrnn._training.steps import Lookup, Steps
from skrnn.text.features import OF_SHAPE, given_features, spelling_features
from skrnn.text.parameters import TextParameters
from skrnn.text.tokens import Tokens, intern
from skrnn.text.vocabulary import UNKNOWN, Vocabulary

MAX_SPELLING_FEATURES = 1 << 18


@dataclass(frozen=True)
class SpellingEncoder(TextEncoder, saved_as="spelling"):
    """A word's features are its spelling and, if it is in the `vocabulary`, the word itself."""

    features: Vocabulary = field(default_factory=Vocabulary)

    def prepare(self, sequences: Sequences) -> Tokens:
        tokens = self.tokenizer.verbatim(sequences)
        return tokens.mapped(lambda token: unicodedata.normalize("NFC", token))

    def grown(self, inputs: Tokens, parameters: TextParameters) -> Self:
        vocabulary = parameters._grow_vocabulary(self.vocabulary, self.tokenizer.normalised(inputs))
        new_words = list(vocabulary.numbers)[len(self.vocabulary) :]
        features = Vocabulary([*self.features.numbers, *(f"word={word}" for word in new_words)])
        seen = np.unique(inputs.index.values).tolist()
        spellings = intern(spelling_features(inputs.types[i]) for i in seen)
        features = features.grown(spellings, 1, len(vocabulary) + MAX_SPELLING_FEATURES)
        return replace(self, vocabulary=vocabulary, features=features)

    def encode(self, inputs: Tokens) -> Steps:
        fold = str.lower if self.tokenizer.lowercase else str
        names = intern([f"word={fold(word)}", *spelling_features(word)] for word in inputs.types)
        rows = self.features.encode(names)
        bags = bags_of(rows.where(rows.values != UNKNOWN), len(self.features))
        given = pretrained_steps(self.pretrained, inputs)
        shapes = self.features.look_up([name for name in names.types if name.startswith(OF_SHAPE)])
        words = Lookup(bags, inputs.index.values)
        return Steps(inputs.index.offsets, words, given, shape_rows=shapes)

    def rows_of_words(self) -> dict[str, int]:
        return {word: self.features.numbers[f"word={word}"] for word in self.vocabulary.numbers}

    @property
    def n_embedded(self) -> int:
        return len(self.features)


@dataclass(frozen=True)
class _Featured:
    """Sentences of tokens, each of which is a row of `names`, with a value for each name."""

    names: Tokens
    values: Floats
    sentences: Ragged

    def __getitem__(self, rows: Ints) -> Self:
        return replace(self, sentences=self.sentences[rows])


@dataclass(frozen=True)
class FeatureEncoder(Encoder, saved_as="features"):
    """The user's own features. Each is scaled into [-1, 1] by the data in which it first occurs."""

    features: Vocabulary = field(default_factory=Vocabulary)
    scales: Floats = field(default_factory=lambda: np.zeros(0))

    def prepare(self, sequences: Sequences) -> _Featured:
        values: list[float] = []

        def names_of(i: int, j: int, token: object) -> list[str]:
            try:
                pairs = list(given_features(token))
            except ValueError as error:
                raise ValueError(f"In X[{i}][{j}], {error}") from None
            values.extend(value for _, value in pairs)
            return [name for name, _ in pairs]

        rows = sequences.rows
        names = intern(
            names_of(i, j, token) for i, row in enumerate(rows) for j, token in enumerate(row)
        )
        sentences = Ragged.from_lengths(np.arange(len(names)), list(map(len, rows)))
        return _Featured(names, np.array(values), sentences)

    def hashes(self, inputs: _Featured) -> Hashes:
        names = inputs.names.hashes()
        of_tokens = names.with_values(combine(names.values, float_bits(inputs.values))).sums()
        return hash_rows(inputs.sentences.with_values(of_tokens[inputs.sentences.values]))

    def grown(self, inputs: _Featured, parameters: TextParameters) -> Self:
        used = inputs.names[inputs.sentences.values]
        features = self.features.grown(used, parameters.min_count, parameters.max_vocab)
        largest = abs(self._table(inputs, features)).max(axis=0).toarray().ravel()
        scales = np.concatenate([self.scales, np.maximum(largest[len(self.scales) :], 1)])
        return replace(self, features=features, scales=scales)

    def encode(self, inputs: _Featured) -> Steps:
        table = self._table(inputs, self.features)
        table.data /= self.scales[table.indices]
        bags = Lookup(table.astype(self.dtype), inputs.sentences.values)
        return Steps(inputs.sentences.offsets, bags)

    @staticmethod
    def _table(inputs: _Featured, features: Vocabulary) -> csr_array:
        rows = features.encode(inputs.names)
        known = rows.values != UNKNOWN
        table = bags_of(rows.where(known), len(features), inputs.values[known])
        table.sum_duplicates()  # which also sorts, so that a dict's order cannot change a sum
        return table

    @property
    def n_embedded(self) -> int:
        return len(self.features)
