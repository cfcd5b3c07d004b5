"""The user's own features for each token, as a bag."""

from dataclasses import field, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Floats
from skrnn._core.rules import Jobs
from skrnn._features.base import Featurizer, Lookup
from skrnn._features.text.rare_tokens import Occurrences, count_with_rare, private_tokens
from skrnn._features.text.spelling import in_sentences
from skrnn._nn.inputs import EmbedBags
from skrnn._nn.layer import Layer, chain
from skrnn._nn.linear import Dropout
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows, TokenFeatures
from skrnn.text.parameters import TextParameters
from skrnn.text.vocabulary import Vocabulary


@saved_part("feature_dicts", "embedding_size is_beside_words features scales rare")
class FeatureDicts(Featurizer):
    """Each feature is scaled into [-1, 1] by the first rows in which it occurs."""

    embedding_size: int
    is_beside_words: bool
    features: Vocabulary = field(default_factory=Vocabulary)
    scales: Floats = field(default_factory=lambda: np.zeros(0))
    rare: Occurrences = None

    def fit(self, rows: Rows, parameters: TextParameters, update_weight: float) -> Self:
        given, min_count = rows.token_features, parameters.min_count
        names = in_sentences(given.names, given.sentences)
        private = private_tokens(names, rows, self.rare)
        counts, rare = count_with_rare(names, rows, self.rare, self.features, min_count, private)
        features = self.features.with_new_tokens(counts, min_count, parameters.max_vocab, private)
        if not len(features):
            return replace(self, rare=rare)
        largest = abs(_table(given, features)).max(axis=0).toarray().ravel()
        scales, n_old = np.maximum(largest, 1), len(self.scales)
        scales[:n_old] = np.maximum(self.scales, scales[:n_old]) if update_weight else self.scales
        return replace(self, features=features, scales=scales, rare=rare)

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        given = rows.token_features
        table = _table(given, self.features)
        table.data /= self.scales[table.indices]
        return {"feature_dicts": Lookup(table.astype(np.float32), given.sentences.values)}

    def layer(self) -> Layer:
        """A word's spelling features are many and redundant. The user's features are often few, and
        the absence of one is as informative as its presence, so beside words fewer are dropped."""
        embed = EmbedBags("feature_dicts", len(self.features), self.embedding_size)
        if self.is_beside_words:
            embed = replace(embed, weight="feature_embedding", dropout_scale=1 / 3)
        return chain(embed, Dropout())


def _table(given: TokenFeatures, features: Vocabulary) -> csr_array:
    table = features.bags(given.names, given.values)
    table.sum_duplicates()  # which also sorts, so that a dict's order cannot change a sum
    return table
