"""One output for a whole sequence: what the classifier and the regressor share."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.utils import Tags

from skrnn._core.arrays import Array, Floats
from skrnn._input.sequences import Sequences
from skrnn._nn.dropout import Training, dropout
from skrnn._nn.linear import initial_output_weights, output_layer
from skrnn._nn.packing import PackedBatch
from skrnn._nn.pooling import pool
from skrnn._nn.types import BackwardToWeights, Gradients, Weights
from skrnn._training.examples import Encoded
from skrnn._training.network import Network
from skrnn._training.steps import Steps
from skrnn._training.supervised import SupervisedRNN


@dataclass(frozen=True, kw_only=True)
class PooledNetwork(Network):
    """States -> one vector a sequence -> a linear layer."""

    pooling: str
    n_outputs: int

    def _initial_weights(self, embedding_size: int, rng: np.random.Generator) -> Weights:
        weights = super()._initial_weights(embedding_size, rng)
        return weights | initial_output_weights(self.stack.width, self.n_outputs, rng)

    def pooled(
        self, steps: Steps, batch: PackedBatch, training: Training | None
    ) -> tuple[Floats, BackwardToWeights]:
        states, unrun = self.states(steps, batch, training)
        pooled, unpool = pool(self.pooling, states, batch, self.stack.bidirectional)
        return pooled, lambda d_pooled: unrun(unpool(d_pooled))

    def outputs(
        self, steps: Steps, batch: PackedBatch, training: Training | None
    ) -> tuple[Floats, BackwardToWeights]:
        pooled, unpool = self.pooled(steps, batch, training)
        pooled, undrop = dropout(pooled, training)
        outputs, unproject = output_layer(self.weights, pooled)

        def backward(d_outputs: Floats) -> Gradients:
            d_pooled, gradients = unproject(d_outputs)
            return {**gradients, **unpool(undrop(d_pooled))}

        return outputs, backward

    def loss(
        self, data: Encoded, batch: PackedBatch, training: Training | None
    ) -> tuple[float, Gradients]:
        outputs, backward = self.outputs(data.steps, batch, training)
        loss, d_outputs = self.criterion(
            outputs, data.targets[batch.rows], data.weights[batch.rows]
        )
        return loss, backward(d_outputs) if training else {}

    def criterion(self, outputs: Floats, targets: Array, weights: Floats) -> tuple[float, Floats]:
        raise NotImplementedError


@dataclass(kw_only=True, repr=False, eq=False)
class PooledRNN(SupervisedRNN):
    """
    Parameters
    ----------
    pooling : {"max", "mean", "last"}, default=$
        How a sequence's states become one vector. "last" is each direction's final state.
    """

    pooling: Literal["max", "mean", "last"] = "max"

    _FIXED_ONCE_FITTED: ClassVar[tuple[str, ...]] = (*SupervisedRNN._FIXED_ONCE_FITTED, "pooling")

    def embed(self, X: Any) -> Floats:
        """Return the pooled states: shape (n_samples, n_directions * hidden_size)."""
        sequences = self._read(X)
        return self._model.for_each_sequence(sequences, self._model.pooled, self.n_jobs)

    def _scores(self, sequences: Sequences) -> Floats:
        """(sequences, outputs): a classifier's logits, or a regressor's predictions."""
        scores = self._model.for_each_sequence(sequences, self._model.outputs, self.n_jobs)
        return scores.astype(np.float64)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
