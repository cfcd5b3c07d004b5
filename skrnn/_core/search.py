"""Deduplicate and look up many keys, by sorting and binary search."""

import numpy as np

from skrnn._core.arrays import Array, Bools, Floats, Hashes, Ints
from skrnn._core.hashing import combine, hash_rows

ABSENT = -1
_FEW_KEYS = 256
_ROWS_PER_SORTED_KEY = 200
MAX_ROWS_REMEMBERED = 1 << 20


def find_sorted(keys: Ints, wanted: Ints, absent: int = ABSENT) -> Ints:
    """The index of each wanted key among the sorted `keys`, or `absent`."""
    if not len(keys):
        return np.full(len(wanted), absent)
    if len(wanted) < _FEW_KEYS:
        indices = keys.searchsorted(wanted)
    else:
        # Searches made in order stay in the cache, which repays the sorting several times.
        order, indices = wanted.argsort(), np.empty(len(wanted), np.intp)
        indices[order] = keys.searchsorted(wanted[order])
    indices[keys.take(indices, mode="clip") != wanted] = absent
    return indices


def distinct_hashes(hashes: Ints) -> tuple[Ints, Ints]:
    """The sorted distinct hashes, and each one's index among them, in 32 bits to save memory."""
    distinct, indices = np.unique(hashes, return_inverse=True)
    return distinct, indices.astype(np.int32)


def distinct_rows(rows: Ints, n_rows: int) -> tuple[Ints, Ints]:
    """``np.unique(rows, return_inverse=True)``, with no sorting unless the table is far longer."""
    if n_rows > _ROWS_PER_SORTED_KEY * rows.size:
        return np.unique(rows, return_inverse=True)
    is_read, numbers = np.zeros(n_rows, bool), np.empty(n_rows, np.int32)
    is_read[rows] = True
    distinct = np.flatnonzero(is_read)
    numbers[distinct] = np.arange(len(distinct))
    return distinct, numbers.take(rows)


def is_among(hashes: Ints, others: Ints) -> Bools:
    # Left to choose, NumPy 2.0 may take a method that overflows on 64-bit hashes.
    return np.isin(hashes, others, kind="sort")


def new_rows(
    row_hashes: Hashes, targets: Array, weights: Floats, seen: Hashes
) -> tuple[Ints, Hashes]:
    """The labelled rows of positive weight that are not among those `seen`, and `seen` with them.
    Learning only from those makes a second pass over the same rows add nothing."""
    fingerprints = combine(row_hashes, targets if targets.ndim == 1 else hash_rows(targets))
    new = np.flatnonzero(~is_among(fingerprints, seen) & (weights > 0))
    return new, np.concatenate([seen, fingerprints[new]])[-MAX_ROWS_REMEMBERED:]
