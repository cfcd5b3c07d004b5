"""Deduplicate and look up many keys, by sorting and binary search."""

import numpy as np

from skrnn._core.arrays import Bools, Ints

ABSENT = -1
_FEW_KEYS = 256
_ROWS_PER_SORTED_KEY = 200


def find_sorted(keys: Ints, wanted: Ints, absent: int = ABSENT) -> Ints:
    """The index of each wanted key among the sorted `keys`, or `absent`."""
    if not len(keys):
        return np.full(len(wanted), absent)
    if len(wanted) < _FEW_KEYS:
        indices = keys.searchsorted(wanted)
    else:
        # Searches made in order stay in the cache, which repays the sorting several times.
        order, indices = _approximate_argsort(wanted), np.empty(len(wanted), np.intp)
        indices[order] = keys.searchsorted(wanted[order])
    indices[keys.take(indices, mode="clip") != wanted] = absent
    return indices


def _approximate_argsort(keys: Ints) -> Ints:
    """`argsort` of keys >= 0, by as many of their highest bits as leave room for an index.

    Sorting values is four times as fast as `argsort`, so a key carries its index in its low bits.
    """
    n_bits = len(keys).bit_length()
    n_dropped = max(int(keys.max(initial=0)).bit_length() + n_bits - 64, 0)
    tagged = keys.astype(np.uint64) >> n_dropped << n_bits
    tagged |= np.arange(len(keys), dtype=np.uint64)
    tagged.sort()
    return (tagged & ((1 << n_bits) - 1)).view(np.int64)


def distinct_hashes(hashes: Ints) -> tuple[Ints, Ints]:
    """``np.unique(hashes, return_inverse=True)``, but faster."""
    order = _approximate_argsort(hashes)
    ordered = hashes.take(order)
    if np.any(ordered[1:] < ordered[:-1]):
        finer = np.argsort(ordered, kind="stable")  # a merge sort, with little left to do
        order, ordered = order.take(finer), ordered.take(finer)
    is_first = np.ones(len(hashes), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    indices = np.empty(len(hashes), np.int32)
    indices[order] = np.cumsum(is_first, dtype=np.int32) - 1
    return ordered[is_first], indices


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
