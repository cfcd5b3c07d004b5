"""The learned lexicon's skip connection to the logits."""

from dataclasses import dataclass

import numpy as np

from skrnn._features.ngram_counts import N_KINDS, N_WORD_KINDS
from skrnn._nn.layer import Context, Layer
from skrnn._nn.types import Backprop, Floats, Weights, sum_by_row

_VOTE, _TRUST = "learned_lexicon.vote", "learned_lexicon.trust"
_INITIAL_VOTE, _MAX_BUCKETS = 0.2, 1 << 22


@dataclass(frozen=True)
class LexiconVote(Layer):
    """For each token, y = sum over kinds of (|vote[kind]| + trust[n-gram]) * scores

    Trust starts at zero. So training starts from naive Bayes; the trust discounts redundant
    n-grams, as the linear model of Wang & Manning does; and the RNN corrects the rest.
    """

    n_classes: int
    n_ngrams: int
    trust_scale: float
    """An n-gram occurs in few batches, so its trust needs large updates."""

    @property
    def _n_buckets(self) -> int:
        return min(1 << self.n_ngrams.bit_length(), _MAX_BUCKETS)

    def init(self, n_in: int, rng: np.random.Generator) -> tuple[Weights, int]:
        vote, trust = np.full(N_KINDS, _INITIAL_VOTE), np.zeros((self._n_buckets, 1))
        return {_VOTE: vote, _TRUST: trust}, self.n_classes

    def resize(self, weights: Weights) -> Weights:
        # Repeating the table leaves each hash, modulo its length, with the weight that it had.
        n_copies = self._n_buckets // len(weights[_TRUST])
        return {_TRUST: np.tile(weights[_TRUST], (n_copies, 1))} if n_copies > 1 else {}

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        vote, trust = ctx.weights[_VOTE], ctx.weights[_TRUST]
        scores = ctx.inputs["class_scores"].reshape(-1, N_KINDS, self.n_classes)
        buckets, scale = ctx.inputs["ngram_hashes"] % len(trust), self.trust_scale
        token_weights = np.abs(vote)[None].repeat(len(scores), axis=0)
        token_weights[:, :N_WORD_KINDS] += scale * trust.take(buckets)

        def backprop(d_y: Floats) -> Floats:
            d_token_weights = np.einsum("tc,tkc->tk", d_y, scores)
            d_trust = scale * d_token_weights[:, :N_WORD_KINDS]
            known = d_trust != 0
            ctx.add_gradient(_VOTE, np.copysign(1, vote) * d_token_weights.sum(axis=0))
            ctx.add_gradient(_TRUST, sum_by_row(buckets[known], d_trust[known, None]))
            return np.zeros_like(x)

        return np.einsum("tk,tkc->tc", token_weights, scores), backprop
