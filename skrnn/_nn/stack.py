"""Recurrent layers, one above another. Layer k's weights are named "layer{k}.input" and so on."""

from dataclasses import dataclass

import numpy as np

from skrnn._nn.cells import Cell, make_cell
from skrnn._nn.dropout import Training, dropout
from skrnn._nn.packing import PackedBatch
from skrnn._nn.recurrent import Carry, recurrent_layer
from skrnn._nn.types import BackwardWithWeights, Floats, Weights

_SHORT = 32


@dataclass(frozen=True, kw_only=True)
class Stack:
    """The shape of a deep, perhaps bidirectional, recurrent network."""

    cell: str
    activation: str
    hidden_size: int
    n_layers: int
    bidirectional: bool
    learn_initial_state: bool

    @property
    def n_directions(self) -> int:
        return 2 if self.bidirectional else 1

    @property
    def width(self) -> int:
        return self.n_directions * self.hidden_size

    def initial_weights(
        self, n_inputs: int, rng: np.random.Generator, typical_length: float = 1
    ) -> Weights:
        cell = make_cell(self.cell, self.activation)
        n_directions, hidden = self.n_directions, self.hidden_size
        weights: Weights = {}
        for depth in range(self.n_layers):
            fan_in = self.width if depth else n_inputs
            bound = np.sqrt(6 / (fan_in + hidden))
            orthogonal, _ = np.linalg.qr(
                rng.standard_normal((n_directions, cell.n_gates, hidden, hidden))
            )
            bias = np.tile(_initial_bias(cell, hidden, typical_length), (n_directions, 1))
            layer = {
                "input": rng.uniform(-bound, bound, (n_directions, fan_in, bias.shape[1])),
                "recurrent": cell.recurrent_gain * np.concatenate(orthogonal.swapaxes(0, 1), -1),
                "bias": bias,
            }
            if cell.separate_products:
                layer["recurrent_bias"] = np.zeros_like(bias)
            if self.learn_initial_state:
                layer["initial_state"] = np.zeros((cell.n_states, n_directions, hidden))
            weights |= _prefixed(layer, depth)
        return weights

    def run(
        self, weights: Weights, inputs: Floats, batch: PackedBatch, training: Training | None
    ) -> tuple[Floats, BackwardWithWeights]:
        """(tokens, inputs) -> the top layer's states, (tokens, width)."""
        states, _, backward = self.resume(weights, inputs, batch, training, carry=None)
        return states, backward

    def resume(
        self,
        weights: Weights,
        inputs: Floats,
        batch: PackedBatch,
        training: Training | None,
        carry: Carry | None,
    ) -> tuple[Floats, Floats, BackwardWithWeights]:
        """Run on from `carry`, and also return the final state, to be carried in its turn."""
        cell = make_cell(self.cell, self.activation)
        states, finals, tape = inputs, [], []
        for depth in range(self.n_layers):
            states, undrop = dropout(states, training if depth else None)
            layer = _layer(weights, depth)
            carried = Carry(carry.state[depth], carry.continues) if carry else None
            states, final, unrun = recurrent_layer(cell, layer, states, batch, training, carried)
            finals.append(final)
            if training:
                tape.append((depth, undrop, unrun))

        def backward(d_states: Floats) -> tuple[Floats, Weights]:
            gradients: Weights = {}
            for depth, undrop, unrun in reversed(tape):
                d_states, layer_gradients = unrun(d_states)
                d_states = undrop(d_states)
                gradients |= _prefixed(layer_gradients, depth)
            return d_states, gradients

        return states, np.stack(finals), backward


def _initial_bias(cell: Cell, hidden: int, typical_length: float) -> Floats:
    """For long sequences, half the units start with memories of up to twice that length.

    A gate with the bias log(T) lets the state fade over about T steps (Tallec & Ollivier, 2018).
    With a short memory in every unit, no gradient would arrive to teach a long one.
    """
    bias = np.repeat(np.array(cell.initial_bias, float)[:, None], hidden, axis=1)
    if cell.remembering and typical_length > _SHORT:
        memories = np.geomspace(2 * typical_length, _SHORT / 4, hidden // 2)
        bias[:, : len(memories)] = np.outer(cell.remembering, np.log(memories))
    return bias.ravel()


def _prefixed(layer: Weights, depth: int) -> Weights:
    return {f"layer{depth}.{name}": array for name, array in layer.items()}


def _layer(weights: Weights, depth: int) -> Weights:
    prefix = f"layer{depth}."
    return {
        name.removeprefix(prefix): array
        for name, array in weights.items()
        if name.startswith(prefix)
    }
