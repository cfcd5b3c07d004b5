"""The classifier's network: a pooled RNN that also reads lexicons, learned and given."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from skrnn._core.arrays import Array, Floats
from skrnn._nn.dropout import Training
from skrnn._nn.linear import sum_by_row
from skrnn._nn.losses import cross_entropy
from skrnn._nn.packing import PackedBatch
from skrnn._nn.pooling import sum_pool
from skrnn._nn.types import BackwardToWeights, Gradients, Weights
from skrnn._training.encoders import pretrained_steps
from skrnn._training.examples import Examples
from skrnn._training.pooled import PooledNetwork
from skrnn._training.steps import Steps
from skrnn.sentiment._lexicon import N_KINDS, N_WORD_KINDS, LearnedLexicon
from skrnn.text.vectors import WordVectors

_FIRST_VOTE = 0.2
_TRUST_SCALE = 4.5
"""Few batches read an n-gram, so its trust must move far in each: less so, among many classes."""
_MOST_BUCKETS = 1 << 22
_MOST_SCORES_READ = 64
"""With many classes, a token has more scores than this, and they are projected down to it."""
_ROWS_TO_READ_FULLY = 400
"""Among few rows, the other folds say more about which row is missing than about its words."""


@dataclass(frozen=True, kw_only=True)
class ClassifierNetwork(PooledNetwork):
    """A lexicon's scores enter twice: beside each token's embedding, and as a vote.

    logits = output_layer(pooled states) + (sum over the tokens of weights . scores) / sqrt(tokens)

    In the learned lexicon's vote, an n-gram's weight is that of its kind plus its own trust, which
    starts at zero. So training starts from naive Bayes; the trust discounts n-grams that say the
    same thing twice, as the linear model of Wang & Manning does; and the recurrence mends the rest.
    """

    learned: LearnedLexicon | None
    given: WordVectors | None
    """The user's lexicon: how positive each word is, and how negative."""
    gain: float = 1.0
    """What the recurrence reads of the learned scores."""
    out_of_fold: bool = False

    def _initial_weights(self, embedding_size: int, rng: np.random.Generator) -> Weights:
        weights = super()._initial_weights(embedding_size, rng)
        if self.learned:
            weights["learned_lexicon.vote"] = np.full(N_KINDS, _FIRST_VOTE)
            weights["learned_lexicon.trust"] = np.zeros((_n_buckets(self.learned), 1))
        if self._n_scores > _MOST_SCORES_READ:
            shape = self._n_scores, _MOST_SCORES_READ
            weights["learned_lexicon.projection"] = rng.normal(0, self._n_scores**-0.5, shape)
        if self.given:
            weights["lexicon.vote"] = np.zeros((2, self.n_outputs))
        return weights

    @property
    def _n_scores(self) -> int:
        return N_KINDS * self.n_outputs if self.learned else 0

    def _n_inputs(self, embedding_size: int) -> int:
        from_lexicons = (2 if self.given else 0) + min(self._n_scores, _MOST_SCORES_READ)
        return super()._n_inputs(embedding_size) + from_lexicons

    def having_counted(self, examples: Examples) -> Self:
        if not self.learned:
            return self
        learned, weights = self.learned.added(examples), dict(self.weights)
        if (trust := weights.get("learned_lexicon.trust")) is not None:
            # Repeating the table leaves each hash, modulo its length, with the weight that it had.
            n_copies = max(_n_buckets(learned) // len(trust), 1)
            weights["learned_lexicon.trust"] = np.tile(trust, (n_copies, 1))
        gain = min(len(learned.counted) / _ROWS_TO_READ_FULLY, 1.0) ** 2
        return replace(self, learned=learned, gain=gain, weights=weights)

    def for_seen_rows(self) -> Self:
        return replace(self, out_of_fold=True)

    def for_encoded_rows(self) -> Self:
        return replace(super().for_encoded_rows(), learned=None, given=None)

    def encode(self, inputs: Any) -> Steps:
        clues = {}
        if self.learned:
            clues["learned"], clues["ngrams"] = self.learned.read(inputs, self.out_of_fold)
        if given := pretrained_steps(self.given, inputs):
            clues["given"] = given
        return replace(super().encode(inputs), clues=clues)

    def _learned_scores(self, steps: Steps, batch: PackedBatch) -> Floats:
        """(tokens, kinds, classes), centred on zero over the classes."""
        scores = steps.clues["learned"][batch.tokens]
        scores = scores.toarray() if issparse(scores) else scores
        scores -= scores @ np.full((self.n_outputs, 1), 1 / self.n_outputs, scores.dtype)
        return scores.reshape(len(batch.tokens), N_KINDS, self.n_outputs)

    def inputs(
        self, steps: Steps, batch: PackedBatch, training: Training | None
    ) -> tuple[Floats, BackwardToWeights]:
        words, unread = super().inputs(steps, batch, training)
        projection = self.weights.get("learned_lexicon.projection")
        parts = [words]
        if "given" in steps.clues:
            parts.append(steps.clues["given"][batch.tokens])
        if "learned" in steps.clues:
            scores = self._learned_scores(steps, batch).reshape(-1, N_KINDS * self.n_outputs)
            scores *= self.gain
            parts.append(scores if projection is None else scores @ projection)

        def backward(d_inputs: Floats) -> Gradients:
            gradients = unread(d_inputs[:, : words.shape[1]])
            if projection is not None:
                d_projected = d_inputs[:, -_MOST_SCORES_READ:]
                gradients["learned_lexicon.projection"] = scores.T @ d_projected
            return gradients

        return np.hstack(parts) if len(parts) > 1 else words, backward

    def outputs(
        self, steps: Steps, batch: PackedBatch, training: Training | None
    ) -> tuple[Floats, BackwardToWeights]:
        voters = {"learned": self._learned_vote, "given": self._given_vote}
        terms = [super().outputs(steps, batch, training)]
        terms += [vote(steps, batch) for clue, vote in voters.items() if clue in steps.clues]

        def backward(d_logits: Floats) -> Gradients:
            return {name: d for _, undo in terms for name, d in undo(d_logits).items()}

        return np.sum([logits for logits, _ in terms], axis=0), backward

    def _learned_vote(self, steps: Steps, batch: PackedBatch) -> tuple[Floats, BackwardToWeights]:
        vote, trust = self.weights["learned_lexicon.vote"], self.weights["learned_lexicon.trust"]
        scores = self._learned_scores(steps, batch)
        buckets = steps.clues["ngrams"][batch.tokens] % len(trust)
        say = np.tile(np.abs(vote), (len(scores), 1))
        scale = _TRUST_SCALE / self.n_outputs**0.5
        say[:, :N_WORD_KINDS] += scale * trust[buckets, 0]
        logits, unpool = sum_pool(np.einsum("tk,tkc->tc", say, scores), batch, power=0.5)

        def backward(d_logits: Floats) -> Gradients:
            d_say = np.einsum("tc,tkc->tk", unpool(d_logits), scores)
            d_trust = scale * d_say[:, :N_WORD_KINDS]
            known = d_trust != 0
            return {
                "learned_lexicon.vote": np.copysign(1, vote) * d_say.sum(axis=0),
                "learned_lexicon.trust": sum_by_row(buckets[known], d_trust[known, None]),
            }

        return logits, backward

    def _given_vote(self, steps: Steps, batch: PackedBatch) -> tuple[Floats, BackwardToWeights]:
        totals, _ = sum_pool(steps.clues["given"][batch.tokens], batch, power=0.5)
        return totals @ self.weights["lexicon.vote"], lambda d: {"lexicon.vote": totals.T @ d}

    def criterion(self, outputs: Floats, targets: Array, weights: Floats) -> tuple[float, Floats]:
        return cross_entropy(outputs, targets, weights)


def _n_buckets(lexicon: LearnedLexicon) -> int:
    """The least power of two that gives each word n-gram a place of its own, were none to clash."""
    n_ngrams = sum(len(counts.keys) for counts in lexicon.counts[:N_WORD_KINDS])
    return min(1 << n_ngrams.bit_length(), _MOST_BUCKETS)
