"""Minimise any quadratic function of 0/1 variables with an annealed Hopfield network.

Since x_i^2 = x_i, the function ``x' Q x`` is the energy ``-x' W x / 2 - b' x`` of a network whose
biases are b = -diag(Q), and whose weights are W = -(Q + Q') off the diagonal. At a temperature T a
unit turns on with probability sigmoid(field / T). At T = 0 that is Hopfield's own rule.
"""

import functools
import time
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import OptimizeResult
from sklearn.utils import check_array

from skrnn._core.arrays import Floats, Ints
from skrnn._core.limits import check_size, shape_of
from skrnn._core.parameters import check_value
from skrnn._core.rules import Count, Positive, Seed
from skrnn.hopfield._restarts import deadline_after, run_restarts

MAX_DENSE_VARIABLES = 8_192
MAX_SPARSE_VARIABLES = 10_000_000
UNITS_PER_BATCH = 1_000_000


def minimize_qubo(
    Q: Any,
    *,
    n_init: int = 32,
    n_sweeps: int = 300,
    max_time: float | None = None,
    random_state: Any = None,
) -> OptimizeResult:
    """Look for the vector x of zeros and ones with the lowest ``x @ Q @ x``.

    The search is a heuristic. No single flip improves its result, but a better one may exist.

    Parameters
    ----------
    Q : array-like or sparse matrix of shape (n, n)
        Symmetric, triangular or neither. The diagonal holds the linear terms.
    n_init : int, default=32
        The number of restarts.
    n_sweeps : int, default=300
        The number of temperatures. Each unit is updated once at each.
    max_time : float, default=None
        Seconds after which to stop annealing, and descend from the best states so far.
    random_state : int or RandomState, default=None
        Makes the result repeatable, unless `max_time` cuts the search short.

    Returns
    -------
    result : scipy.optimize.OptimizeResult
        ``x`` is the best vector and ``fun`` its value. ``nit`` counts the annealing sweeps of all
        restarts; ``success`` is False, and ``message`` says so, if time ran out.

    Examples
    --------
    >>> from skrnn.hopfield import minimize_qubo
    >>> result = minimize_qubo([[-2, 3, 0], [0, -3, 3], [0, 0, -2]], random_state=0)
    >>> result.x, result.fun
    (array([1, 0, 1]), -4.0)
    """
    check_value("n_init", n_init, Count)
    check_value("n_sweeps", n_sweeps, Count)
    check_value("max_time", max_time, Positive | None)
    check_value("random_state", random_state, Seed)
    deadline = deadline_after(max_time)
    Q = _read_matrix(Q)
    network = _Network(Q)
    batches = run_restarts(
        functools.partial(network.anneal, n_sweeps, deadline),
        n_init,
        batch_size=min(max(UNITS_PER_BATCH // Q.shape[0], 1), 128),
        random_state=random_state,
        deadline=deadline,
    )
    result = OptimizeResult(fun=np.inf, nit=0)
    for x, sweeps in batches:
        result.nit += sweeps
        if (value := float(x @ (Q @ x))) < result.fun:
            result.update(x=x, fun=value)
    result.success = result.nit == n_init * n_sweeps
    result.message = "Annealing finished." if result.success else "Stopped at max_time."
    return result


def _read_matrix(Q: Any) -> sparse.csr_array:
    size = max(shape_of(Q))
    if sparse.issparse(Q):
        check_size(size, MAX_SPARSE_VARIABLES, "variables", "each is a unit of the network")
    else:
        check_size(size, MAX_DENSE_VARIABLES, "variables", "pass a larger Q as a sparse matrix")
    Q = check_array(Q, accept_sparse="csr", dtype=np.float64, input_name="Q")
    if Q.shape[0] != Q.shape[1]:
        raise ValueError(f"Q must be square; got shape {Q.shape}.")
    Q = sparse.csr_array(Q)
    if np.abs(Q.data).max(initial=0) > 1e150:
        raise ValueError("Q holds values beyond 1e150, whose sums could overflow; scale it down.")
    return Q


class _Network:
    """States are (unit, restart).

    Units with no weight between them can be updated together, with the same result as one by one.
    So the units are sorted into such groups, and a sparse problem has only a few.
    """

    def __init__(self, Q: sparse.csr_array) -> None:
        off_diagonal = Q - sparse.diags_array(Q.diagonal())
        weights = sparse.csr_array(-(off_diagonal + off_diagonal.T))
        colours = _colour(weights)
        order = np.argsort(colours, kind="stable")
        self.places = np.argsort(order)
        self.bias = -Q.diagonal()[order, None]
        weights = weights[order][:, order]
        self.hot, self.cold = _temperatures(weights, self.bias.ravel())
        # A field smaller than this is rounding, and following it might never end.
        self.zero = 1e-12 * (abs(weights).sum(axis=1)[:, None] + np.abs(self.bias))
        self.weights = weights.toarray() if weights.nnz > len(order) ** 2 / 8 else weights
        ends = np.cumsum(np.bincount(colours))
        self.groups = [(units, self.weights[units]) for units in map(slice, [0, *ends], ends)]

    def anneal(
        self, n_sweeps: int, deadline: float, restarts: int, rng: np.random.Generator
    ) -> tuple[Ints, int]:
        """Return the best state of all restarts, and the number of sweeps that they made."""
        x = rng.integers(2, size=(len(self.bias), restarts)).astype(float)
        best, lowest, done = x.copy(), self._energy(x), 0
        while done < n_sweeps and time.time() < deadline:
            done += 1
            temperature = self.hot * (self.cold / self.hot) ** (done / n_sweeps)
            # A field beats logistic noise with probability sigmoid(field / T).
            self._sweep(x, rng.logistic(0, temperature, x.shape))
            energy = self._energy(x)
            better = energy < lowest
            best[:, better], lowest[better] = x[:, better], energy[better]
        self._descend(best)
        return best[self.places, self._energy(best).argmin()].astype(int), done * restarts

    def _descend(self, x: Floats) -> None:
        before = None
        while before is None or not np.array_equal(x, before):
            before = x.copy()
            self._sweep(x, np.where(x > 0, -self.zero, self.zero))

    def _sweep(self, x: Floats, thresholds: Floats) -> None:
        """Turn each unit on if its field exceeds its threshold, and otherwise off."""
        thresholds = thresholds - self.bias
        for units, weights in self.groups:
            x[units] = weights @ x > thresholds[units]

    def _energy(self, x: Floats) -> Floats:
        return -np.sum(x * (self.weights @ x / 2 + self.bias), axis=0)


def _colour(weights: sparse.csr_array) -> Ints:
    """Give each unit the lowest number that none of its earlier neighbours has."""
    colours = np.full(weights.shape[0], -1)
    for unit in range(len(colours)):
        neighbours = weights.indices[weights.indptr[unit] : weights.indptr[unit + 1]]
        taken = set(colours[neighbours].tolist())
        colours[unit] = next(colour for colour in range(len(taken) + 1) if colour not in taken)
    return colours


def _temperatures(weights: sparse.csr_array, bias: Floats) -> tuple[float, float]:
    """One at which most units flip freely, and one at which even the weaker terms hold."""
    terms = np.abs(np.concatenate([weights.data, bias[bias != 0]]))
    if not len(terms):
        return 1.0, 1.0
    # The root mean square of each unit's field, over all states.
    fields = np.sqrt((weights**2).sum(axis=1) / 4 + (weights.sum(axis=1) / 2 + bias) ** 2)
    cold = float(np.quantile(terms, 0.1)) / 8
    return max(float(np.quantile(fields, 0.9)), cold), cold
