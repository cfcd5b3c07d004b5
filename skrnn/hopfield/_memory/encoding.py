"""Translate between the caller's values and a memory's states, or refuse to."""

from typing import Self

import numpy as np

from skrnn._core.arrays import Array, Floats
from skrnn._persistence.parts import saved_part

USUAL_RANGES = {(0, 1), (-1, 1), (0, 255)}
FEW_VALUES = 10
# As multiples of the stored range:
FAINT = 0.1  # grey values that span less than this are on a smaller scale
DISTANT = 2  # those whose mean is further than this from the threshold are on a larger one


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
        graded = may_be_graded and low != high and not _has_two_values(patterns)
        if low == high:  # the other value was not seen: suppose 0/1, 0/255 or -1/+1
            low, high = (low, -low) if low < 0 else (0, high or 1)
        levels = np.array([low, high], dtype=patterns.dtype)
        if isinstance(binarize, str):
            return cls(levels, float(low) / 2 + float(high) / 2, bool(graded))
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

    def check_cues(self, values: Array, stored: Array) -> None:
        if values.size and self._misreads(values, stored):
            raise _mismatch(values, self.levels, "Convert X to the patterns' encoding")

    def check_added(self, added: Array, stored: Array) -> None:
        """This encoding covers both, so either the old patterns or the new may be misread."""
        other_pair = _range(added) != _range(stored) and all(map(_has_two_values, (added, stored)))
        if other_pair or self._misreads(added, stored) or self._misreads(stored, added):
            raise _mismatch(added, stored, "Convert X or, if they are the same, fit on all at once")

    def _misreads(self, values: Array, stored: Array) -> bool:
        """Whether the encodings differ, and it matters: +1/-1 units read 0/1 or 0/255 rightly."""
        (low, high), (off, on) = _range(values), _range(self.levels)
        lows, highs = stored.min(axis=1).astype(float), stored.max(axis=1).astype(float)
        if low == high or np.any((lows == low) & (highs == high)):
            return False
        threshold, is_grey = self.threshold, np.any((stored != off) & (stored != on))
        is_usual, faint = (low, high) in USUAL_RANGES, FAINT * (on - off) if is_grey else np.inf
        if not low <= threshold < high and high - low < faint:
            # The values look blank. A few may by chance, and so may a copy of a blank pattern.
            same_side = lows > threshold if low > threshold else highs <= threshold
            has_blank = np.any(same_side & (highs - lows < 2 * faint))
            return is_usual or not (has_blank or (is_grey and values.size < FEW_VALUES))
        # Any two values can be thresholded, and a threshold that the caller chose suits them.
        if not self.graded and (_has_two_values(values) or threshold != off / 2 + on / 2):
            return False
        is_distant = abs(values.mean(dtype=float) - threshold) > DISTANT * (on - off)
        return is_distant or (is_usual and (off, on) in USUAL_RANGES - {(low, high)})


def _has_two_values(values: Array) -> bool:
    low, high = values.min(), values.max()
    return bool(low != high and np.all((values == low) | (values == high)))


def _range(values: Array) -> tuple[float, float]:
    return float(values.min()), float(values.max())


def _mismatch(values: Array, stored: Array, remedy: str) -> ValueError:
    given, expected = ("{:g} to {:g}".format(*_range(each)) for each in (values, stored))
    return ValueError(
        f"X has values from {given}, but the stored patterns range from {expected}, so their "
        f"encodings seem to differ. {remedy}."
    )
