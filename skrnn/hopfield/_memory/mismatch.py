"""Warn if values are encoded differently from the stored patterns, such as 0/1 against 0/255.

A harmless difference gives no warning: a memory of +1/-1 interprets 0/1 and 0/255 correctly.
"""

import warnings

import numpy as np

from skrnn._core.arrays import Array, Bools
from skrnn.hopfield._memory.encoding import PatternEncoding

# As multiples of the stored range:
FAINT = 0.1  # grey values that span less than this are on a smaller scale
DISTANT = 2  # those whose mean is further than this from the threshold are on a larger one


def check_cues(X: Array, known: Bools | None, stored: Array, encoding: PatternEncoding) -> None:
    values, units = (X, slice(None)) if known is None else (X[known], known.any(axis=0))
    if not values.size:
        return
    if _reads_as_blank(values, encoding) and not _has_similar(stored[:, units], values, encoding):
        side = "on" if values.min() > encoding.threshold else "off"
        effect = "the cues are nearly blank" if encoding.graded else f"every unit counts as {side}"
    elif _is_on_a_larger_scale(values, encoding):
        effect = "the cues are misinterpreted"
    else:
        return
    warnings.warn(
        f"X has values from {_range(values)}, but the stored patterns range from "
        f"{_range(encoding.levels)}, so {effect}. Use the same encoding for both.",
        stacklevel=4,
    )


def check_added_patterns(added: Array, stored: Array, encoding: PatternEncoding) -> None:
    """`encoding` covers all the patterns, so either the old or the new may be misinterpreted."""
    other_pair = _min_max(added) != _min_max(stored) and all(map(_has_two_values, (added, stored)))
    if other_pair or any(
        _reads_as_blank(some, encoding) and not _has_similar(others, some, encoding)
        for some, others in ((added, stored), (stored, added))
    ):
        warnings.warn(
            f"X has values from {_range(added)}, but the earlier patterns range from "
            f"{_range(stored)}, and all will share one scale. If their encodings differ, "
            "convert them to the same encoding, and call fit on all of them.",
            stacklevel=4,
        )


def _reads_as_blank(values: Array, encoding: PatternEncoding) -> bool:
    """Whether the values vary, but the memory cannot tell them apart."""
    low, high = _min_max(values)
    if low == high or low <= encoding.threshold < high:
        return False
    _, radius = encoding.centre_and_radius
    return not encoding.graded or high - low < FAINT * 2 * radius


def _has_similar(patterns: Array, values: Array, encoding: PatternEncoding) -> bool:
    """Whether one of the patterns is itself so blank that the values could be a copy of it."""
    (low, high), lows, highs = _min_max(values), patterns.min(axis=1), patterns.max(axis=1)
    if _has_two_values(values):  # a noisy copy would have more than two values
        return bool(np.any((lows == low) & (highs == high)))
    threshold = encoding.threshold
    return bool(np.any(lows > threshold if low > threshold else highs <= threshold))


def _is_on_a_larger_scale(values: Array, encoding: PatternEncoding) -> bool:
    low, high = _min_max(encoding.levels)
    # Any two values can be thresholded, and a threshold that the caller chose suits their scale.
    if not encoding.graded and (
        encoding.threshold != low / 2 + high / 2 or _has_two_values(values)
    ):
        return False
    return abs(values.mean(dtype=float) - encoding.threshold) > DISTANT * (high - low)


def _has_two_values(values: Array) -> bool:
    low, high = values.min(), values.max()
    return bool(low != high and np.all((values == low) | (values == high)))


def _min_max(values: Array) -> tuple[float, float]:
    return float(values.min()), float(values.max())


def _range(values: Array) -> str:
    return "{:g} to {:g}".format(*_min_max(values))
