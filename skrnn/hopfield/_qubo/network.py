"""A network of 0/1 units whose energy is ``x' Q x``, and its descent to a local minimum.

Since x_i^2 = x_i, that is the energy ``-x' W x / 2 - b' x`` of a network whose biases are
b = -diag(Q), and whose weights are W = -(Q + Q') off the diagonal. With the field f = W x + b, and
the changes d = 1 - 2 x that flips would make, the energy falls by

    d_i f_i                             if unit i flips
    d_i f_i + d_j f_j + d_i W_ij d_j    if units i and j both do
"""

import itertools
import math
from typing import TypeAlias

import numpy as np
from scipy import sparse

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._restarts import has_passed

Matrix: TypeAlias = Floats | sparse.csr_array

FOLLOWED = 4  # the neighbours of a flipped unit that are tried next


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
        if np.any(np.diff(colours) < 0):  # a fully connected network is in order already
            weights = weights[np.ix_(order, order)]
        self.weights = weights if isinstance(weights, np.ndarray) else weights.sorted_indices()
        self.bias = bias[order]
        self.group_of = colours[order]
        ends = np.cumsum(np.bincount(colours))
        self.groups = [(units, self.weights[units]) for units in map(slice, [0, *ends], ends)]
        # A bound on the error of each unit's field, in whatever order its terms are added.
        n_terms = (self.weights != 0).sum(axis=1) + 1
        sizes = abs(self.weights).sum(axis=1) + abs(self.bias)
        self.rounding = n_terms * np.finfo(float).eps * sizes
        # Each unit's field has this mean, and this root mean square, over all states.
        self.mean_field = self.weights.sum(axis=1) / 2 + self.bias
        self.rms_field = np.sqrt((self.weights**2).sum(axis=1) / 4 + self.mean_field**2)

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

        One move often allows the next, as when a gap travels along a row of slots. Moved a step
        each in turn, all the gaps would travel the whole row. So each is followed until it stops,
        in random order, and most soon merge with another.
        """
        rng = np.random.default_rng(0)
        while not has_passed(deadline):
            before, x = x, x.copy()
            gains = (1 - 2 * x) * (self.weights @ x + self.bias)
            waiting = rng.permutation(self._in_improving_pairs(1 - 2 * x, gains)).tolist()
            while waiting and not has_passed(deadline):
                waiting += self._move(waiting.pop(), x, gains)
            if np.array_equal(x, before):
                break
            x = self.descend(x)
        return x

    def _in_improving_pairs(self, flips: Floats, gains: Floats) -> Ints:
        """The units that would lower the energy by flipping together with some other."""
        if isinstance(self.weights, np.ndarray):
            best = [(flips[i] * row * flips + gains).max() for i, row in enumerate(self.weights)]
            return np.flatnonzero(gains + best > 0)
        i, j = self.weights.tocoo().coords
        return np.unique(i[gains[i] + gains[j] + flips[i] * self.weights.data * flips[j] > 0])

    def _move(self, unit: int, x: Floats, gains: Floats) -> list[int]:
        """Flip a unit if that helps, alone or with its best partner. `gains` are kept up to date.

        Returns the least stable of their neighbours, to be tried from the last to the first.
        """
        near, weights = self._row(unit)
        move, gain = {unit: (near, weights)}, 0.0
        if gains[unit] <= 0 and len(near):
            between = (1 - 2 * x[unit]) * weights * (1 - 2 * x[near])
            best = (gains[near] + between).argmax()
            if gains[unit] + gains[near[best]] + between[best] <= 0:
                return []
            move[near[best]], gain = self._row(near[best]), between[best]
        for i, (near, weights) in move.items():  # summed afresh, as in `descend`
            gain += (1 - 2 * x[i]) * (weights @ x[near] + self.bias[i]) - 2 * self.rounding[i]
        if gain <= 0:
            return []
        following = []
        for i, (near, weights) in move.items():
            gains[near] += (1 - 2 * x[i]) * weights * (1 - 2 * x[near])
            x[i], gains[i] = 1 - x[i], -gains[i]
            following += near[gains[near].argsort()[-FOLLOWED:]].tolist()
        return sorted(set(following).difference(move), key=gains.item)

    def _row(self, unit: int) -> tuple[Ints, Floats]:
        """A unit's neighbours, and its weights to them."""
        if isinstance(self.weights, np.ndarray):
            near = np.flatnonzero(self.weights[unit])
            return near, self.weights[unit, near]
        start, stop = self.weights.indptr[unit : unit + 2].tolist()
        return self.weights.indices[start:stop], self.weights.data[start:stop]


def _weights(Q: Matrix) -> Matrix:
    if isinstance(Q, np.ndarray):
        weights = np.ascontiguousarray(-(Q + Q.T))
        np.fill_diagonal(weights, 0)
        return weights
    off_diagonal = Q - sparse.diags_array(Q.diagonal())
    return sparse.csr_array(-(off_diagonal + off_diagonal.T))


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
