"""One recurrent layer over a packed batch, and backpropagation through time.

Its weights, for G gates of H units in each of D directions:

    input            (D, inputs, G * H)      U
    recurrent        (D, H, G * H)           W
    bias             (D, G * H)              b
    recurrent_bias   (D, G * H)              c, where the cell has `separate_products`
    initial_state    (states, D, H)          where it is learned; otherwise it is zero

The second direction is a forward pass over the mirrored sequences, so one loop runs both.
"""

from typing import NamedTuple

import numpy as np

from skrnn._nn.cells import Cell, State
from skrnn._nn.dropout import Training, dropout_mask
from skrnn._nn.packing import PackedBatch
from skrnn._nn.types import BackwardWithWeights, Bools, Floats, Weights


class Carry(NamedTuple):
    """Where each sequence of a batch left off, for those that go on from an earlier batch.

    No gradient flows back into that batch. The sequences are in the batch's order, longest first.
    """

    state: Floats
    """(states, directions, sequences, hidden); for a stack, one such for each layer."""
    continues: Bools
    """(sequences,). The others begin here, from the initial state."""


def recurrent_layer(
    cell: Cell,
    weights: Weights,
    inputs: Floats,
    batch: PackedBatch,
    training: Training | None,
    carry: Carry | None = None,
) -> tuple[Floats, Floats, BackwardWithWeights]:
    """(tokens, inputs) -> (tokens, directions * hidden), and each sequence's final state.

    Only training keeps what the backward function needs.
    """
    n_directions, n_inputs, _ = weights["input"].shape

    # Every step's U x + b is one product before the loop: b is the weight of a constant input.
    x = np.empty((n_directions, len(inputs), n_inputs + 1), inputs.dtype)
    x[:, :, -1] = 1
    x[0, :, :-1] = inputs
    if n_directions == 2:
        x[1, :, :-1] = inputs[batch.mirror]
    input_weights = np.concatenate([weights["input"], weights["bias"][:, None]], axis=1)
    from_input = x @ _by_gate(input_weights, cell)

    states, final, through_time = _recur(cell, weights, from_input, batch, training, carry)

    def backward(d_outputs: Floats) -> tuple[Floats, Weights]:
        d_from_input, gradients = through_time(_split_directions(d_outputs, n_directions, batch))
        d_input_weights = x.mT @ d_from_input
        gradients["input"] = d_input_weights[:, :-1]
        gradients["bias"] = d_input_weights[:, -1]
        d_x = d_from_input @ weights["input"].mT
        return d_x[0] if n_directions == 1 else d_x[0] + d_x[1, batch.mirror], gradients

    outputs = states[0] if n_directions == 1 else np.hstack([states[0], states[1, batch.mirror]])
    return outputs, final, backward


def _recur(
    cell: Cell,
    weights: Weights,
    from_input: Floats,
    batch: PackedBatch,
    training: Training | None,
    carry: Carry | None,
) -> tuple[Floats, Floats, BackwardWithWeights]:
    """The loop: (gates, directions, tokens, hidden) -> (directions, tokens, hidden)."""
    _, n_directions, n_tokens, hidden = from_input.shape
    dtype = from_input.dtype
    state_shape = (cell.n_states, n_directions, len(batch), hidden)
    recurrent = np.ascontiguousarray(_by_gate(weights["recurrent"], cell))
    if cell.separate_products:
        recurrent_bias = _by_gate(weights["recurrent_bias"][:, None], cell)
    mask = None  # one for each sequence, the same at every step (Gal & Ghahramani, 2016)
    if training and training.recurrent_dropout:
        mask = dropout_mask(state_shape[1:], training.recurrent_dropout, training.rng, dtype)

    initial_state = np.zeros(state_shape, dtype)
    if "initial_state" in weights:
        initial_state[:] = weights["initial_state"][:, :, None]
    if carry:
        initial_state[:, :, carry.continues] = carry.state[:, :, carry.continues]
    state: State = list(initial_state)
    final_state = np.empty_like(initial_state)
    outputs = np.empty((n_directions, n_tokens, hidden), dtype)
    tape = []
    h_read = [outputs[:, :0]]
    for step in batch.steps:
        n = step.stop - step.start
        if n < state[0].shape[1]:
            final_state[:, :, : state[0].shape[1]] = state
            state = [part[:, :n] for part in state]
        h = state[0] if mask is None else state[0] * mask[:, :n]
        from_state = h @ recurrent
        if cell.separate_products:
            from_state += recurrent_bias
        state, step_backward = cell.step(from_input[:, :, step], from_state, state)
        outputs[:, step] = state[0]
        if training:
            tape.append(step_backward)
            h_read.append(h)
    final_state[:, :, : state[0].shape[1]] = state

    def backward(d_outputs: Floats) -> tuple[Floats, Weights]:
        # Stored with the gates side by side, so that each later product is a single one.
        d_from_input = np.empty((n_directions, n_tokens, cell.n_gates * hidden), dtype)
        d_from_state = np.empty_like(d_from_input) if cell.separate_products else d_from_input
        input_gates, state_gates = _by_gate(d_from_input, cell), _by_gate(d_from_state, cell)
        transposed = np.ascontiguousarray(weights["recurrent"].mT)
        passes = _truncation(batch, training, dtype)

        d_carried = np.zeros(state_shape, dtype)
        for step in reversed(batch.steps):
            n = step.stop - step.start
            d_state = d_carried[:, :, :n]
            d_h = d_state[0]
            d_h += d_outputs[:, step]
            input_gates[:, :, step], d_product, d_direct = tape.pop()(d_state)
            if cell.separate_products:
                state_gates[:, :, step] = d_product
            np.matmul(d_from_state[:, step], transposed, out=d_h)
            if mask is not None:
                d_h *= mask[:, :n]
            if d_direct is not None:
                d_h += d_direct
            if passes is not None:
                d_state *= passes[step]
            if len(tape) % 16 == 15:
                _flush_to_zero(d_state)

        gradients = {"recurrent": np.concatenate(h_read, axis=1).mT @ d_from_state}
        if cell.separate_products:
            gradients["recurrent_bias"] = d_from_state.sum(axis=1)
        if "initial_state" in weights:
            begun = ~carry.continues if carry else slice(None)
            gradients["initial_state"] = d_carried[:, :, begun].sum(axis=2)
        return d_from_input, gradients

    return outputs, final_state, backward


def _flush_to_zero(gradient: Floats) -> None:
    """Zero what has all but vanished: many CPUs are a hundred times slower on subnormal numbers."""
    gradient[np.abs(gradient) < np.finfo(gradient.dtype).tiny ** 0.75] = 0


def _truncation(batch: PackedBatch, training: Training | None, dtype: np.dtype) -> Floats | None:
    """0 at each position from which no gradient flows to the step before, and 1 elsewhere.

    Windows are counted from the end, so a loss on the last state reaches back `bptt_steps` whole.
    """
    if training is None or training.bptt_steps is None:
        return None
    opens_window = (batch.steps_left + 1) % training.bptt_steps == 0
    return (~opens_window | (batch.time == 0)).astype(dtype)[:, None]


def _by_gate(fused: Floats, cell: Cell) -> Floats:
    """A view of (directions, rows, gates * hidden) as (gates, directions, rows, hidden)."""
    n_directions, n_rows, width = fused.shape
    gates = fused.reshape(n_directions, n_rows, cell.n_gates, width // cell.n_gates)
    return gates.transpose(2, 0, 1, 3)


def _split_directions(joined: Floats, n_directions: int, batch: PackedBatch) -> Floats:
    """(tokens, directions * hidden) -> (directions, tokens, hidden), each in its own time."""
    if n_directions == 1:
        return joined[None]
    hidden = joined.shape[1] // 2
    return np.stack([joined[:, :hidden], joined[batch.mirror, hidden:]])
