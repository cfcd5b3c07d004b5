"""Combine two states of a sparse network into one that is no worse than either.

The units in which they differ fall into clusters with no weights between them. So each cluster can
be taken from the state where it is better. With the field f and the changes d = 1 - 2 x, flipping
a cluster lowers the energy by the sum over its units of ``d_i (f_i + sum_j W_ij d_j / 2)``, where j
is in the cluster too.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from skrnn._core.arrays import Floats
from skrnn.hopfield._qubo.network import QuboNetwork


def crossover(network: QuboNetwork, x: Floats, other: Floats) -> Floats:
    """Return the combined state, which need not be a local minimum."""
    x, differ = x.copy(), x != other
    # A cut is the same with its sides swapped, so the opposite of `other` may be as good a parent.
    for units in (np.flatnonzero(differ), np.flatnonzero(~differ)):
        rows = network.weights[units]
        within = rows[:, units]
        # The weights are symmetric, so strong components are the same as weak ones, and quicker.
        _, cluster_of = connected_components(within, connection="strong")
        flips = 1 - 2 * x[units]
        gains = flips * (rows @ x + network.bias[units] + within @ flips / 2)
        x[units] += flips * (np.bincount(cluster_of, gains) >= 0)[cluster_of]
    return x
