"""A network of 0/1 units whose energy is ``x' Q x``, and its descent to a local minimum.

Since x_i^2 = x_i, that is the energy ``-x' W x / 2 - b' x`` of a network whose biases are
b = -diag(Q), and whose weights are W = -(Q + Q') off the diagonal. With the field f = W x + b, and
the changes d = 1 - 2 x that flips would make, the energy falls by

    d_i f_i                             if unit i flips
    d_i f_i + d_j f_j + d_i W_ij d_j    if units i and j both do
"""

import itertools
import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._deadlines import has_passed

Matrix: TypeAlias = Floats | sparse.csr_array


class QuboNetwork:
    """A state is (unit,), and a batch of them is (unit, restart).

    Units with no weight between them can be updated together, with the same result as one by one.
    So the units are sorted into such groups, and a sparse problem has only a few. Variable i of Q
    is unit ``unit_of_variable[i]``.
    """

    def __init__(self, Q: Matrix) -> None:
        weights, bias = _weights(Q), -Q.diagonal()
        colours = _colour(weights)
        order = np.argsort(colours, kind="stable")
        self.n_units = len(order)
        self.unit_of_variable = np.argsort(order)
        in_order = np.array_equal(order, np.arange(len(order)))
        self.weights = weights if in_order else _reordered(weights, order)
        self.bias = bias[order]
        self.group_of = colours[order]
        ends = np.cumsum(np.bincount(colours))
        self.groups = [(units, self.weights[units]) for units in map(slice, [0, *ends], ends)]
        self.rounding = _rounding_error(self.weights, self.bias)
        # Each unit's field has this mean, and this root mean square, over all states.
        self.mean_field = self.weights.sum(axis=1) / 2 + self.bias
        self.rms_field = np.sqrt(_squared_norms(self.weights) / 4 + self.mean_field**2)

    def energy(self, x: Floats) -> Floats:
        """The energy of one state, or of each state in a batch."""
        return -np.sum(x.T * ((self.weights @ x).T / 2 + self.bias), axis=-1)

    def descend(self, x: Floats) -> Floats:
        """Update the group of one state's most unstable unit, until no unit is unstable.

        This always ends. The running `field` only chooses the group; a flip needs a field, summed
        afresh, that exceeds any rounding error, and so it truly lowers the energy.
        """
        x = x.astype(float)
        field = self.weights @ x + self.bias
        while (gains := (1 - 2 * x) * field - self.rounding).max() > 0:
            units, weights = self.groups[self.group_of[gains.argmax()]]
            field[units] = weights @ x + self.bias[units]
            flip = 1 - 2 * x[units]
            change = np.where(flip * field[units] > self.rounding[units], flip, 0)
            x[units] += change
            field += change @ weights
        return x

    def descend_by_pairs(self, x: Floats, deadline: float = math.inf) -> Floats:
        """From a local minimum, flip two units at once while that helps, and end at another.

        A large penalty forbids every single flip, but not moving the 1 within a one-hot group.
        """
        while True:
            before, x = x, x.copy()
            for pair in self._improving_pairs(before, deadline):
                if has_passed(deadline):
                    break
                # Earlier flips may have changed the gain.
                rows, flips = self.weights[pair], 1 - 2 * x[pair]
                gain = flips @ (rows @ x + self.bias[pair]) + flips.prod() * rows[0, pair[1]]
                if gain > 2 * self.rounding[pair].sum():
                    x[pair] += flips
            if np.array_equal(x, before):
                return x
            x = self.descend(x)

    def _improving_pairs(self, x: Floats, deadline: float) -> Iterator[Ints]:
        """Each unit with its best partner, if flipping both would lower the energy."""
        flips = 1 - 2 * x
        gains = flips * (self.weights @ x + self.bias) - 2 * self.rounding
        is_dense = isinstance(self.weights, np.ndarray)
        for units in gen_batches(len(x), 64 if is_dense else 65_536):
            if has_passed(deadline):
                return
            rows = self.weights[units]
            if is_dense:
                i = np.arange(units.start, units.stop)
                j = (flips[units, None] * rows * flips + gains).argmax(axis=1)
                between = self.weights[i, j]
            else:
                entries = rows.tocoo()
                i, j, between = entries.row + units.start, entries.col, entries.data
            gain = gains[i] + gains[j] + flips[i] * between * flips[j]
            better = np.flatnonzero(gain > 0)
            better = better[np.argsort(-gain[better], kind="stable")]
            _, first = np.unique(i[better], return_index=True)
            yield from np.column_stack([i, j])[better[first]]


def _weights(Q: Matrix) -> Matrix:
    if isinstance(Q, np.ndarray):
        weights = np.negative(Q, order="C")
        for rows in gen_batches(len(Q), 64):  # a whole transpose is far slower, missing the cache
            weights[:, rows] -= Q[rows].T
        np.fill_diagonal(weights, 0)
        return weights
    off_diagonal = Q - sparse.diags_array(Q.diagonal())
    return sparse.csr_array(-(off_diagonal + off_diagonal.T))


def _reordered(weights: Matrix, order: Ints) -> Matrix:
    if isinstance(weights, np.ndarray):
        return weights[np.ix_(order, order)]
    return weights[order][:, order].sorted_indices()


def _squared_norms(rows: Matrix) -> Floats:
    return np.vecdot(rows, rows) if isinstance(rows, np.ndarray) else (rows**2).sum(axis=1)


def _rounding_error(weights: Matrix, bias: Floats) -> Floats:
    """A bound on the error of each unit's field, in whatever order its terms are added."""
    if isinstance(weights, np.ndarray):
        n_terms = np.array([np.count_nonzero(row) for row in weights])
        sizes = np.array([np.abs(row).sum() for row in weights])
    else:
        n_terms, sizes = np.diff(weights.indptr), abs(weights).sum(axis=1)
    return (n_terms + 1) * np.finfo(float).eps * (sizes + np.abs(bias))


def _colour(weights: Matrix) -> Ints:
    """Give each unit the lowest number that none of its earlier neighbours has."""
    if isinstance(weights, np.ndarray):
        colours = np.zeros(len(weights), np.intp)
        for unit, row in enumerate(weights):
            used = colours[:unit][row[:unit] != 0]
            colours[unit] = np.bincount(used, minlength=unit + 1).argmin()
        return colours
    # Rows this short are quicker in plain Python.
    earlier, found = sparse.tril(weights, format="csr"), list[int]()
    neighbours = earlier.indices.data
    for start, stop in itertools.pairwise(earlier.indptr.data):
        taken, colour = {found[unit] for unit in neighbours[start:stop]}, 0
        while colour in taken:
            colour += 1
        found.append(colour)
    return np.array(found)
