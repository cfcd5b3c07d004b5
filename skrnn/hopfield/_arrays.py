"""Read arrays without dropping the mask of a masked one, as scikit-learn's validation does."""

from typing import Any

import numpy as np
from sklearn.utils import check_array


def mask_of(X: Any) -> Any:
    """The mask of a masked array or of a list of them, or else False."""
    parts = X if isinstance(X, list | tuple) else [X]
    return any(map(np.ma.isMaskedArray, parts)) and np.ma.asarray(X).recordmask


def refuse_masked(mask: Any, name: str, remedy: str = "Fill it in, with np.ma.filled") -> None:
    if np.any(mask):
        raise ValueError(f"{name}{np.argwhere(mask)[0].tolist()} is masked. {remedy}.")


def read_square(matrix: Any, name: str, accept_sparse: str | bool = False) -> Any:
    refuse_masked(mask_of(matrix), name)
    matrix = check_array(matrix, accept_sparse=accept_sparse, dtype=np.float64, input_name=name)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} must be square; got shape {matrix.shape}.")
    return matrix
