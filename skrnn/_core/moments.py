"""Means and standard deviations, of data that may come a few rows at a time."""

import numpy as np

from skrnn._core.arrays import Floats


def updated_moments(
    mean: Floats | float, deviation: Floats | float, values: Floats, share: float
) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, once `values` make up that share of the data.

    The deviation of a constant column is exactly zero.
    """
    shift = values.mean(axis=0, dtype=float) - mean
    within = deviation**2 + share * (values.var(axis=0, dtype=float) - deviation**2)
    between = share * (1 - share) * shift * shift
    mean, deviation = mean + share * shift, np.sqrt(within + between)
    return mean, np.where(deviation > 4 * np.finfo(values.dtype).eps * abs(mean), deviation, 0.0)


def as_scale(deviation: Floats | float) -> Floats:
    """What to divide by: the deviation, or 1 where there is none."""
    return np.where(deviation > 0, deviation, 1.0)
