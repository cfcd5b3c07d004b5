"""A frozen encoder's vector for each token, which depends on the whole text."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from skrnn._core.arrays import Floats, Hashes, Ints, Ragged
from skrnn._core.moments import updated_moments
from skrnn._features.base import Featurizer, Lookup, MainFeaturizer
from skrnn._features.words import Words
from skrnn._input.sequences import Sequences
from skrnn._nn.inputs import CentredInput
from skrnn._nn.layer import Layer
from skrnn._persistence.parts import saved_part
from skrnn.text._encoders.encoding import Encoder, Encoding, encode
from skrnn.text.parameters import TextParameters
from skrnn.text.tokens import Tokens

_TOKENS_TO_SCALE_BY = 1 << 14
_ROWS_AT_FULL_SCALE, _LEAST_SCALE = 500, 1 / 8


@dataclass(frozen=True)
class EncodedTokens(Tokens):
    """Tokens with their vectors, which are made when first read: after rows have been chosen."""

    written: Tokens
    """What the encoder reads: every token, in its own case."""
    is_kept: Ragged
    """For each of those, whether the network reads it too. It skips stop words."""
    encode: Callable[[Tokens], Encoding]

    def __getitem__(self, rows: Ints) -> Self:
        chosen = self.index[rows], self.written[rows], self.is_kept[rows]
        return type(self)(self.types, *chosen, self.encode)

    @cached_property
    def row_hashes(self) -> Hashes:
        return self.written.row_hashes

    @cached_property
    def encoding(self) -> Encoding:
        return self.encode(self.written)


@saved_part("contextual", "encoder scale dropout_share scales_by_rows mean deviation")
class Contextual(Featurizer[EncodedTokens]):
    """The vectors are centred, and all their dimensions are divided by one deviation. Scaling each
    separately would turn the rounding errors of an unused dimension into a signal."""

    encoder: Encoder
    scale: float = 1.0
    """The standard deviation of the vectors as the network gets them."""
    dropout_share: float = 0.0
    """See `CentredInput.dropout_share`."""
    scales_by_rows: bool = False
    """Whether the first fit sets those two. The more rows it has, the more the network can learn
    from its other inputs, which strong vectors would drown out."""
    mean: Floats = field(default_factory=lambda: np.zeros(0))
    deviation: Floats = field(default_factory=lambda: np.zeros(0))
    reads_context = True

    def annotated(
        self, column: Any, sequences: Sequences, main: MainFeaturizer, verbose: bool
    ) -> EncodedTokens:
        assert isinstance(main, Words)
        written = main.tokenizer.verbatim(sequences)
        is_kept = np.ones(written.offsets[-1], bool)
        if column.offsets[-1] < len(is_kept):
            is_kept = main.tokenizer.keeps(written.mapped(main.tokenizer.key))
        run = partial(encode, self.encoder, width=len(self.mean), verbose=verbose)
        flags = written.index.with_values(is_kept)
        return EncodedTokens(column.types, column.index, written, flags, run)

    def fit(self, column: EncodedTokens, parameters: TextParameters, share: float) -> Self:
        vectors = column.encoding.tokens
        if not (len(vectors) and share):
            return self
        sample = vectors[:: 1 + len(vectors) // _TOKENS_TO_SCALE_BY]
        mean, deviation = (self.mean, self.deviation) if len(self.mean) else (0.0, 0.0)
        mean, deviation = updated_moments(mean, deviation, sample, share)
        fitted = replace(self, mean=mean, deviation=deviation)
        if len(self.mean) or not self.scales_by_rows:
            return fitted
        scale = min(max(_ROWS_AT_FULL_SCALE / len(column.row_hashes), _LEAST_SCALE), 1.0)
        return replace(fitted, scale=scale, dropout_share=(1 - scale) / 2)

    def transform(self, column: EncodedTokens) -> dict[str, Lookup]:
        kept = np.flatnonzero(column.is_kept.values)
        return {"contextual": Lookup(column.encoding.tokens, kept)}

    def layer(self) -> Layer:
        deviation = float(np.sqrt(np.square(self.deviation).mean())) or 1.0
        mean = self.mean.astype(np.float32)
        scale, share = self.scale / deviation, self.dropout_share
        return CentredInput("contextual", len(mean), scale, mean=mean, dropout_share=share)
