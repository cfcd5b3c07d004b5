"""A pooled model's outputs for a long sequence without each of its tokens in turn."""

from typing import Any

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn._core.threads import one_blas_thread
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.deletions import Deletions
from skrnn._nn.layer import Context
from skrnn._nn.packing import PackedBatch
from skrnn._training.model import Model, require_finite

_REACH = 8
"""How far away a token can change another's features: as a lexicon's longest phrase does."""
_STATES_AT_ONCE, _COPIES_AT_ONCE = 1 << 24, 256


def without(row: Any, i: int) -> Any:
    return row[:i] + row[i + 1 :] if isinstance(row, list) else np.delete(row, i, axis=0)


def leave_one_out(model: Model, kind: Kind, row: Any) -> Floats:
    """(tokens + 1, outputs): the last is for the whole row. A stop word's is the same."""
    outputs = model.predict(Sequences(kind, [row]), None).repeat(len(row) + 1, axis=0)
    alone = model.column(Sequences(kind, [row[i : i + 1] for i in range(len(row))]))
    read = np.flatnonzero(np.diff(alone.offsets))
    row = [row[i] for i in read] if isinstance(row, list) else row[read]
    if len(row) < 2:
        outputs[read] = model.predict(Sequences(kind, [row[:0]]), None)
        return outputs

    deletions, width = Deletions(model.layers, len(row)), model.stack.width + model.head.n_outputs
    size = min(max(_STATES_AT_ONCE // (len(row) * width), 1), _COPIES_AT_ONCE)
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        for gaps in np.split(np.arange(len(row)), range(size, len(row), size)):
            outputs[read[gaps]] = _outputs(model, deletions, kind, row, gaps)
    return outputs


def _outputs(model: Model, deletions: Deletions, kind: Kind, row: Any, gaps: Ints) -> Floats:
    """A copy uses an excerpt's features near its deleted token, and the whole row's elsewhere."""
    starts = np.maximum(gaps - 2 * _REACH, 0)
    excerpts = [
        without(row[start : gap + 2 * _REACH + 1], gap - start)
        for start, gap in zip(starts.tolist(), gaps.tolist(), strict=True)
    ]
    column = model.column(Sequences(kind, [row, *excerpts]))
    table = np.arange(column.offsets[-1])
    inputs = {name: lookup[table] for name, lookup in model.transform(column).items()}

    steps = np.arange(len(row) - 1)[:, None]
    is_near = (gaps - _REACH <= steps) & (steps < gaps + _REACH)
    index = np.where(is_near, column.offsets[1:-1] + steps - starts, steps + (steps >= gaps))
    copies = PackedBatch(len(steps) * np.arange(len(gaps) + 1), np.arange(len(gaps)))
    ctx = Context(model.weights, copies, inputs)
    return model.head.decode(require_finite(deletions.run(ctx, len(table), index)), ctx)
