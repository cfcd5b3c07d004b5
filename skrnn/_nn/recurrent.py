"""One recurrent layer over a packed batch, and backpropagation through time.

Its weights, named "layer{depth}.input" and so on, for G gates of H units in each of D directions:

    input            (D, inputs, G * H)      U
    recurrent        (D, H, G * H)           W
    bias             (D, G * H)              b
    recurrent_bias   (D, G * H)              c, where the cell has `separate_products`
    initial_state    (states, D, H)          where it is learned; otherwise it is zero

The second direction is a forward pass over the mirrored sequences, so one loop runs both.
Only `W h` has to wait for the step before. Every other product is taken for a whole window of
steps at once: enough of them to make it fast, and few enough for its result to stay in the cache.
"""

from collections.abc import Callable

import numpy as np

from skrnn._nn.cells import Cell, CellState
from skrnn._nn.dropout import dropout_mask
from skrnn._nn.layer import Context
from skrnn._nn.packing import PackedBatch
from skrnn._nn.types import Backprop, Floats, Ints, Training, Weights

_WINDOW_STEPS, _WINDOW_TOKENS = 16, 512


def layer_weights(weights: Weights, depth: int) -> Weights:
    prefix = f"layer{depth}."
    return {name.removeprefix(prefix): w for name, w in weights.items() if name.startswith(prefix)}


@np.errstate(over="ignore")  # in the exp of a saturated gate
def run_rnn(cell: Cell, depth: int, inputs: Floats, ctx: Context) -> tuple[Floats, Backprop]:
    """(tokens, inputs) -> (tokens, directions * hidden). Only training keeps a tape."""
    batch, carry = ctx.batch, ctx.carry
    positions: Ints = np.arange(len(inputs))
    if ctx.training and ctx.training.max_steps and batch.lengths[0] > ctx.training.max_steps:
        batch, positions = batch.in_chunks(ctx.training.max_steps)
    weights = layer_weights(ctx.weights, depth)
    n_directions, hidden, _ = weights["recurrent"].shape
    state = np.zeros((cell.n_states, n_directions, len(batch), hidden), inputs.dtype)
    if "initial_state" in weights:
        state[:] = weights["initial_state"][:, :, None]
    if carry:
        state[:, :, carry.continues] = carry.state[depth][:, :, carry.continues]

    # Where, in the batch, each direction finds the token that it reads at each of its positions.
    order = np.array([positions, positions[batch.mirror]][:n_directions])
    direction = np.arange(n_directions)[:, None]
    recurrence = _Recurrence(cell, weights, batch, ctx.training)
    outputs = np.empty((len(inputs), n_directions, hidden), inputs.dtype)
    tape, window = [], _WINDOW_TOKENS // len(batch) or 1
    if ctx.training:
        window = min(window, _WINDOW_STEPS)
    for first in range(0, len(batch.steps), window):
        steps = batch.steps[first : first + window]
        read = order[:, steps[0].start : steps[-1].stop]
        x = inputs.take(read, axis=0)  # which is twice as fast as indexing
        outputs[read, direction], state, backprop = recurrence.run(x, steps, state)
        if ctx.training:
            tape.append((read, backprop))
    ctx.final_states.append(state)

    def backprop_rnn(d_joined: Floats) -> Floats:
        d_outputs = d_joined.reshape(-1, hidden)
        d_inputs = np.empty((n_directions, *inputs.shape), inputs.dtype)
        d_state = np.zeros_like(state)
        gradients = {name: np.zeros_like(weight) for name, weight in weights.items()}
        while tape:
            read, backprop = tape.pop()
            d_window = d_outputs.take(read * n_directions + direction, axis=0)
            d_inputs[direction, read] = backprop(d_window, d_state, gradients)
            # Many CPUs are a hundred times slower on subnormal numbers, so stop short of those.
            d_state[np.abs(d_state) < np.finfo(d_state.dtype).tiny ** 0.6] = 0
        if "initial_state" in weights:
            starts_here = ~carry.continues if carry else slice(None)
            gradients["initial_state"] = d_state[:, :, starts_here].sum(axis=2)
        for name, gradient in gradients.items():
            ctx.add_gradient(f"layer{depth}.{name}", gradient)
        return sum(d_inputs[1:], d_inputs[0])

    return outputs.reshape(len(inputs), n_directions * hidden), backprop_rnn


class _Recurrence:
    """A layer's weights, laid out for one batch, and the loop over a window of its steps."""

    def __init__(
        self, cell: Cell, weights: Weights, batch: PackedBatch, training: Training | None
    ) -> None:
        self.cell, self.weights, self.training = cell, weights, training
        # b is the weight of a constant input, so U x + b is one product, and so is its gradient.
        biased = np.concatenate([weights["input"], weights["bias"][:, None]], axis=1)
        self.input = self._by_gate(biased)
        self.recurrent = np.ascontiguousarray(self._by_gate(weights["recurrent"]))
        self.mask = self.bptt_mask = None
        if training:
            self.transposed = np.ascontiguousarray(weights["recurrent"].mT)
        if training and training.recurrent_dropout:
            # One mask for each sequence, the same at every step (Gal & Ghahramani, 2016).
            shape = (len(biased), len(batch), self.recurrent.shape[-1])
            self.mask = dropout_mask(shape, training.recurrent_dropout, training.rng, biased.dtype)
        if training and training.bptt_steps:
            # Counted from the end, so that a loss on the last state reaches `bptt_steps` back.
            cut = ((batch.steps_left + 1) % training.bptt_steps == 0) & (batch.time > 0)
            self.bptt_mask = (~cut).astype(biased.dtype)[:, None]

    def run(
        self, inputs: Floats, steps: list[slice], start: Floats
    ) -> tuple[Floats, Floats, Callable[[Floats, Floats, Weights], Floats]]:
        """(directions, tokens, inputs) -> (directions, tokens, hidden), and the state after them.

        The backprop function returns the inputs' gradient. In place, it turns the gradient of the
        state after the window into that of the state before, and adds to those of the weights.
        """
        cell, mask = self.cell, self.mask
        x = np.concatenate([inputs, np.ones_like(inputs[:, :, :1])], axis=2)
        from_input = x @ self.input
        local = [slice(step.start - steps[0].start, step.stop - steps[0].start) for step in steps]

        outputs = np.empty(from_input.shape[1:], x.dtype)
        end = start.copy()
        state: CellState = list(start[:, :, : local[0].stop])
        tape, h_read = [], []
        for step in local:
            n = step.stop - step.start
            if n < state[0].shape[1]:
                end[:, :, : state[0].shape[1]] = state
                state = [part[:, :n] for part in state]
            h = state[0] if mask is None else state[0] * mask[:, :n]
            from_state = h @ self.recurrent
            if cell.separate_products:
                from_state += self._by_gate(self.weights["recurrent_bias"][:, None])
            state, backprop_step = cell.step(from_input[:, :, step], from_state, state)
            outputs[:, step] = state[0]
            if self.training:
                tape.append(backprop_step)
                h_read.append(h)
        end[:, :, : state[0].shape[1]] = state

        def backprop(d_outputs: Floats, d_carried: Floats, gradients: Weights) -> Floats:
            # Stored with the gates side by side, so that each later product is a single one.
            d_from_input = np.empty((*x.shape[:2], self.transposed.shape[1]), x.dtype)
            d_from_state = np.empty_like(d_from_input) if cell.separate_products else d_from_input
            input_gates, state_gates = self._by_gate(d_from_input), self._by_gate(d_from_state)
            for step, in_batch in zip(reversed(local), reversed(steps), strict=True):
                n = step.stop - step.start
                d_state = d_carried[:, :, :n]
                d_h = d_state[0]
                d_h += d_outputs[:, step]
                input_gates[:, :, step], d_product, d_direct = tape.pop()(d_state)
                if cell.separate_products:
                    state_gates[:, :, step] = d_product
                np.matmul(d_from_state[:, step], self.transposed, out=d_h)
                if mask is not None:
                    d_h *= mask[:, :n]
                if d_direct is not None:
                    d_h += d_direct
                if self.bptt_mask is not None:
                    d_state *= self.bptt_mask[in_batch]

            d_biased = x.mT @ d_from_input
            gradients["input"] += d_biased[:, :-1]
            gradients["bias"] += d_biased[:, -1]
            gradients["recurrent"] += np.concatenate(h_read, axis=1).mT @ d_from_state
            if cell.separate_products:
                gradients["recurrent_bias"] += d_from_state.sum(axis=1)
            return d_from_input @ self.weights["input"].mT

        return outputs, end, backprop

    def _by_gate(self, fused: Floats) -> Floats:
        """A view of (directions, rows, gates * hidden) as (gates, directions, rows, hidden)."""
        n_directions, n_rows, _ = fused.shape
        return fused.reshape(n_directions, n_rows, self.cell.n_gates, -1).transpose(2, 0, 1, 3)
