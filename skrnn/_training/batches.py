"""Which sequences run together.

A batch takes as many steps as its longest sequence, so similar lengths go together; and its memory
grows with its tokens, so those are capped.
"""

from collections.abc import Iterator

import numpy as np

from skrnn._core.arrays import Ints
from skrnn._nn.packing import PackedBatch

MAX_TOKENS = 1 << 14
_BATCHES_IN_POOL = 32
_PREDICTION_BATCH_SIZE = 128


def training_batches(
    lengths: Ints, rows: Ints, batch_size: int, rng: np.random.Generator
) -> list[Ints]:
    """One epoch. Rows are sorted only within random pools, so that batches differ each time."""
    pool_size = batch_size * min(_BATCHES_IN_POOL, len(rows) // (4 * batch_size) or 1)
    pools = np.split(rng.permutation(rows), range(pool_size, len(rows), pool_size))
    batches = [
        batch for pool in pools for batch in _by_length(lengths, pool, batch_size, MAX_TOKENS)
    ]
    return [batches[i] for i in rng.permutation(len(batches))]


def packed_batches(
    offsets: Ints, rows: Ints | None = None, max_tokens: int = MAX_TOKENS
) -> Iterator[PackedBatch]:
    """Those rows, or else every row, for prediction."""
    rows = np.arange(len(offsets) - 1) if rows is None else rows
    batches = _by_length(np.diff(offsets), rows, _PREDICTION_BATCH_SIZE, max_tokens)
    return (PackedBatch(offsets, batch) for batch in batches)


def _by_length(lengths: Ints, rows: Ints, batch_size: int, max_tokens: int) -> Iterator[Ints]:
    rows = rows[np.argsort(lengths[rows], kind="stable")]
    while len(rows):
        n_within_cap = np.count_nonzero(np.cumsum(lengths[rows[:batch_size]]) <= max_tokens)
        n = max(int(n_within_cap), 1)
        yield rows[:n]
        rows = rows[n:]
