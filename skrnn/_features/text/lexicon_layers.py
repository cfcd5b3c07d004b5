"""The learned lexicon's layers: each token's scores, and their skip connection to the logits."""

from dataclasses import dataclass

import numpy as np

from skrnn._features.text.ngram_counts import N_KINDS, N_WORD_KINDS
from skrnn._nn.layer import Context, Layer
from skrnn._nn.types import Backprop, Floats, Weights, sum_by_row

VOTE, TRUST = "learned_lexicon.vote", "learned_lexicon.trust"
_INITIAL_VOTE, _MAX_BUCKETS = 0.2, 1 << 22
LABEL_SMOOTHING = 6.0


@dataclass(frozen=True)
class ClassScores(Layer):
    """(tokens, kinds * classes): the n-grams' scores, less their mean over the classes.

    That makes them dense, so it is done a batch at a time, and not to the whole table.
    """

    n_classes: int
    is_tokenwise = True

    def init(self, n_in: int, rng: np.random.Generator) -> tuple[Weights, int]:
        return {}, N_KINDS * self.n_classes

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        if "class_scores" not in ctx.derived:
            scores = self._scores(ctx.inputs["ngrams"])
            ctx.derived["class_scores"] = scores.reshape(len(x), N_KINDS * self.n_classes)
        return ctx.with_n_trained(ctx.derived["class_scores"], 0), lambda _: np.zeros_like(x)

    def _scores(self, ngrams: Floats) -> Floats:
        scores, n = ngrams.reshape(-1, self.n_classes), self.n_classes
        return scores - scores @ np.full((n, 1), 1 / n, scores.dtype)


@dataclass(frozen=True)
class LabelScores(ClassScores):
    """The scores for several labels. Where n rows hold an n-gram, n_c of them have label c, and
    that label has a fraction p_c of all such counts, the n-gram's score for it is

        log((n_c + a) / (n p_c + a)) - log((n - n_c + a) / (n (1 - p_c) + a))

    That is how much more often than by chance the label occurs with it, minus the same for the
    label's absence. The smoothing a is an absolute count, so one co-occurrence with a rare label
    counts for little.
    """

    priors: Floats
    """(kinds, labels): p_c."""

    def _scores(self, ngrams: Floats) -> Floats:
        counts, a = ngrams.reshape(len(ngrams), N_KINDS, self.n_classes + 1), LABEL_SMOOTHING
        seen, total = counts[..., :-1], counts[..., -1:]
        expected = total * self.priors
        ratios = (seen + a) / (expected + a)
        ratios *= (total - expected + a) / (np.maximum(total - seen, 0) + a)
        return np.log(ratios, out=ratios)


class MeanScores(ClassScores):
    """A regressor's: sum / (count + a), which shrinks a rare n-gram's mean target towards zero."""

    def _scores(self, ngrams: Floats) -> Floats:
        sums = ngrams.reshape(len(ngrams), N_KINDS, self.n_classes + 1)
        return sums[..., :-1] / (sums[..., -1:] + LABEL_SMOOTHING)


@dataclass(frozen=True)
class LexiconVote(Layer):
    """For each token, y = sum over kinds of (|vote[kind]| + trust[n-gram]) * scores

    Trust starts at zero. So training starts from naive Bayes; the trust discounts redundant
    n-grams, as the linear model of Wang & Manning does; and the RNN corrects the rest.
    """

    scores: ClassScores
    n_ngrams: int
    trust_scale: float
    """An n-gram occurs in few batches, so its trust needs large updates."""
    is_tokenwise = True

    @property
    def _n_buckets(self) -> int:
        return min(1 << self.n_ngrams.bit_length(), _MAX_BUCKETS)

    def init(self, n_in: int, rng: np.random.Generator) -> tuple[Weights, int]:
        vote, trust = np.full(N_KINDS, _INITIAL_VOTE), np.zeros((self._n_buckets, 1))
        return {VOTE: vote, TRUST: trust}, self.scores.n_classes

    def resize(self, weights: Weights) -> Weights:
        # Repeating the table leaves each hash, modulo its length, with the weight that it had.
        n_copies = self._n_buckets // len(weights[TRUST])
        return {TRUST: np.tile(weights[TRUST], (n_copies, 1))} if n_copies > 1 else {}

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        vote, trust = ctx.weights[VOTE], ctx.weights[TRUST]
        scores = self.scores(x, ctx)[0].reshape(-1, N_KINDS, self.scores.n_classes)
        buckets, scale = ctx.inputs["ngram_hashes"] % len(trust), self.trust_scale
        token_weights = np.abs(vote)[None].repeat(len(scores), axis=0)
        token_weights[:, :N_WORD_KINDS] += scale * trust.take(buckets)

        def backprop(d_y: Floats) -> Floats:
            d_token_weights = np.einsum("tc,tkc->tk", d_y, scores)
            d_trust = scale * d_token_weights[:, :N_WORD_KINDS]
            (known,) = (d_trust != 0).ravel().nonzero()
            ctx.add_gradient(VOTE, np.copysign(1, vote) * d_token_weights.sum(axis=0))
            ctx.add_gradient(TRUST, sum_by_row(buckets.take(known), d_trust.take(known)[:, None]))
            return np.zeros_like(x)

        return np.einsum("tk,tkc->tc", token_weights, scores), backprop
