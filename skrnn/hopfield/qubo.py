"""Minimise any quadratic function of 0/1 variables with an annealed Hopfield network."""

import functools
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import OptimizeResult
from sklearn.utils import check_array

from skrnn._core.arrays import Floats
from skrnn._core.limits import check_size, shape_of
from skrnn._core.parameters import check_value
from skrnn._core.rules import Count, Positive, Seed
from skrnn.hopfield._deadlines import Deadlines
from skrnn.hopfield._qubo_network import QuboNetwork
from skrnn.hopfield._restarts import run_restarts

MAX_DENSE_VARIABLES = 8_192
MAX_SPARSE_VARIABLES = 10_000_000
UNITS_PER_BATCH = 1_000_000
DENSE_SHARE = 1 / 16  # with more of its entries filled, Q is quicker to use as a dense matrix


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
        Seconds after which to return the best state so far. Annealing may use 90% of them.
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
    deadlines = Deadlines.from_now(max_time, 0.9)
    Q = _read_matrix(Q)
    network = QuboNetwork(Q)
    batches = run_restarts(
        functools.partial(network.anneal, n_sweeps, deadlines),
        n_init,
        batch_size=min(max(UNITS_PER_BATCH // Q.shape[0], 1), 128),
        random_state=random_state,
        deadline=deadlines.network,
    )
    result = OptimizeResult(fun=np.inf, nit=0)
    for x, sweeps in batches:
        result.nit += sweeps
        if (value := float(x @ (Q @ x))) < result.fun:
            result.update(x=x, fun=value)
    result.success = result.nit == n_init * n_sweeps
    result.message = "Annealing finished." if result.success else "Stopped at max_time."
    return result


def _read_matrix(Q: Any) -> Floats | sparse.csr_array:
    """Return Q dense or sparse by its contents, so that its container changes no result."""
    size = max(shape_of(Q))
    if sparse.issparse(Q):
        check_size(size, MAX_SPARSE_VARIABLES, "variables", "each is a unit of the network")
    else:
        check_size(size, MAX_DENSE_VARIABLES, "variables", "pass a larger Q as a sparse matrix")
    Q = check_array(Q, accept_sparse="csr", dtype=np.float64, input_name="Q")
    if Q.shape[0] != Q.shape[1]:
        raise ValueError(f"Q must be square; got shape {Q.shape}.")
    values = Q.data if sparse.issparse(Q) else Q
    if max(values.max(initial=0), -values.min(initial=0)) > 1e150:
        raise ValueError("Q holds values beyond 1e150, whose sums could overflow; scale it down.")
    if np.count_nonzero(values) <= DENSE_SHARE * size**2:
        return sparse.csr_array(Q)
    return Q.toarray() if sparse.issparse(Q) else Q
