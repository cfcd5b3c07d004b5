"""32-bit hashes of strings, of the runs of characters in them, and of pairs of hashes.

Saved models hold these, so they are part of the format. They read code points, and need only
multiplication and addition, which any language can repeat:

    hash("") = 1        hash(s + c) = hash(s) * BASE + code_point(c)        (mod 2^32)
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skrnn._core.arrays import Array, Ints, Ragged

BASE, PAIR_BASE = 0x85EBCA6B, 0x9E3779B1


def code_points(strings: Sequence[str], dtype: Any = np.uint32) -> Ragged:
    joined = "".join(strings).encode("utf-32-le", "surrogatepass")
    points = np.frombuffer(joined, "<u4").astype(dtype, copy=False)
    return Ragged.from_lengths(points, list(map(len, strings)))


def hash_strings(strings: Sequence[Any], dtype: Any = np.uint32) -> Ints:
    """A token id is hashed as its digits. With `np.uint64`, the modulus is 2^64."""
    return hash_code_points(code_points(list(map(str, strings)), dtype))


def hash_code_points(points: Ragged) -> Ints:
    lengths, dtype = points.lengths, points.values.dtype
    powers = np.full(lengths.max(initial=0) + 1, BASE, dtype)
    powers[0] = 1
    powers = powers.cumprod(dtype=dtype)
    n_after = (points.offsets[1:] - 1).repeat(lengths) - np.arange(len(points.values))
    terms = points.with_values(points.values * powers[n_after])
    return terms.sums().astype(dtype) + powers[lengths]


def hash_runs(points: Array, longest: int) -> Ints:
    """(points, longest): the hashes of the runs of 1, 2, ... code points that start at each.

    A run that passes the end is padded with zeros.
    """
    padded, base = np.append(points, np.zeros(longest, points.dtype)), points.dtype.type(BASE)
    hashes, previous = np.empty((longest, len(points)), points.dtype), points.dtype.type(1)
    for n in range(longest):
        previous = hashes[n] = previous * base + padded[n : n + len(points)]
    return hashes.T


def hash_pairs(first: Ints, second: Ints) -> Ints:
    return first * first.dtype.type(PAIR_BASE) + second
