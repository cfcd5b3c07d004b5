"""A network: all that a fitted estimator needs in order to predict."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from skrnn._core.arrays import Array, Floats, Ints
from skrnn._core.parallel import in_parallel
from skrnn._core.ragged import Ragged
from skrnn._core.saved import Saved
from skrnn._input.reader import Reader
from skrnn._input.sequences import Sequences
from skrnn._nn.dropout import Training
from skrnn._nn.linear import padded
from skrnn._nn.packing import PackedBatch
from skrnn._nn.stack import Stack
from skrnn._nn.types import BackwardToWeights, Gradients, Weights
from skrnn._training.batches import prediction_batches
from skrnn._training.encoders import Encoder, NumericEncoder
from skrnn._training.examples import Encoded, Examples
from skrnn._training.steps import Steps, input_layer

Forward = Callable[[Steps, PackedBatch, None], tuple[Array, Any]]
"""A method of a network, such as `states`, as prediction calls it."""
Unit = Literal["rows", "tokens"]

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

    def having_counted(self, examples: Examples) -> Self:
        """The network with whatever it learns from the targets by counting, not by gradients."""
        return self

    def for_seen_rows(self) -> Self:
        """The network as it must read the rows that it has counted."""
        return self

    def for_encoded_rows(self) -> Self:
        """The network without the tables that only `encode` reads, to send to a worker."""
        return replace(self, encoder=NumericEncoder(self.encoder.dtype.name))

    def encode(self, inputs: Any) -> Steps:
        return self.encoder.encode(inputs)

    def targets(self, given: Any) -> Any:
        """The targets as `loss` reads them."""
        return given

    def for_each_token(self, sequences: Sequences, forward: Forward, n_jobs: int | None) -> Ragged:
        return Ragged.from_lengths(*self._predict(sequences, forward, "tokens", n_jobs))

    def for_each_sequence(
        self, sequences: Sequences, forward: Forward, n_jobs: int | None
    ) -> Floats:
        return require_finite(self._predict(sequences, forward, "rows", n_jobs)[0])

    def _predict(
        self, sequences: Sequences, forward: Forward, by: Unit, n_jobs: int | None
    ) -> tuple[Array, Ints]:
        """The results and the sequences' lengths, a chunk at a time so that memory is bounded."""
        pieces = (partial(self._run, chunk, forward, by) for chunk in sequences.chunks(_CHUNK))
        results, lengths = zip(*in_parallel(pieces, n_jobs), strict=True)
        return np.concatenate(results), np.concatenate(lengths)

    def _run(self, sequences: Sequences, forward: Forward, by: Unit) -> tuple[Array, Ints]:
        """`forward` gives a result for each of a batch's rows or tokens; put those in order."""
        with np.errstate(over="ignore", invalid="ignore"):
            steps = self.encode(self.encoder.prepare(sequences))
            batches = prediction_batches(steps.offsets, np.arange(len(sequences)))
            results = [(getattr(batch, by), forward(steps, batch, None)[0]) for batch in batches]
        places, values = map(np.concatenate, zip(*results, strict=True))
        return values[np.argsort(places)], steps.lengths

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
