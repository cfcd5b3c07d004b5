"""Translate between the caller's values and a memory's states."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from skrnn._core.arrays import Array, Floats
from skrnn._persistence.parts import saved_part


@saved_part("pattern_encoding", "levels threshold graded")
class PatternEncoding:
    """Binary states are +1 above `threshold` and otherwise -1. Graded ones are the values as given.

    `levels` holds the caller's values for -1 and +1, in the caller's dtype.
    """

    levels: Array
    threshold: float
    graded: bool

    @classmethod
    def of(cls, patterns: Array, binarize: float | str, may_be_graded: bool) -> Self:
        low, high = patterns.min(), patterns.max()
        two_valued = np.all((patterns == low) | (patterns == high))
        if low == high:  # the other value was not seen: suppose 0/1, 0/255 or -1/+1
            low, high = (low, -low) if low < 0 else (0, high or 1)
        levels = np.array([low, high], dtype=patterns.dtype)
        if isinstance(binarize, str):
            return cls(levels, float(low) / 2 + float(high) / 2, may_be_graded and not two_valued)
        return cls(levels, float(binarize), graded=False)

    @property
    def centre_and_radius(self) -> tuple[float, float]:
        """The middle of the states' range, and half its width."""
        if not self.graded:
            return 0.0, 1.0
        return self.threshold, float(self.levels[1]) - self.threshold

    def encode(self, X: Array) -> Floats:
        return X.astype(float) if self.graded else np.where(self.threshold < X, 1.0, -1.0)

    def decode(self, states: Floats) -> Array:
        return states if self.graded else self.levels[(states > 0).astype(np.intp)]

    def keys(self, states: Floats) -> Iterator[bytes]:
        """Bytes for each state, which are equal when the states decode to the same pattern."""
        if self.graded:
            return ((state + 0.0).tobytes() for state in states)  # the sum turns -0.0 into 0.0
        return (bits.tobytes() for bits in np.packbits(states > 0, axis=1))
