"""Run a pooled network over many copies of one sequence, each of which lacks one of its tokens.

They are nearly alike, so their inputs are one table, and an index into it. A layer that reads a
token at a time runs once over the table. The first recurrent layer runs only from where the copies
leave the whole sequence, and only until their states have come back to its states.
"""

from functools import reduce
from itertools import accumulate

import numpy as np

from skrnn._nn.cells import State
from skrnn._nn.layer import Context, Layer, add, chain
from skrnn._nn.pooling import Pooling
from skrnn._nn.recurrent import layer_weights
from skrnn._nn.stack import Recurrent
from skrnn._nn.types import Floats, Ints

_STEPS_PER_CHECK = 16
_ROUNDINGS = 16
"""States that differ by no more than this many are the same."""


class Deletions:
    """For one network and one sequence, of `length` tokens."""

    def __init__(self, network: Layer, length: int) -> None:
        self.network, self.length = network, length
        self._whole_states: dict[int, Floats] = {}

    def run(self, ctx: Context, n_rows: int, index: Ints) -> Floats:
        """(copies, outputs), where `ctx.batch` is the copies.

        `ctx.inputs` is the table, of `n_rows`, which starts with the whole sequence. `index` is
        (length - 1, copies): each token's row in it.
        """
        return self._apply(self.network, np.empty((n_rows, 0), np.float32), index, ctx)[0]

    def _apply(
        self, layer: Layer, x: Floats, index: Ints | None, ctx: Context
    ) -> tuple[Floats, Ints | None]:
        """x is a table until a layer reads across tokens. From then on there is no index."""
        if isinstance(layer, chain):
            for each in layer.layers:
                x, index = self._apply(each, x, index, ctx)
            return x, index
        if isinstance(layer, add):
            return reduce(np.add, (self._apply(p, x, index, ctx)[0] for p in layer.layers)), None
        if index is not None and isinstance(layer, Pooling):
            return layer(x.take(index.ravel(), axis=0), ctx)[0], None
        if index is not None and isinstance(layer, Recurrent):
            n_directions = 1 + layer.stack.bidirectional
            h = np.empty((*index.shape, n_directions, layer.stack.hidden_size), x.dtype)
            for direction in range(n_directions):
                self._recur(
                    _Stepper(layer, direction, x, ctx), direction, index, h[:, :, direction]
                )
            return h.reshape(index.size, -1), None
        return layer(x, ctx)[0], index

    def _recur(self, step: "_Stepper", direction: int, index: Ints, h: Floats) -> None:
        """Fill in one direction's states: (length - 1, copies, hidden)."""
        tokens = np.arange(self.length)[:, None]
        if direction:
            tokens, index, h = tokens[::-1], index[::-1], h[::-1]
        if direction not in self._whole_states:
            self._whole_states[direction] = np.array(
                list(accumulate(tokens, step, initial=step.start))
            )
        whole = self._whole_states[direction]  # whole[t] is the state before step t

        # Before the gap a copy's step t is the whole sequence's step t, and after it step t + 1.
        first = np.append(np.flatnonzero((index != tokens[:-1]).any(axis=1)), len(index))[0]
        last = np.flatnonzero((index != tokens[1:]).any(axis=1)).max(initial=0)
        h[:first] = whole[1 : first + 1, 0]
        state: State = whole[first].repeat(index.shape[1], axis=1)
        tolerance = _ROUNDINGS * float(np.finfo(h.dtype).eps)
        for t in range(first, len(index)):
            state = step(state, index[t])
            h[t] = state[0]
            is_due = t >= last and t % _STEPS_PER_CHECK == 0
            if is_due and np.allclose(state, whole[t + 2], tolerance, tolerance):
                h[t + 1 :] = whole[t + 3 :, 0]
                break


class _Stepper:
    """One direction of a layer, with U x + b worked out for every row of a table."""

    def __init__(self, layer: Recurrent, direction: int, table: Floats, ctx: Context) -> None:
        self.cell, self.hidden = layer.cell, layer.stack.hidden_size
        weights = layer_weights(ctx.weights, layer.depth)
        self.from_input = self._by_gate(
            table @ weights["input"][direction] + weights["bias"][direction]
        )
        self.recurrent = self._by_gate(weights["recurrent"][direction])
        if self.cell.separate_products:
            self.recurrent_bias = self._by_gate(weights["recurrent_bias"][direction, None])
        self.start: State = np.zeros((self.cell.n_states, 1, self.hidden), table.dtype)
        if "initial_state" in weights:
            self.start = weights["initial_state"][:, direction, None]

    def __call__(self, state: State, rows: Ints) -> State:
        from_state = state[0] @ self.recurrent
        if self.cell.separate_products:
            from_state += self.recurrent_bias
        return self.cell.step(self.from_input.take(rows, axis=1), from_state, state)[0]

    def _by_gate(self, fused: Floats) -> Floats:
        """(rows, gates * hidden) -> (gates, rows, hidden)"""
        return np.ascontiguousarray(fused.reshape(len(fused), -1, self.hidden).swapaxes(0, 1))
