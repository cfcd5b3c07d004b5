"""A pooled model's outputs for a long sequence without each of its tokens in turn."""

from typing import Any

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._core.threads import one_blas_thread
from skrnn._input.sequences import Kind, Sequences
from skrnn._nn.layer import Context
from skrnn._nn.packing import PackedBatch
from skrnn._preprocessing.rows import Rows
from skrnn._training.model import Model
from skrnn.inspection._deletions import Deletions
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
    inputs = {name: lookup[table] for name, lookup in model.transform(rows).items()}
    batch = PackedBatch(offsets, np.arange(n_copies))
    copies = Deletions(Context(model.weights, batch, inputs), index, whole_states)
    tokens = Tokens(rows.tokens.types, Ragged(rows.tokens.index.values[index.T.ravel()], offsets))
    scores = copies.apply(model.layers, np.empty((len(table), 0), np.float32), is_table=True)[0]
    scores = model.blended(scores, model.linear_scores(Rows(tokens)), batch)
    return model.head.decode(scores, copies.of_tokens)
