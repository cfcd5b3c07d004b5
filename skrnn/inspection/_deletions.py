"""A pooled model's outputs for a long sequence without each of its tokens in turn.

The copies are alike, so their inputs are one table, and an index into it. A tokenwise layer runs
once over the table. The first recurrent layer runs only from where the copies leave the whole
sequence, and only until their states have come back to its states. Any other layer gets the copies.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._core.caching import cached_property
from skrnn._core.threads import one_blas_thread
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.cells import CellState
from skrnn._nn.layer import Context, Gathered, Layer, add, chain
from skrnn._nn.packing import PackedBatch
from skrnn._nn.recurrent import layer_weights
from skrnn._nn.stack import Recurrent
from skrnn._preprocessing.rows import Rows
from skrnn._training.model import Model
from skrnn.text.tokens import Tokens

_STATES_AT_ONCE, _COPIES_AT_ONCE = 1 << 24, 256
_STEPS_PER_CHECK = 16
_ROUNDINGS = 16
"""States that differ by no more than this many are the same."""


def without(row: Any, i: int) -> Any:
    return row[:i] + row[i + 1 :] if isinstance(row, list) else np.delete(row, i, axis=0)


def leave_one_out(model: Model, kind: Kind, row: Any, reach: int) -> Floats:
    """(tokens + 1, outputs): the last is for the whole row. A stop word's is the same.

    `reach` is how far away a token can change another's features.
    """
    outputs = model.predict(Sequences(kind, [row]), None).repeat(len(row) + 1, axis=0)
    alone = model.preprocessor.rows(Sequences(kind, [row[i : i + 1] for i in range(len(row))]))
    read = np.flatnonzero(alone.lengths)
    row = [row[i] for i in read] if isinstance(row, list) else row[read]
    if len(row) < 2:
        outputs[read] = model.predict(Sequences(kind, [row[:0]]), None)
        return outputs

    states: dict[Any, Floats] = {}
    width = model.stack.width + model.head.n_outputs
    size = min(max(_STATES_AT_ONCE // (len(row) * width), 1), _COPIES_AT_ONCE)
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        for gaps in np.split(np.arange(len(row)), range(size, len(row), size)):
            rows, index = _copies(model, kind, row, gaps, reach)
            outputs[read[gaps]] = _outputs(model, states, rows, index)
    return outputs


def _copies(model: Model, kind: Kind, row: Any, gaps: Ints, reach: int) -> tuple[Rows, Ints]:
    """The row and an excerpt around each gap; and, as (steps, copies), the copies' tokens in those.

    A copy takes its excerpt's features near its deleted token, and the whole row's elsewhere.
    """
    starts = np.maximum(gaps - 2 * reach, 0)
    excerpts = [
        without(row[start : gap + 2 * reach + 1], gap - start)
        for start, gap in zip(starts.tolist(), gaps.tolist(), strict=True)
    ]
    rows = model.preprocessor.rows(Sequences(kind, [row, *excerpts]))
    steps = np.arange(len(row) - 1)[:, None]
    is_near = (gaps - reach <= steps) & (steps < gaps + reach)
    return rows, np.where(is_near, rows.offsets[1:-1] + steps - starts, steps + (steps >= gaps))


def _outputs(model: Model, whole_states: dict[Any, Floats], rows: Rows, index: Ints) -> Floats:
    (n_steps, n_copies), table = index.shape, np.arange(rows.offsets[-1])
    offsets = n_steps * np.arange(n_copies + 1)
    inputs = Gathered(model.transform(rows), table)
    batch = PackedBatch(offsets, np.arange(n_copies))
    copies = Deletions(Context(model.weights, batch, inputs), index, whole_states)
    tokens = Tokens(rows.tokens.types, Ragged(rows.tokens.index.values[index.T.ravel()], offsets))
    scores = copies.apply(model.layers, np.empty((len(table), 0), np.float32), is_table=True)[0]
    scores = model.blended(scores, model.linear_scores(Rows(tokens)), batch)
    return model.head.decode(scores, copies.of_tokens)


@dataclass(frozen=True)
class Deletions:
    of_table: Context
    """Its inputs are the table, which starts with the whole sequence. Its batch is the copies."""
    index: Ints
    """(length - 1, copies): each token's row in the table."""
    whole_states: dict[tuple[Recurrent, int], Floats]
    """Each layer's and direction's states in the whole sequence, filled in when first needed."""

    @cached_property
    def of_tokens(self) -> Context:
        ctx = self.of_table
        return Context(ctx.weights, ctx.batch, Gathered(ctx.inputs, self.index.ravel()))

    def apply(self, layer: Layer, x: Floats, is_table: bool) -> tuple[Floats, bool]:
        """x is a table until a layer reads across tokens. From then on it is the copies' own."""
        index = self.index
        if not is_table:
            return layer(x, self.of_tokens)[0], False
        if layer.is_tokenwise:
            return layer(x, self.of_table)[0], True
        if type(layer) is chain:
            for each in layer.layers:
                x, is_table = self.apply(each, x, is_table)
            return x, is_table
        if type(layer) is add:
            paths = (self.apply(path, x, True) for path in layer.layers)
            return reduce(np.add, (y[index.ravel()] if table else y for y, table in paths)), False
        if type(layer) is Recurrent:
            n_directions = 1 + layer.stack.bidirectional
            h = np.empty((*index.shape, n_directions, layer.stack.hidden_size), x.dtype)
            for direction in range(n_directions):
                step = _Stepper(layer, direction, x, self.of_table)
                self._recur(step, (layer, direction), index, h[:, :, direction])
            return h.reshape(index.size, -1), False
        return layer(x.take(index.ravel(), axis=0), self.of_tokens)[0], False

    def _recur(self, step: "_Stepper", key: tuple[Recurrent, int], index: Ints, h: Floats) -> None:
        """Fill in one direction's states: (length - 1, copies, hidden)."""
        tokens = np.arange(len(index) + 1)[:, None]
        if key[1]:  # the backward direction
            tokens, index, h = tokens[::-1], index[::-1], h[::-1]
        if key not in self.whole_states:
            self.whole_states[key] = np.array(list(accumulate(tokens, step, initial=step.start)))
        whole = self.whole_states[key]  # whole[t] is the state before step t

        # Before the gap a copy's step t is the whole sequence's step t, and after it step t + 1.
        first = np.append(np.flatnonzero((index != tokens[:-1]).any(axis=1)), len(index))[0]
        last = np.flatnonzero((index != tokens[1:]).any(axis=1)).max(initial=0)
        h[:first] = whole[1 : first + 1, 0]
        state: CellState = whole[first].repeat(index.shape[1], axis=1)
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
        self.start: CellState = np.zeros((self.cell.n_states, 1, self.hidden), table.dtype)
        if "initial_state" in weights:
            self.start = weights["initial_state"][:, direction, None]

    def __call__(self, state: CellState, rows: Ints) -> CellState:
        from_state = state[0] @ self.recurrent
        if self.cell.separate_products:
            from_state += self.recurrent_bias
        return self.cell.step(self.from_input.take(rows, axis=1), from_state, state)[0]

    def _by_gate(self, fused: Floats) -> Floats:
        """(rows, gates * hidden) -> (gates, rows, hidden)"""
        return np.ascontiguousarray(fused.reshape(len(fused), -1, self.hidden).swapaxes(0, 1))
