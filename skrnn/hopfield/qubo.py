"""Minimise any quadratic function of 0/1 variables with a Hopfield network."""

import sys
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any, Literal

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from scipy.optimize import OptimizeResult

from skrnn._core.parallel import in_parallel
from skrnn._core.parameters import check_size, check_value, draw_seed, shape_of
from skrnn._core.rules import Count, Jobs, Positive, Seed
from skrnn._core.threads import one_blas_thread
from skrnn.hopfield._arrays import read_square
from skrnn.hopfield._qubo.network import Matrix, QuboNetwork
from skrnn.hopfield._qubo.search import QuboSearch
from skrnn.hopfield._restarts import Deadlines, run_restarts

DEFAULT_RESTARTS = 32
DEFAULT_SWEEPS = 300
MIN_SWEEPS = 100  # a search that had time for fewer is little more than a descent

MAX_DENSE_VARIABLES = 8_192
MAX_SPARSE_VARIABLES = 10_000_000
MAX_VALUE = 1e150
MAX_DENSITY = 1 / 16  # with more of its entries filled, Q is quicker to use as a dense matrix


def minimize_qubo(
    Q: Any,
    *,
    n_init: int | Literal["auto"] = "auto",
    n_sweeps: int | Literal["auto"] = "auto",
    max_time: float | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> OptimizeResult:
    """Search for the 0/1 vector x that minimises ``x @ Q @ x``.

    This is quadratic unconstrained binary optimisation (QUBO). A Hopfield network is run with two
    algorithms: simulated annealing, and simulated bifurcation, which updates all units at once,
    with momentum. The search is a heuristic: no single flip improves the result, but a better
    solution may exist.

    Parameters
    ----------
    Q : array-like or sparse matrix of shape (n, n), or dict
        The coefficients. The matrix need not be symmetric or triangular, and its diagonal holds the
        linear terms. A dict has dimod's form, ``{(i, j): weight}``, with any hashable labels.
    n_init : int or "auto", default="auto"
        The number of restarts of each algorithm. "auto" is 32, or is chosen to suit `max_time`.
    n_sweeps : int or "auto", default="auto"
        How often a restart updates each unit. "auto" is 300, or is chosen to suit `max_time`.
    max_time : float, default=None
        The search time in seconds. All of it is used, mostly by the algorithm that does better in a
        short trial. If `n_init` and `n_sweeps` are both integers, it is only an upper limit.
    n_jobs : int, default=None
        The number of processes that run batches of restarts in parallel. It does not change the
        result, except that with `max_time`, more processes do more searching in the same time.
    random_state : int or RandomState, default=None
        Makes the result reproducible, unless `max_time` determines the length of the search.

    Returns
    -------
    result : scipy.optimize.OptimizeResult
        ``x`` is the best vector found, or ``{label: 0 or 1}`` if `Q` is a dict, and ``fun`` is its
        objective value. ``nit`` is the total number of sweeps over all restarts. ``success`` is
        False, with the reason in ``message``, if `max_time` was too short for the requested sweeps
        (100 with ``n_sweeps="auto"``).

    Examples
    --------
    >>> from skrnn.hopfield import minimize_qubo
    >>> result = minimize_qubo([[-2, 3, 0], [0, -3, 3], [0, 0, -2]], random_state=0)
    >>> result.x, result.fun
    (array([1, 0, 1]), -4.0)
    >>> minimize_qubo({("tea", "tea"): -1, ("coffee", "coffee"): -2, ("tea", "coffee"): 4}).x
    {'tea': 0, 'coffee': 1}
    """
    check_value("n_init", n_init, Count | Literal["auto"])
    check_value("n_sweeps", n_sweeps, Count | Literal["auto"])
    check_value("max_time", max_time, Positive | None)
    check_value("n_jobs", n_jobs, Jobs)
    check_value("random_state", random_state, Seed)
    deadline = Deadlines.from_now(max_time).final
    Q, labels = _read_qubo(Q)
    restarts = None if n_init == "auto" else int(n_init)
    sweeps = None if n_sweeps == "auto" else int(n_sweeps)
    if max_time is None:
        restarts, sweeps = restarts or DEFAULT_RESTARTS, sweeps or DEFAULT_SWEEPS

    with one_blas_thread():
        network = QuboNetwork(Q)
        search = QuboSearch(network, deadline)
        if sweeps is None:
            seeds = np.random.default_rng(draw_seed(random_state)).spawn(effective_n_jobs(n_jobs))
            results = in_parallel((partial(search.race, restarts, rng) for rng in seeds), n_jobs)
        else:
            results = run_restarts(
                partial(search.run_both, sweeps),
                restarts or sys.maxsize,
                search.batch_size,
                random_state=random_state,
                deadline=deadline,
                n_jobs=n_jobs,
            )
        best = search.combine(results)

    x = best.x[network.unit_of_variable].astype(int)
    success = best.sweeps >= (restarts or 1) * (sweeps or MIN_SWEEPS)
    return OptimizeResult(
        x=x if labels is None else dict(zip(labels, x.tolist(), strict=True)),
        fun=float(x @ (Q @ x)),
        nit=best.sweeps,
        success=success,
        message="The search finished." if success else "Stopped at max_time.",
    )


def _read_qubo(Q: Any) -> tuple[Matrix, list[Hashable] | None]:
    """Return the matrix and, for a dict, the label of each row, in order of first appearance."""
    if hasattr(Q, "to_qubo"):
        raise ValueError("Q is a model object. Pass the dict of its terms, Q.to_qubo()[0].")
    if isinstance(Q, tuple) and Q and _is_dict(Q[0]):
        raise ValueError("Q is a (dict, offset) pair; pass Q[0], and add Q[1] to result.fun.")
    if not _is_dict(Q):
        return _read_matrix(Q), None
    if not Q:
        raise ValueError("Q is an empty dict; it needs at least one term, {(i, j): weight}.")
    rows: dict[Hashable, int] = {}
    coords, weights = [], []
    for key, weight in Q.items():
        if not isinstance(key, tuple) or len(key) != 2:
            raise ValueError(
                f"Q has the key {key!r:.100}, but each must be a pair of labels (i, j). "
                "Write a linear term as (i, i)."
            )
        coords += [rows.setdefault(key[0], len(rows)), rows.setdefault(key[1], len(rows))]
        weights.append(_read_weight(key, weight))
    matrix = sparse.coo_array((weights, (coords[::2], coords[1::2])), shape=(len(rows), len(rows)))
    return _read_matrix(matrix), list(rows)


def _is_dict(Q: Any) -> bool:
    return isinstance(Q, Mapping) and not sparse.issparse(Q)  # SciPy's DOK format is a dict too


def _read_weight(key: Hashable, weight: Any) -> float:
    try:
        if not isinstance(weight, str | bytes | complex) and abs(float(weight)) <= MAX_VALUE:
            return float(weight)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(
        f"Q[{key!r:.100}] is {weight!r:.100}, but a weight must be a real number within ±1e150."
    )


def _read_matrix(Q: Any) -> Matrix:
    """Return Q dense or sparse by its contents, so that its input format changes no result."""
    size = max(shape_of(Q))
    if sparse.issparse(Q):
        check_size(size, MAX_SPARSE_VARIABLES, "variables", "each is a unit of the network")
        Q = Q.tocsr()
    else:
        check_size(size, MAX_DENSE_VARIABLES, "variables", "pass a larger Q as a sparse matrix")
    Q = read_square(Q, "Q", accept_sparse="csr")
    values = Q.data if sparse.issparse(Q) else Q
    if max(values.max(initial=0), -values.min(initial=0)) > MAX_VALUE:
        raise ValueError("Q holds values beyond 1e150, whose sums could overflow; scale it down.")
    if np.count_nonzero(values) <= MAX_DENSITY * size**2:
        return sparse.csr_array(Q)
    return Q.toarray() if sparse.issparse(Q) else Q
