"""The tagger's network: each token's state gives its emission scores, and a chain joins them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skrnn._core.arrays import Array, Floats
from skrnn._core.ragged import Ragged
from skrnn._input.sequences import Sequences
from skrnn._nn.crf import Chain, crf_loss
from skrnn._nn.dropout import Training, dropout
from skrnn._nn.linear import initial_output_weights, output_layer
from skrnn._nn.losses import cross_entropy
from skrnn._nn.packing import PackedBatch
from skrnn._nn.types import BackwardToWeights, Gradients, Weights
from skrnn._training.examples import Encoded
from skrnn._training.network import Network, require_finite
from skrnn._training.steps import Steps
from skrnn.tagging._tagset import TagSet

Decode = Callable[[Chain, Floats, PackedBatch], Array]

_CHAIN_NAMES = [f"crf.{name}" for name in Chain._fields]


@dataclass(frozen=True, kw_only=True)
class TaggerNetwork(Network):
    """emissions = output_layer(states) + inputs @ direct

    By the direct path a word's own features can name its tag from the first update on. Without
    the CRF, tokens are trained one by one, and the chain only forbids illegal tags.
    """

    classes: Array
    scheme: str
    crf: bool

    @cached_property
    def tagset(self) -> TagSet:
        return TagSet(self.classes, self.scheme)

    def _initial_weights(self, embedding_size: int, rng: np.random.Generator) -> Weights:
        weights, n_states = super()._initial_weights(embedding_size, rng), len(self.tagset.states)
        weights |= initial_output_weights(self.stack.width, n_states, rng)
        weights["output.direct"] = np.zeros((self._n_inputs(embedding_size), n_states))
        if self.crf:
            weights |= {name: np.zeros(legal.shape) for name, legal in self._legal().items()}
        return weights

    def _legal(self) -> dict[str, Array]:
        legal = self.tagset.may_start, self.tagset.may_follow, self.tagset.may_end
        return dict(zip(_CHAIN_NAMES, legal, strict=True))

    def chain(self) -> Chain:
        zero = self.encoder.dtype.type(0)
        parts = self._legal().items()
        return Chain(
            *(np.where(legal, self.weights.get(name, zero), -np.inf) for name, legal in parts)
        )

    def emissions(
        self, steps: Steps, batch: PackedBatch, training: Training | None
    ) -> tuple[Floats, BackwardToWeights]:
        inputs, unread = self.inputs(steps, batch, training)
        states, unrun = self.stack.run(self.weights, inputs, batch, training)
        states, undrop = dropout(states, training)
        emissions, unproject = output_layer(self.weights, states)
        emissions += inputs @ self.weights["output.direct"]

        def backward(d_emissions: Floats) -> Gradients:
            d_states, gradients = unproject(d_emissions)
            gradients["output.direct"] = inputs.T @ d_emissions
            d_inputs, stack_gradients = unrun(undrop(d_states))
            d_inputs += d_emissions @ self.weights["output.direct"].T
            return {**gradients, **stack_gradients, **unread(d_inputs)}

        return emissions, backward

    def loss(
        self, data: Encoded, batch: PackedBatch, training: Training | None
    ) -> tuple[float, Gradients]:
        emissions, backward = self.emissions(data.steps, batch, training)
        path, weights = data.targets.values[batch.tokens], data.weights[batch.rows]
        gradients = {}
        if self.crf:
            loss, d_emissions, d_chain = crf_loss(self.chain(), emissions, batch, path, weights)
            gradients = dict(zip(_CHAIN_NAMES, d_chain, strict=True))
        else:
            loss, d_emissions = cross_entropy(emissions, path, weights[batch.sequence])
        return loss, {**gradients, **backward(d_emissions)} if training else {}

    def loss_weights(self, data: Encoded) -> Floats:
        return data.weights * data.steps.lengths

    def decoded(self, sequences: Sequences, decode: Decode, n_jobs: int | None) -> Ragged:
        """What `decode` makes of the scores, for each token of each sequence."""
        chain = self.chain()

        def forward(steps: Steps, batch: PackedBatch, _: None) -> tuple[Array, None]:
            emissions = require_finite(self.emissions(steps, batch, None)[0])
            return decode(chain, emissions, batch), None

        return self.for_each_token(sequences, forward, n_jobs)
