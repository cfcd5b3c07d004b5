"""64-bit hashes that are the same in every process, unlike Python's own.

Saved models hold some of these, so the functions are part of the format and must not change.
"""

import numpy as np

from skrnn._core.arrays import Array, Hashes, Ragged

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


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
    flat = Ragged(rows.values.ravel(), rows.offsets * int(np.prod(rows.values.shape[1:])))
    values = float_bits(flat.values) if flat.values.dtype.kind == "f" else flat.values
    return mix(flat.with_values(combine(flat.positions(), values)).sums())
