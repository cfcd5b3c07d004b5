"""Means and standard deviations, of data that may come a few rows at a time."""

import numpy as np

from skrnn._core.arrays import Floats


def updated_moments(
    mean: Floats | float, deviation: Floats | float, values: Floats, update_weight: float
) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, once `values` are that fraction of the data.

    NaN is left out. The deviation of a constant column is exactly zero.
    """
    is_read = ~np.isnan(values)
    counts = is_read.sum(axis=0)
    weights, counts = update_weight * (counts > 0), np.maximum(counts, 1)
    own_mean = values.sum(axis=0, dtype=float, where=is_read) / counts
    variance = np.square(values - own_mean).sum(axis=0, where=is_read) / counts
    shift = own_mean - mean
    within = deviation**2 + weights * (variance - deviation**2)
    between = weights * (1 - weights) * shift * shift
    mean, deviation = mean + weights * shift, np.sqrt(within + between)
    return mean, np.where(deviation > 4 * np.finfo(values.dtype).eps * abs(mean), deviation, 0.0)


def as_scale(deviation: Floats | float) -> Floats:
    """What to divide by: the deviation, or 1 where there is none."""
    return np.where(deviation > 0, deviation, 1.0)
