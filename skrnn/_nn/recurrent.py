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
States are stored as (tokens, directions, hidden), so that those of one step are contiguous.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skrnn._nn.cells import Cell, CellState, StepGradients
from skrnn._nn.layer import Context
from skrnn._nn.linear import dropout_mask
from skrnn._nn.packing import PackedBatch
from skrnn._nn.types import Backprop, Floats, Ints, Training, Weights

_WINDOW_TOKENS = 512
_STEPS_BETWEEN_FLUSHES = 16


def layer_weights(weights: Weights, depth: int) -> Weights:
    prefix = f"layer{depth}."
    return {name.removeprefix(prefix): w for name, w in weights.items() if name.startswith(prefix)}


@np.errstate(over="ignore")  # in the exp of a saturated gate
def run_rnn(cell: Cell, depth: int, inputs: Floats, ctx: Context) -> tuple[Floats, Backprop]:
    """(tokens, inputs) -> (tokens, directions * hidden). Only training keeps a tape."""
    batch, carry, weights = ctx.batch, ctx.carry, layer_weights(ctx.weights, depth)
    n_directions, hidden, _ = weights["recurrent"].shape
    # Where, in the batch, each direction finds the token that it reads at each of its positions.
    if ctx.training and ctx.training.max_steps and batch.lengths[0] > ctx.training.max_steps:
        batch, positions = batch.in_chunks(ctx.training.max_steps)
        order = np.array([positions, positions[batch.mirror]][:n_directions])
        inverse = order.argsort(axis=1)
    else:
        order = inverse = np.array([np.arange(len(inputs)), batch.mirror][:n_directions])

    state = np.zeros((cell.n_states, n_directions, len(batch), hidden), inputs.dtype)
    if "initial_state" in weights:
        state[:] = weights["initial_state"][:, :, None]
    if carry:
        state[:, :, carry.continues] = carry.state[depth][:, :, carry.continues]
    recurrence = _Recurrence(cell, weights, batch, ctx.training)
    states = recurrence.forward(inputs, order, state.swapaxes(1, 2))
    ctx.final_states.append(state)
    outputs = states[inverse.T, np.arange(n_directions)]

    def backprop(d_outputs: Floats) -> Floats:
        n_trained, d_inputs = ctx.n_trained(inputs), np.zeros_like(inputs)
        d_states = d_outputs.reshape(-1, n_directions, hidden)[order.T, np.arange(n_directions)]
        d_read, d_start, gradients = recurrence.backward(d_states, n_trained)
        if "initial_state" in weights:
            starts_here = ~carry.continues if carry else slice(None)
            gradients["initial_state"] = d_start[:, starts_here].sum(axis=1)
        for name, gradient in gradients.items():
            ctx.add_gradient(f"layer{depth}.{name}", gradient)
        first, *other = (d.take(own, axis=0) for d, own in zip(d_read, inverse, strict=True))
        d_inputs[:, :n_trained] = sum(other, first)
        return d_inputs

    return outputs.reshape(len(inputs), n_directions * hidden), backprop


class _Window(NamedTuple):
    """What the backward pass needs of a run of steps."""

    positions: slice
    steps: list[slice]
    """Counted from the window's first position."""
    x: Floats
    """(directions, tokens, inputs + 1)"""
    h_read: list[Floats]
    backprops: list[Callable[[CellState], StepGradients]]


class _Recurrence:
    """The loops over one batch's steps, forward and backward."""

    def __init__(
        self, cell: Cell, weights: Weights, batch: PackedBatch, training: Training | None
    ) -> None:
        self.cell, self.weights, self.batch, self.training = cell, weights, batch, training
        # b is the weight of a constant input, so U x + b is one product, and so is its gradient.
        self.biased = np.concatenate([weights["input"], weights["bias"][:, None]], axis=1)
        self.tape: list[_Window] = []
        self.mask = self.bptt_mask = None
        (n_directions, hidden, _), dtype = weights["recurrent"].shape, self.biased.dtype
        if training and training.recurrent_dropout:
            # One mask for each sequence, the same at every step (Gal & Ghahramani, 2016).
            shape = (n_directions, len(batch), hidden)
            mask = dropout_mask(shape, training.recurrent_dropout, training.rng, dtype)
            self.mask = np.ascontiguousarray(mask.swapaxes(0, 1))
        if training and training.bptt_steps:
            # Counted from the end, so that a loss on the last state reaches `bptt_steps` back.
            cut = ((batch.steps_left + 1) % training.bptt_steps == 0) & (batch.time > 0)
            self.bptt_mask = (~cut).astype(dtype)[:, None, None]

    def forward(self, inputs: Floats, order: Ints, carried: Floats) -> Floats:
        """(tokens, inputs) -> (tokens, directions, hidden), each direction in its own `order`.

        In place, it turns `carried`, (states, sequences, directions, hidden), from each sequence's
        first state into its last.
        """
        cell, mask = self.cell, self.mask
        U, W = self._by_gate(self.biased), self._by_gate(self.weights["recurrent"])
        if cell.separate_products:
            bias = self._by_gate(self.weights["recurrent_bias"][:, None]).swapaxes(1, 2).copy()
        with_ones = np.hstack([inputs, np.ones((len(inputs), 1), inputs.dtype)])
        states = np.empty((len(inputs), *carried.shape[2:]), inputs.dtype)
        state: CellState = carried.copy()
        n = len(self.batch)
        for positions, steps in self.batch.windows(_WINDOW_TOKENS):
            window = _Window(positions, steps, with_ones.take(order[:, positions], axis=0), [], [])
            from_input, outputs = _product(window.x, U), states[positions]
            for step in steps:
                if step.stop - step.start < n:
                    n = step.stop - step.start
                    for last, part in zip(carried, state, strict=True):
                        last[n : len(part)] = part[n:]
                    state = [part[:n] for part in state]
                h = state[0] if mask is None else state[0] * mask[:n]
                from_state = _product(h.swapaxes(0, 1), W)
                if cell.separate_products:
                    from_state += bias
                state, backprop = cell.step(from_input[:, step], from_state, state)
                outputs[step] = state[0]
                if self.training:
                    window.h_read.append(h)
                    window.backprops.append(backprop)
            if self.training:
                self.tape.append(window)
        carried[:, :n] = state
        return states

    def backward(self, d_states: Floats, n_trained: int) -> tuple[Floats, Floats, Weights]:
        """The gradients of the first `n_trained` inputs, (directions, tokens, n_trained), of the
        first states, and of the weights."""
        cell, (n_tokens, n_directions, hidden) = self.cell, d_states.shape
        d_inputs = np.empty((n_directions, n_tokens, n_trained), d_states.dtype)
        d_carried = np.zeros((cell.n_states, len(self.batch), n_directions, hidden), d_states.dtype)
        d_biased = np.zeros_like(self.biased)
        names = ["recurrent", "recurrent_bias"] if cell.separate_products else ["recurrent"]
        gradients = {name: np.zeros_like(self.weights[name]) for name in names}
        while self.tape:
            window = self.tape.pop()
            d_from_input, d_from_state = self._through_time(window, d_states, d_carried)
            d_biased += window.x.mT @ d_from_input
            h_read = np.concatenate(window.h_read).swapaxes(0, 1)
            gradients["recurrent"] += h_read.mT @ d_from_state
            if cell.separate_products:
                gradients["recurrent_bias"] += np.ones_like(window.x[0, :, 0]) @ d_from_state
            U = self.weights["input"][:, :n_trained]
            np.matmul(d_from_input, U.mT, out=d_inputs[:, window.positions])
        gradients["input"], gradients["bias"] = d_biased[:, :-1].copy(), d_biased[:, -1].copy()
        return d_inputs, d_carried, gradients

    def _through_time(
        self, window: _Window, d_states: Floats, d_carried: Floats
    ) -> tuple[Floats, Floats]:
        """The gradients of a window's U x + b and W h: (directions, tokens, gates * hidden).

        In place, it turns `d_carried` from the gradient of the state after the window into that of
        the state before.
        """
        cell, mask, W_T = self.cell, self.mask, self.weights["recurrent"].mT
        # Stored with the gates side by side, so that each later product is a single one.
        d_from_input = np.empty((*window.x.shape[:2], W_T.shape[1]), d_states.dtype)
        d_from_state = np.empty_like(d_from_input) if cell.separate_products else d_from_input
        input_gates = self._by_gate(d_from_input).swapaxes(1, 2)
        state_gates = self._by_gate(d_from_state).swapaxes(1, 2)
        d_outputs, n = d_states[window.positions], 0
        first_time = int(self.batch.time[window.positions.start])
        for time, step in reversed(list(enumerate(window.steps, first_time))):
            if step.stop - step.start > n:
                n = step.stop - step.start
                d_state = list(d_carried[:, :n])
                d_h = d_state[0]
            d_h += d_outputs[step]
            input_gates[:, step], d_product, d_direct = window.backprops.pop()(d_state)
            if cell.separate_products:
                state_gates[:, step] = d_product
            np.matmul(d_from_state[:, step], W_T, out=d_h.swapaxes(0, 1))
            if mask is not None:
                d_h *= mask[:n]
            if d_direct is not None:
                d_h += d_direct
            if self.bptt_mask is not None:
                d_carried[:, :n] *= self.bptt_mask[window.positions][step]
            if time and time % _STEPS_BETWEEN_FLUSHES == 0:
                # Many CPUs are a hundred times slower on subnormal numbers, so stop short of those.
                d_carried[np.abs(d_carried) < np.finfo(d_carried.dtype).tiny ** 0.6] = 0
        return d_from_input, d_from_state

    def _by_gate(self, fused: Floats) -> Floats:
        """A view of (directions, rows, gates * hidden) as (gates, directions, rows, hidden)."""
        n_directions, n_rows, _ = fused.shape
        return fused.reshape(n_directions, n_rows, self.cell.n_gates, -1).transpose(2, 0, 1, 3)


def _product(rows: Floats, by_gate: Floats) -> Floats:
    """(directions, rows, inputs) times (gates, directions, inputs, hidden), laid out for a cell."""
    n_gates, n_directions, _, hidden = by_gate.shape
    product = np.empty((n_gates, rows.shape[1], n_directions, hidden), rows.dtype)
    np.matmul(rows, by_gate, product.swapaxes(1, 2))
    return product
