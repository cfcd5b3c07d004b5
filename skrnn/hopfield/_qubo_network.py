"""A network of stochastic 0/1 units whose energy is ``x' Q x``.

Since x_i^2 = x_i, that is the energy ``-x' W x / 2 - b' x`` of a network whose biases are
b = -diag(Q), and whose weights are W = -(Q + Q') off the diagonal. At a temperature T a unit turns
on with probability sigmoid(field / T). At T = 0 that is Hopfield's own rule.
"""

import itertools
from typing import TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._deadlines import Deadlines, has_passed

MAX_TERMS_COMPARED = 1_000_000

Matrix: TypeAlias = Floats | sparse.csr_array


class QuboNetwork:
    """States are (unit, restart).

    Units with no weight between them can be updated together, with the same result as one by one.
    So the units are sorted into such groups, and a sparse problem has only a few.
    """

    def __init__(self, Q: Matrix) -> None:
        weights, bias = _weights(Q), -Q.diagonal()
        self.hot, self.cold = _temperatures(weights, bias)
        colours = _colour(weights)
        order = np.argsort(colours, kind="stable")
        self.places = np.argsort(order)
        in_order = np.array_equal(order, np.arange(len(order)))
        self.weights = weights if in_order else weights[order][:, order]
        self.bias = bias[order]
        self.group_of = colours[order]
        ends = np.cumsum(np.bincount(colours))
        self.groups = [(units, self.weights[units]) for units in map(slice, [0, *ends], ends)]
        self.rounding = np.concatenate(
            [_rounding_error(rows, self.bias[units]) for units, rows in self.groups]
        )

    def anneal(
        self, n_sweeps: int, deadlines: Deadlines, restarts: int, rng: np.random.Generator
    ) -> tuple[Ints, int]:
        """Return the best state of all restarts, and the number of sweeps that they made."""
        x = rng.integers(2, size=(len(self.bias), restarts)).astype(float)
        best, lowest, done = x.copy(), self._energy(x), 0
        while done < n_sweeps and not has_passed(deadlines.network):
            temperature = self.hot * (self.cold / self.hot) ** ((done + 1) / n_sweeps)
            # A field beats logistic noise with probability sigmoid(field / T).
            done += self._sweep(x, rng.logistic(0, temperature, x.shape), deadlines.network)
            energy = self._energy(x)
            better = energy < lowest
            best[:, better], lowest[better] = x[:, better], energy[better]
        minima = []
        for restart in np.argsort(lowest, kind="stable"):
            minima.append(self._descend(best[:, restart].copy()))
            if has_passed(deadlines.final):
                break
        winner = self._energy(np.transpose(minima)).argmin()
        return minima[winner][self.places].astype(int), done * restarts

    def _sweep(self, x: Floats, thresholds: Floats, deadline: float) -> bool:
        """Turn each unit on if its field exceeds its threshold, or else off. False if cut short."""
        thresholds -= self.bias[:, None]
        for units, weights in self.groups:
            if has_passed(deadline):
                return False
            x[units] = weights @ x > thresholds[units]
        return True

    def _descend(self, x: Floats) -> Floats:
        """Update the group of one state's most unstable unit, until no unit is unstable.

        This always ends. The running `field` only chooses the group; a flip needs a field, summed
        afresh, that exceeds any rounding error, and so it truly lowers the energy.
        """
        field = self.weights @ x + self.bias
        while (gains := (1 - 2 * x) * field - self.rounding).max() > 0:
            units, weights = self.groups[self.group_of[gains.argmax()]]
            field[units] = weights @ x + self.bias[units]
            flip = 1 - 2 * x[units]
            change = np.where(flip * field[units] > self.rounding[units], flip, 0)
            x[units] += change
            field += change @ weights
        return x

    def _energy(self, x: Floats) -> Floats:
        return -np.sum(x * (self.weights @ x / 2 + self.bias[:, None]), axis=0)


def _weights(Q: Matrix) -> Matrix:
    if isinstance(Q, np.ndarray):
        weights = np.negative(Q, order="C")
        for rows in gen_batches(len(Q), 64):  # a whole transpose is far slower, missing the cache
            weights[:, rows] -= Q[rows].T
        np.fill_diagonal(weights, 0)
        return weights
    off_diagonal = Q - sparse.diags_array(Q.diagonal())
    return sparse.csr_array(-(off_diagonal + off_diagonal.T))


def _rounding_error(rows: Matrix, bias: Floats) -> Floats:
    """A bound on the error of these units' fields, in whatever order their terms are added."""
    n_terms = (
        np.count_nonzero(rows, axis=1) if isinstance(rows, np.ndarray) else np.diff(rows.indptr)
    )
    return (n_terms + 1) * np.finfo(float).eps * (abs(rows).sum(axis=1) + np.abs(bias))


def _colour(weights: Matrix) -> Ints:
    """Give each unit the lowest number that none of its earlier neighbours has."""
    if isinstance(weights, np.ndarray):
        colours = np.zeros(len(weights), np.intp)
        for unit, row in enumerate(weights):
            colours[unit] = np.bincount(
                colours[:unit][row[:unit] != 0], minlength=unit + 1
            ).argmin()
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


def _temperatures(weights: Matrix, bias: Floats) -> tuple[float, float]:
    """One at which most units flip freely, and one at which even the weaker terms hold."""
    if isinstance(weights, np.ndarray):
        values, squares = weights.ravel(), np.vecdot(weights, weights)
    else:
        values, squares = weights.data, (weights**2).sum(axis=1)
    if len(values) > MAX_TERMS_COMPARED:  # a sample tells a quantile as well as all the terms do
        values = np.random.default_rng(0).choice(values, MAX_TERMS_COMPARED)
    terms = np.abs(np.concatenate([values, bias]))
    if not terms.any():
        return 1.0, 1.0
    # The root mean square of each unit's field, over all states.
    fields = np.sqrt(squares / 4 + (weights.sum(axis=1) / 2 + bias) ** 2)
    cold = float(np.quantile(terms[terms > 0], 0.1)) / 8
    return max(float(np.quantile(fields, 0.9)), cold), cold
