"""64-bit hashes that are the same in every process, unlike Python's own.

Saved models hold some of these, so the functions are part of the format and must not change.
"""

import math
from collections.abc import Callable

import numpy as np

from skrnn._core.arrays import Array, Hashes, Ints, Ragged

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_BLOCK = 1 << 15


def mix(values: Array) -> Hashes:
    """Scramble integers, one to one, by SplitMix64's output function."""
    bits = values.astype(np.uint64)
    bits += _GOLDEN_RATIO
    bits ^= bits >> 30
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> 27
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> 31
    return bits


def combine(first: Array, second: Array) -> Hashes:
    """Hash ordered pairs of integers."""
    return mix(mix(first) + second.astype(np.uint64, copy=False))


def float_bits(values: Array) -> Array:
    """Floats as unsigned integers that are equal where the floats are (0.0 and -0.0 too)."""
    return (values + 0.0).view(f"u{values.itemsize}")


def hash_rows(rows: Ragged | Array) -> Hashes:
    """One hash for each row, of integers or floats, that depends on their order."""
    if not isinstance(rows, Ragged):
        rows = Ragged.one_per_row(rows)
    return hash_in_blocks(rows.offsets, rows.values.__getitem__, math.prod(rows.values.shape[1:]))


def hash_in_blocks(offsets: Ints, read: Callable[[slice], Array], width: int = 1) -> Hashes:
    """`hash_rows` of values that are `read` a block at a time, each of them `width` numbers.

    A row's hash is mix(sum of combine(position, number)), so blocks may cut rows anywhere.
    """
    sums, size = np.zeros(len(offsets) - 1, np.uint64), max(_BLOCK // width, 1)
    for start in range(0, offsets[-1], size):
        stop = min(start + size, offsets[-1])
        first, last = offsets.searchsorted(start, "right") - 1, offsets.searchsorted(stop)
        bounds = (np.minimum(np.maximum(offsets[first : last + 1], start), stop) - start) * width
        numbers = read(slice(start, stop)).ravel()
        block = Ragged(float_bits(numbers) if numbers.dtype.kind == "f" else numbers, bounds)
        positions = block.positions()
        positions[: bounds[1]] += (start - offsets[first]) * width
        sums[first:last] += block.with_values(combine(positions, block.values)).sums()
    return mix(sums)
