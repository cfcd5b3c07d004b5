"""Means and standard deviations, of data that may come a few rows at a time."""

import numpy as np

from skrnn._core.arrays import Floats


def updated_moments(
    mean: Floats | float, deviation: Floats | float, values: Floats, share: float
) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, once `values` make up that share of the data.

    NaN is left out. The deviation of a constant column is exactly zero.
    """
    is_read = ~np.isnan(values)
    has_readings = is_read.any(axis=0)
    shares = share * has_readings
    if not is_read.all():
        values = np.where(has_readings, values, 0)
    shift = np.nanmean(values, axis=0, dtype=float) - mean
    variance = np.nanvar(values.astype(float, copy=False), axis=0)
    within = deviation**2 + shares * (variance - deviation**2)
    between = shares * (1 - shares) * shift * shift
    mean, deviation = mean + shares * shift, np.sqrt(within + between)
    return mean, np.where(deviation > 4 * np.finfo(values.dtype).eps * abs(mean), deviation, 0.0)


def as_scale(deviation: Floats | float) -> Floats:
    """What to divide by: the deviation, or 1 where there is none."""
    return np.where(deviation > 0, deviation, 1.0)
