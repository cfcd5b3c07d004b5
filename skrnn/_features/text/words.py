"""Words, or token ids: each has its own row of the embedding."""

from dataclasses import field, replace
from typing import Any, Self

from skrnn._core.rules import Jobs
from skrnn._features.base import Featurizer, Lookup
from skrnn._features.text.rare_tokens import Occurrences, count_with_rare, private_tokens
from skrnn._nn.inputs import Embed
from skrnn._nn.layer import Layer, chain
from skrnn._nn.linear import Dropout
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn.text.parameters import TextParameters, grow_vocabulary
from skrnn.text.tokens import Tokenizer
from skrnn.text.vocabulary import Vocabulary


@saved_part("words", "tokenizer embedding_size vocabulary rare")
class Words(Featurizer):
    tokenizer: Tokenizer
    """It gives the keys of a `vocabulary` that the user lists."""
    embedding_size: int
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    rare: Occurrences = None
    reach = 0

    def fit(self, rows: Rows, parameters: TextParameters, update_weight: float) -> Self:
        known, min_count = self.vocabulary, parameters.min_count
        private = private_tokens(rows.tokens, rows, self.rare)
        counts, rare = count_with_rare(rows.tokens, rows, self.rare, known, min_count, private)
        vocabulary = grow_vocabulary(known, counts, parameters, self.tokenizer.key, private)
        return replace(self, vocabulary=vocabulary, rare=rare)

    def transform(self, rows: Rows, n_jobs: Jobs) -> dict[str, Lookup]:
        tokens = rows.tokens
        return {"words": Lookup(self.vocabulary.look_up(tokens.types), tokens.index.values)}

    def layer(self) -> Layer:
        return chain(Embed("words", len(self.vocabulary), self.embedding_size), Dropout())

    def embedding_rows(self) -> dict[Any, int]:
        return dict(self.vocabulary.numbers)
