"""Words, or token ids: each has its own row of the embedding."""

from dataclasses import field, replace
from functools import partial
from typing import Any, Self

from skrnn._core.parallel import in_parallel
from skrnn._core.rules import Jobs
from skrnn._features.base import Lookup, MainFeaturizer
from skrnn._features.rare_tokens import Occurrences, count_with_rare
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.inputs import Embed
from skrnn._persistence.parts import saved_part
from skrnn.text.parameters import TextParameters, grow_vocabulary
from skrnn.text.tokens import Tokenizer, Tokens
from skrnn.text.vocabulary import Vocabulary

_TOKENS_PER_TASK = 1 << 19


@saved_part("words", "tokenizer embedding_size vocabulary rare")
class Words(MainFeaturizer[Tokens]):
    tokenizer: Tokenizer
    embedding_size: int
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    rare: Occurrences = None

    def column(self, sequences: Sequences) -> Tokens:
        return self.tokenizer(sequences)

    def shared_column(self, sequences: Sequences, n_jobs: Jobs) -> Tokens:
        if sequences.kind is Kind.IDS:
            return self.column(sequences)
        unfitted = type(self)(self.tokenizer, self.embedding_size)  # all that a worker needs
        pieces = (partial(unfitted.column, part) for part in sequences.chunks(_TOKENS_PER_TASK))
        return Tokens.joined(list(in_parallel(pieces, n_jobs)))

    def fit(self, column: Tokens, parameters: TextParameters, share: float) -> Self:
        counts, rare = count_with_rare(column, self.rare, self.vocabulary, parameters.min_count)
        vocabulary = grow_vocabulary(self.vocabulary, counts, parameters, self.tokenizer.key)
        return replace(self, vocabulary=vocabulary, rare=rare)

    def transform(self, column: Tokens) -> dict[str, Lookup]:
        return {"words": Lookup(self.vocabulary.look_up(column.types), column.index.values)}

    def layer(self) -> Embed:
        return Embed("words", len(self.vocabulary), self.embedding_size)

    def embedding_rows(self) -> dict[Any, int]:
        return dict(self.vocabulary.numbers)
