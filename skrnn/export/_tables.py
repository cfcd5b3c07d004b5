"""Counting and look-ups in a graph. Tables are stored compactly, and read a row at a time."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from skrnn._core.arrays import Ints
from skrnn._nn.inputs import padded
from skrnn.export._graph import INT32, arange, concat, op

_FEW_COLUMNS, _POSITIVE = 8, 2**63 - 1
_INTEGERS = np.uint8, np.int8, np.uint16, np.int16, np.uint32, np.int64


def bincount(index: Any, size: Any, weights: Any = 1) -> Any:
    weights = op.Expand(weights, op.Shape(index))
    return op.ScatterElements(op.Expand(0, size[None]), index, weights, reduction="add")


def totals(values: Any) -> Any:
    """0, and then the running totals: entry i is the sum of the first i values."""
    return op.CumSum(concat([0], values.as_int()), 0)


def nonzero(mask: Any) -> Any:
    return op.NonZero(mask)[0]


def ranges(starts: Any, lengths: Any) -> tuple[Any, Any]:
    """Ranges of integers, end to end: the range that each integer is in, and the integer."""
    offsets = totals(lengths)
    rows = op.CumSum(bincount(offsets[1:], offsets[-1] + 1), 0)[:-1]
    return rows, arange(offsets[-1]) + (starts - offsets[:-1]).at(rows)


def take(table: Any, index: Any) -> Any:
    """Rows of a table, as float32 or int64, by a 1-D index. A row of zeros follows the last."""
    if issparse(table) and table.shape[1] > _FEW_COLUMNS:
        lengths, width = np.diff(table.indptr), table.shape[1]
        rows, cells = ranges(_offsets(lengths, index), take(lengths, index))
        places, values = rows * width + take(table.indices, cells), take(table.data, cells)
        zeros = op.Expand(0.0, op.Shape(index) * width)
        return op.ScatterElements(zeros, places, values).reshape([-1, width])
    table = padded(table.toarray() if issparse(table) else table, table.shape[0] + 1)
    gather = op.Gather if table.ndim > 1 else op.GatherElements
    if table.dtype.kind != "f":
        return gather(_narrow(table), index).as_int()
    distinct, codes = np.unique(table := table.astype(np.float32), axis=0, return_inverse=True)
    repeats = len(distinct) < min(len(table) // 2, 1 << 16)
    return gather(distinct, take(codes.ravel(), index)) if repeats else gather(table, index)


def _narrow(integers: Ints) -> Ints:
    return next(x for x in map(integers.astype, _INTEGERS) if np.array_equal(x, integers))


def _offsets(lengths: Ints, index: Any) -> Any:
    return totals(index.graph.tensor(_narrow(np.append(lengths, 0)))).at(index)


def look_up(keys: Ints, wanted: Any, table: Any) -> Any:
    """For each wanted key, its row of the table, or zeros.

    Keys are put in buckets by their remainder, so only the quotient is stored. The largest bucket
    decides how many are compared.
    """
    keys, wanted = keys.astype(np.int64) & _POSITIVE, op.BitwiseAnd(wanted, _POSITIVE)
    n_buckets = len(keys) // 6 * 6 + 5
    sizes = np.bincount(keys % n_buckets, minlength=n_buckets)
    order, window = np.argsort(keys % n_buckets, kind="stable"), np.arange(sizes.max(initial=1))
    quotients = padded(keys[order] // n_buckets, len(keys) + len(window))
    quotient, first = wanted // n_buckets, _offsets(sizes, bucket := wanted % n_buckets)
    near = take(quotients, (first[:, None] + window).reshape([-1])).reshape([-1, len(window)])
    place = op.ArgMax(op.Cast(near == quotient[:, None], to=INT32), axis=1, keepdims=0)
    is_known = (take(quotients, first + place) == quotient) & (place < take(sizes, bucket))
    return take(table[order], op.Where(is_known, first + place, len(keys)))
