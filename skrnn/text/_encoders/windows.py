"""Read a long sequence in overlapping windows, so that every position has context on both sides."""

import math
from typing import NamedTuple

import numpy as np

_OVERLAP = 0.25


class EncoderWindow(NamedTuple):
    read: slice
    """The part of the sequence that is encoded."""
    kept: slice
    """The part of the window whose vectors are kept. Concatenated, these cover the sequence."""


def windows(length: int, size: int) -> list[EncoderWindow]:
    """Evenly spaced, and all of one size. Two neighbours each keep half of their overlap."""
    size = min(size, length)
    n_strides = math.ceil((length - size) / max(int(size * (1 - _OVERLAP)), 1))
    starts = np.linspace(0, length - size, n_strides + 1).round().astype(int)
    cuts = [0, *((starts[1:] + starts[:-1] + size) // 2).tolist(), length]
    return [
        EncoderWindow(slice(start, start + size), slice(cuts[i] - start, cuts[i + 1] - start))
        for i, start in enumerate(starts.tolist())
    ]
