"""A pooled model's outputs for a long sequence without each of its tokens in turn.

The copies are alike, so their inputs are one table, and an index into it. A tokenwise layer runs
once over the table. The first recurrent layer runs on one copy for as long as they all agree. Any
other layer gets the copies.
"""

from functools import reduce
from typing import Any

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._core.threads import one_blas_thread
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.cells import CellState
from skrnn._nn.layer import Context, Gathered, Layer, add, chain
from skrnn._nn.packing import PackedBatch
from skrnn._nn.recurrent import layer_weights
from skrnn._nn.stack import Recurrent
from skrnn._nn.types import Weights
from skrnn._preprocessing.rows import Rows
from skrnn._training.model import Model
from skrnn.text.tokens import Tokens

_STATES_AT_ONCE, _COPIES_AT_ONCE = 1 << 24, 256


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

    width = model.stack.width + model.head.n_outputs
    size = min(max(_STATES_AT_ONCE // (len(row) * width), 1), _COPIES_AT_ONCE)
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        for gaps in np.split(np.arange(len(row)), range(size, len(row), size)):
            rows, index = _copies(model, kind, row, gaps, reach)
            outputs[read[gaps]] = _outputs(model, rows, index)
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


def _outputs(model: Model, rows: Rows, index: Ints) -> Floats:
    (n_steps, n_copies), table = index.shape, np.arange(rows.offsets[-1])
    offsets, inputs = n_steps * np.arange(n_copies + 1), model.transform(rows)
    batch = PackedBatch(offsets, np.arange(n_copies))
    of_table = Context(model.weights, batch, Gathered(inputs, table))
    of_copies = Context(model.weights, batch, Gathered(of_table.inputs, index.ravel()))

    def apply(layer: Layer, x: Floats, is_table: bool) -> tuple[Floats, bool]:
        """x is a table until a layer reads across tokens. From then on it is the copies' own."""
        if not is_table:
            return layer(x, of_copies)[0], False
        if layer.is_tokenwise:
            return layer(x, of_table)[0], True
        if type(layer) is chain:
            for each in layer.layers:
                x, is_table = apply(each, x, is_table)
            return x, is_table
        if type(layer) is add:
            paths = (apply(path, x, True) for path in layer.layers)
            return reduce(np.add, (y[index.ravel()] if table else y for y, table in paths)), False
        if type(layer) is Recurrent:
            return _states(layer, model.weights, x, index), False
        return layer(x.take(index.ravel(), axis=0), of_copies)[0], False

    scores = apply(model.layers, np.empty((len(table), 0), np.float32), is_table=True)[0]
    tokens = Tokens(rows.tokens.types, Ragged(rows.tokens.index.values[index.T.ravel()], offsets))
    scores = model.blended(scores, model.linear_scores(Rows(tokens)), batch)
    return model.head.decode(scores, of_copies)


def _states(layer: Recurrent, weights: Weights, table: Floats, index: Ints) -> Floats:
    """The layer's output for the copies, with U x + b worked out once for each row of the table."""
    cell, own, hidden = layer.cell, layer_weights(weights, layer.depth), layer.stack.hidden_size
    n_directions = 1 + layer.stack.bidirectional
    starts = own.get("initial_state", np.zeros((cell.n_states, n_directions, hidden), table.dtype))
    h = np.empty((*index.shape, n_directions, hidden), table.dtype)

    def by_gate(fused: Floats) -> Floats:
        """(rows, gates * hidden) -> (gates, rows, hidden)"""
        return np.ascontiguousarray(fused.reshape(len(fused), -1, hidden).swapaxes(0, 1))

    for direction, order in enumerate([slice(None), slice(None, None, -1)][:n_directions]):
        from_input = by_gate(table @ own["input"][direction] + own["bias"][direction])
        recurrent, steps = by_gate(own["recurrent"][direction]), index[order]
        if cell.separate_products:
            bias = by_gate(own["recurrent_bias"][direction, None])
        n_shared = (steps != steps[:, :1]).any(axis=1).argmax()
        state: CellState = starts[:, direction, None]
        for t, rows in enumerate([*steps[:n_shared, :1], *steps[n_shared:]]):
            if t == n_shared:
                state = np.repeat(state, len(rows), axis=1)
            from_state = state[0] @ recurrent
            if cell.separate_products:
                from_state += bias
            state = cell.step(from_input.take(rows, axis=1), from_state, state)[0]
            h[order][t, :, direction] = state[0]
    return h.reshape(index.size, -1)
