"""The classifier's network: a pooled RNN that also reads lexicons, learned and given."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skrnn._core.arrays import Array, Floats
from skrnn._nn.dropout import Training
from skrnn._nn.losses import cross_entropy
from skrnn._nn.packing import PackedBatch
from skrnn._nn.pooling import sum_pool
from skrnn._nn.types import BackwardToWeights, Gradients, Weights
from skrnn._training.encoders import pretrained_steps
from skrnn._training.examples import Examples
from skrnn._training.pooled import PooledNetwork
from skrnn._training.steps import Steps
from skrnn.sentiment._lexicon import N_KINDS, LearnedLexicon
from skrnn.text.vectors import WordVectors

_FIRST_VOTE = 0.2
_MOST_SCORES_READ = 64
"""With many classes, a token has more scores than this, and they are projected down to it."""
_ROWS_TO_TRUST = 400
"""Among few rows, the other folds say more about which row is missing than about its words."""


@dataclass(frozen=True, kw_only=True)
class ClassifierNetwork(PooledNetwork):
    """A lexicon's scores enter twice: beside each token's embedding, and as a vote.

    logits = output_layer(pooled states) + weights . (sum of the tokens' scores) / sqrt(tokens)

    The learned lexicon's vote has one positive weight for each kind of n-gram. So training starts
    from a naive Bayes classifier, and the recurrence learns to correct it.
    """

    learned: LearnedLexicon | None
    given: WordVectors | None
    """The user's lexicon: how positive each word is, and how negative."""
    out_of_fold: bool = False

    def _initial_weights(self, embedding_size: int, rng: np.random.Generator) -> Weights:
        weights = super()._initial_weights(embedding_size, rng)
        if self.learned:
            weights["learned_lexicon.vote"] = np.full(N_KINDS, _FIRST_VOTE)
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

    def grown(self, examples: Examples, parameters: Any) -> Self:
        learned = self.learned.added(examples) if self.learned else None
        return replace(super().grown(examples, parameters), learned=learned)

    def for_seen_rows(self) -> Self:
        return replace(self, out_of_fold=True)

    def encode(self, inputs: Any) -> Steps:
        clues = {
            "learned": self.learned and self.learned.scores(inputs, self.out_of_fold),
            "given": pretrained_steps(self.given, inputs),
        }
        return replace(super().encode(inputs), clues=clues)

    def _learned_scores(self, steps: Steps, batch: PackedBatch) -> Floats:
        """(tokens, kinds * classes), each kind's scores centred on zero."""
        scores = steps.clues["learned"][batch.tokens].toarray()
        scores -= scores @ np.full((self.n_outputs, 1), 1 / self.n_outputs, scores.dtype)
        return scores.reshape(len(batch.tokens), self._n_scores)

    def inputs(
        self, steps: Steps, batch: PackedBatch, training: Training | None
    ) -> tuple[Floats, BackwardToWeights]:
        words, unread = super().inputs(steps, batch, training)
        projection = self.weights.get("learned_lexicon.projection")
        parts = [words]
        if self.given:
            parts.append(steps.clues["given"][batch.tokens])
        if self.learned:
            scores = self._learned_scores(steps, batch)
            scores *= min(len(self.learned.counted) / _ROWS_TO_TRUST, 1) ** 2
            parts.append(scores if projection is None else scores @ projection)

        def backward(d_inputs: Floats) -> Gradients:
            gradients = unread(d_inputs[:, : words.shape[1]])
            if projection is not None:
                gradients["learned_lexicon.projection"] = (
                    scores.T @ d_inputs[:, -_MOST_SCORES_READ:]
                )
            return gradients

        return np.hstack(parts) if len(parts) > 1 else words, backward

    def outputs(
        self, steps: Steps, batch: PackedBatch, training: Training | None
    ) -> tuple[Floats, BackwardToWeights]:
        logits, unrun = super().outputs(steps, batch, training)
        if self.learned:
            learned, _ = sum_pool(self._learned_scores(steps, batch), batch, power=0.5)
            learned = learned.reshape(len(batch), N_KINDS, self.n_outputs)
            logits += np.abs(self.weights["learned_lexicon.vote"]) @ learned
        if self.given:
            given, _ = sum_pool(steps.clues["given"][batch.tokens], batch, power=0.5)
            logits += given @ self.weights["lexicon.vote"]

        def backward(d_logits: Floats) -> Gradients:
            gradients = unrun(d_logits)
            if self.learned:
                signs = np.copysign(1, self.weights["learned_lexicon.vote"])
                gradients["learned_lexicon.vote"] = signs * np.einsum(
                    "skc,sc->k", learned, d_logits
                )
            if self.given:
                gradients["lexicon.vote"] = given.T @ d_logits
            return gradients

        return logits, backward

    def criterion(self, outputs: Floats, targets: Array, weights: Floats) -> tuple[float, Floats]:
        return cross_entropy(outputs, targets, weights)
