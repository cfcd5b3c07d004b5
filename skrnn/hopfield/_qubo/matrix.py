"""Read Q from an array, a sparse matrix, or a dict of labelled terms."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from skrnn._core.limits import check_size, shape_of
from skrnn.hopfield._arrays import read_square
from skrnn.hopfield._qubo.network import Matrix

MAX_DENSE_VARIABLES = 8_192
MAX_SPARSE_VARIABLES = 10_000_000
MAX_VALUE = 1e150
MAX_DENSITY = 1 / 16  # with more of its entries filled, Q is quicker to use as a dense matrix


def read_qubo(Q: Any) -> tuple[Matrix, list[Hashable] | None]:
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
