"""The user's own features for each token, as sklearn-crfsuite takes them."""

import math
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Floats, Hashes, Ints, Ragged
from skrnn._core.hashing import combine, float_bits, hash_rows
from skrnn._features.base import Featurizer, Lookup, MainFeaturizer
from skrnn._features.extended_tokens import ExtendedTokens
from skrnn._features.rare_tokens import Occurrences, count_with_rare
from skrnn._input.featured_words import features_of
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.dropout import dropout_mask
from skrnn._nn.inputs import EmbedBags
from skrnn._nn.types import Training
from skrnn._persistence.parts import saved_part
from skrnn.text.parameters import TextParameters
from skrnn.text.tokens import Tokens, hash_types, intern
from skrnn.text.vocabulary import Vocabulary

_DROPOUT_SHARE = 1 / 3
"""Of `word_dropout`, for features that stand beside words."""


@dataclass(frozen=True)
class FeatureColumn:
    """Sentences of tokens, each of which is a row of `names`, with a value for each name."""

    names: Tokens
    values: Floats
    sentences: Ragged

    @property
    def offsets(self) -> Ints:
        return self.sentences.offsets

    @property
    def row_hashes(self) -> Hashes:
        names = self.names.index.with_values(hash_types(self.names.types)[self.names.index.values])
        of_tokens = names.with_values(combine(names.values, float_bits(self.values))).sums()
        return hash_rows(self.sentences.with_values(of_tokens[self.sentences.values]))

    def __getitem__(self, rows: Ints) -> Self:
        return replace(self, sentences=self.sentences[rows])

    def names_by_sentence(self) -> Tokens:
        names = self.names.index[self.sentences.values]
        return Tokens(self.names.types, Ragged(names.values, names.offsets[self.offsets]))

    def table(self, features: Vocabulary) -> csr_array:
        table = features.bags(self.names, self.values)
        table.sum_duplicates()  # which also sorts, so that a dict's order cannot change a sum
        return table


@saved_part("feature_dicts", "embedding_size features scales rare")
class FeatureDicts(MainFeaturizer[FeatureColumn]):
    """Each feature is scaled into [-1, 1] by the first rows in which it occurs."""

    embedding_size: int
    features: Vocabulary = field(default_factory=Vocabulary)
    scales: Floats = field(default_factory=lambda: np.zeros(0))
    rare: Occurrences = None

    def column(self, sequences: Sequences) -> FeatureColumn:
        values: list[float] = []

        def names_of(i: int, j: int, token: object) -> list[str]:
            try:
                pairs = list(token_features(token))
            except ValueError as error:
                raise ValueError(f"In X[{i}][{j}], {error}") from None
            values.extend(value for _, value in pairs)
            return [name for name, _ in pairs]

        rows = sequences.rows
        names = intern(names_of(i, j, t) for i, row in enumerate(rows) for j, t in enumerate(row))
        sentences = Ragged.from_lengths(np.arange(len(names)), list(map(len, rows)))
        return FeatureColumn(names, np.array(values), sentences)

    def fit(self, column: FeatureColumn, parameters: TextParameters, share: float) -> Self:
        names = column.names_by_sentence()
        counts, rare = count_with_rare(names, self.rare, self.features, parameters.min_count)
        features = self.features.grown(counts, parameters.min_count, parameters.max_vocab)
        if not len(features):
            return replace(self, rare=rare)
        largest = abs(column.table(features)).max(axis=0).toarray().ravel()
        scales, n_old = np.maximum(largest, 1), len(self.scales)
        scales[:n_old] = np.maximum(self.scales, scales[:n_old]) if share else self.scales
        return replace(self, features=features, scales=scales, rare=rare)

    def transform(self, column: FeatureColumn) -> dict[str, Lookup]:
        table = column.table(self.features)
        table.data /= self.scales[table.indices]
        return {"feature_dicts": Lookup(table.astype(np.float32), column.sentences.values)}

    def layer(self) -> EmbedBags:
        return EmbedBags("feature_dicts", len(self.features), self.embedding_size)


@dataclass(frozen=True)
class FeaturedWords(ExtendedTokens):
    """A column of words, with the features of each."""

    dicts: FeatureColumn

    def __getitem__(self, rows: Ints) -> Self:
        words = self.inner[rows]
        return type(self)(words.types, words.index, words, self.dicts[rows])

    @cached_property
    def row_hashes(self) -> Hashes:
        return combine(self.inner.row_hashes, self.dicts.row_hashes)


@saved_part("dicts_beside_words", "dicts")
class DictsBesideWords(Featurizer[FeaturedWords]):
    """The features of tokens that also have a word. It comes after the words' featurizers."""

    dicts: FeatureDicts

    def annotated(
        self, column: Any, sequences: Sequences, main: MainFeaturizer, verbose: bool
    ) -> FeaturedWords:
        if sequences.kind is not Kind.FEATURES:
            raise ValueError(
                "The tagger was fitted on words with features, which a string does not have. Pass "
                "each sentence as a list of (word, features) pairs."
            )
        features = Sequences(Kind.FEATURES, features_of(sequences.rows))
        return FeaturedWords(column.types, column.index, column, self.dicts.column(features))

    def fit(self, column: FeaturedWords, parameters: TextParameters, share: float) -> Self:
        return replace(self, dicts=self.dicts.fit(column.dicts, parameters, share))

    def transform(self, column: FeaturedWords) -> dict[str, Lookup]:
        return self.dicts.transform(column.dicts)

    def layer(self) -> EmbedBags:
        size = len(self.dicts.features), self.dicts.embedding_size
        return SeldomDropped("feature_dicts", *size, weight="feature_embedding")


class SeldomDropped(EmbedBags):
    """A word's spelling features are many and redundant. The user's features are often few, and the
    absence of one is as informative as its presence, so they are dropped less often."""

    def word_dropout_mask(self, bags: csr_array, training: Training) -> Floats:
        rate = _DROPOUT_SHARE * training.word_dropout
        return dropout_mask((bags.nnz,), rate, training.rng, bags.dtype)


def token_features(token: Any, prefix: str = "") -> Iterator[tuple[str, float]]:
    """The names and values that python-crfsuite would read from a token.

    A number is a value, a string is a feature "key:string", and lists and dicts may be nested.
    """
    if isinstance(token, str):
        yield prefix + token, 1.0
    elif isinstance(token, Mapping):
        for key, value in token.items():
            if isinstance(value, str):
                yield f"{prefix}{key}:{value}", 1.0
            elif isinstance(value, Real | np.bool_) and math.isfinite(value):
                if value:
                    yield f"{prefix}{key}", float(value)
            else:
                yield from token_features(value, f"{prefix}{key}:")
    elif isinstance(token, list | tuple | Set) and all(isinstance(name, str) for name in token):
        yield from ((prefix + name, 1.0) for name in token)
    else:
        what = f"the feature {prefix[:-1]!r}" if prefix else "the token"
        raise ValueError(
            f"{what} is {token!r:.60}, where a string, a finite number, a list of strings or a "
            "dict of these is expected."
        )
