"""The classifier's network: a pooled RNN that also reads the learned lexicon."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skrnn._core.arrays import Array, Floats
from skrnn._nn.dropout import Training, dropout_mask
from skrnn._nn.losses import cross_entropy
from skrnn._nn.packing import PackedBatch
from skrnn._nn.pooling import sum_pool
from skrnn._nn.types import BackwardToWeights, Gradients, Weights
from skrnn._training.examples import Examples
from skrnn._training.pooled import PooledNetwork
from skrnn._training.steps import Steps
from skrnn.sentiment._lexicon import LearnedLexicon

X = dict(vote=0.3, ldrop=0.0, lscale=1.0, power=0.5, emb=0.0)


@dataclass(frozen=True, kw_only=True)
class ClassifierNetwork(PooledNetwork):
    """The lexicon's scores enter twice: beside each token's embedding, and as a vote.

    logits = output_layer(pooled states) + sum over kinds k of vote_k * sum_t score_tk / sqrt(T)

    So training starts from a naive Bayes classifier, and the recurrence learns to correct it.
    """

    lexicon: LearnedLexicon | None
    out_of_fold: bool = False

    def _initial_weights(self, embedding_size: int, rng: np.random.Generator) -> Weights:
        weights = super()._initial_weights(embedding_size, rng)
        if X["emb"]: weights["embedding"] = X["emb"] * rng.standard_normal(weights["embedding"].shape)
        if self.lexicon:
            weights["lexicon.vote"] = np.full(len(self.lexicon.counts), X["vote"])
        return weights

    def _n_inputs(self, embedding_size: int) -> int:
        n_scores = len(self.lexicon.counts) * self.n_outputs if self.lexicon else 0
        return super()._n_inputs(embedding_size) + n_scores

    def grown(self, examples: Examples, parameters: Any) -> Self:
        lexicon = self.lexicon.added(examples) if self.lexicon else None
        return replace(super().grown(examples, parameters), lexicon=lexicon)

    def for_seen_rows(self) -> Self:
        return replace(self, out_of_fold=True)

    def encode(self, inputs: Any) -> Steps:
        clues = self.lexicon.scores(inputs, self.out_of_fold) if self.lexicon else None
        return replace(super().encode(inputs), clues=clues)

    def scores(self, steps: Steps, batch: PackedBatch) -> Floats:
        """(tokens, kinds * classes), each kind's scores centred on zero."""
        assert steps.clues is not None and self.lexicon is not None
        scores = steps.clues[batch.tokens].toarray()
        scores -= scores @ np.full((self.n_outputs, 1), 1 / self.n_outputs, scores.dtype)
        return scores.reshape(len(batch.tokens), len(self.lexicon.counts) * self.n_outputs)

    def inputs(
        self, steps: Steps, batch: PackedBatch, training: Training | None
    ) -> tuple[Floats, BackwardToWeights]:
        inputs, backward = super().inputs(steps, batch, training)
        if not self.lexicon:
            return inputs, backward
        scores = self.scores(steps, batch) * X["lscale"]
        if training and X["ldrop"]:
            scores *= dropout_mask((len(scores), 1), X["ldrop"], training.rng, scores.dtype)
        joined = np.hstack([inputs, scores])
        return joined, lambda d_joined: backward(d_joined[:, : inputs.shape[1]])

    def outputs(
        self, steps: Steps, batch: PackedBatch, training: Training | None
    ) -> tuple[Floats, BackwardToWeights]:
        logits, unrun = super().outputs(steps, batch, training)
        if not self.lexicon:
            return logits, unrun
        votes, _ = sum_pool(self.scores(steps, batch), batch, power=X["power"])
        votes = votes.reshape(len(batch), -1, self.n_outputs)

        def backward(d_logits: Floats) -> Gradients:
            return {**unrun(d_logits), "lexicon.vote": np.einsum("skc,sc->k", votes, d_logits)}

        return logits + self.weights["lexicon.vote"] @ votes, backward

    def criterion(self, outputs: Floats, targets: Array, weights: Floats) -> tuple[float, Floats]:
        return cross_entropy(outputs, targets, weights)
