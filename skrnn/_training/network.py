"""A network: all that a fitted estimator needs in order to predict."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from skrnn._core.arrays import Array, Floats, Ints
from skrnn._core.ragged import Ragged
from skrnn._core.reader import Reader
from skrnn._core.saved import Saved
from skrnn._core.sequences import Sequences
from skrnn._core.threads import one_blas_thread
from skrnn._nn.dropout import Training
from skrnn._nn.linear import padded
from skrnn._nn.packing import PackedBatch
from skrnn._nn.stack import Stack
from skrnn._nn.types import BackwardToWeights, Gradients, Weights
from skrnn._training.batches import prediction_batches
from skrnn._training.encoders import Encoder
from skrnn._training.examples import Encoded, Examples
from skrnn._training.steps import Steps, input_layer

Forward = Callable[[Steps, PackedBatch, None], tuple[Array, Any]]
"""A method of a network, such as `states`, as prediction calls it."""

_CHUNK = 1 << 19
"""About how many tokens or numbers of X are encoded at a time, for prediction."""


@dataclass(frozen=True, kw_only=True)
class Network(Saved):
    """Input -> steps -> recurrent states. A family adds its head, and the loss to train it by."""

    reader: Reader
    encoder: Encoder
    stack: Stack
    weights: Weights

    def initialised(self, embedding_size: int, lengths: Ints, rng: np.random.Generator) -> Self:
        """The network with its first weights, for sequences of these lengths."""
        weights = self.stack.initial_weights(
            self._n_inputs(embedding_size), rng, float(np.median(lengths))
        )
        weights |= self._initial_weights(embedding_size, rng)
        dtype = self.encoder.dtype
        return replace(self, weights={name: array.astype(dtype) for name, array in weights.items()})

    def _initial_weights(self, embedding_size: int, rng: np.random.Generator) -> Weights:
        """Those outside the stack."""
        weights: Weights = {}
        if self.encoder.n_embedded is not None:
            # A row starts at zero, which is what an unknown word reads, so a word that training
            # has barely seen adds no noise. The random weights above it break the symmetry.
            weights["embedding"] = np.zeros((self.encoder.n_embedded, embedding_size))
        return weights

    def _n_inputs(self, embedding_size: int) -> int:
        return self.encoder.n_given + (0 if self.encoder.n_embedded is None else embedding_size)

    def grown(self, examples: Examples, parameters: Any) -> Self:
        """The network with room for what is new in the examples, such as their words."""
        encoder = self.encoder.grown(examples.inputs, parameters)
        weights = dict(self.weights)
        if "embedding" in weights and encoder.n_embedded:
            weights["embedding"] = padded(weights["embedding"], encoder.n_embedded)
        return replace(self, encoder=encoder, weights=weights)

    def for_seen_rows(self) -> Self:
        """The network as it must read the rows that it was `grown` on."""
        return self

    def encode(self, inputs: Any) -> Steps:
        return self.encoder.encode(inputs)

    def targets(self, given: Any) -> Any:
        """The targets as `loss` reads them."""
        return given

    def _run(
        self, sequences: Sequences, forward: Forward, by: Literal["rows", "tokens"]
    ) -> tuple[Array, Ints]:
        """Predict, in bounded memory. Return the results, and the lengths of the sequences.

        `forward` gives a result for each of a batch's rows or tokens; here they are put in order.
        """
        parts, lengths = [], []
        with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
            for chunk in sequences.chunks(_CHUNK):
                steps = self.encode(self.encoder.prepare(chunk))
                batches = prediction_batches(steps.offsets, np.arange(len(chunk)))
                results = [
                    (getattr(batch, by), forward(steps, batch, None)[0]) for batch in batches
                ]
                places, values = map(np.concatenate, zip(*results, strict=True))
                parts.append(values[np.argsort(places)])
                lengths.append(steps.lengths)
        return np.concatenate(parts), np.concatenate(lengths)

    def for_each_token(self, sequences: Sequences, forward: Forward) -> Ragged:
        return Ragged.from_lengths(*self._run(sequences, forward, by="tokens"))

    def for_each_sequence(self, sequences: Sequences, forward: Forward) -> Floats:
        return require_finite(self._run(sequences, forward, by="rows")[0])

    def inputs(
        self, steps: Steps, batch: PackedBatch, training: Training | None
    ) -> tuple[Floats, BackwardToWeights]:
        return input_layer(self.weights, steps, batch, training)

    def states(
        self, steps: Steps, batch: PackedBatch, training: Training | None
    ) -> tuple[Floats, BackwardToWeights]:
        """The top layer's states: (tokens, width)."""
        inputs, unread = self.inputs(steps, batch, training)
        states, unrun = self.stack.run(self.weights, inputs, batch, training)

        def backward(d_states: Floats) -> Gradients:
            d_inputs, gradients = unrun(d_states)
            return {**gradients, **unread(d_inputs)}

        return states, backward

    def loss(
        self, data: Encoded, batch: PackedBatch, training: Training | None
    ) -> tuple[float, Gradients]:
        """The weighted sum of the batch's losses and, in training, its gradient."""
        raise NotImplementedError

    def loss_weights(self, data: Encoded) -> Floats:
        """For each row, how much of that sum it makes up."""
        return data.weights


def require_finite(outputs: Floats) -> Floats:
    if not np.isfinite(outputs).all():
        raise ValueError(
            "The network's states overflowed on this input, which is longer or larger than "
            "what it was trained on. Use a bounded cell: 'lstm', 'gru' or activation='tanh'."
        )
    return outputs
