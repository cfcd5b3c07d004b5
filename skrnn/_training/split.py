"""Which rows a network is trained on, and which are held out to tell when to stop."""

import numpy as np

from skrnn._core.arrays import Bools, Floats, Hashes, Ints, Targets
from skrnn._core.hashing import combine, hash_rows


def merge_duplicates(hashes: Hashes, targets: Targets, weights: Floats) -> tuple[Ints, Floats]:
    """The distinct rows of positive weight, ordered by content, and each one's total weight.

    So a weight of n trains exactly as n copies do, and the order of X does not matter.
    """
    rows = np.flatnonzero(weights)
    if not len(rows):
        raise ValueError("Every sample's weight is zero; at least one must be positive.")
    contents = combine(hashes, hash_rows(targets))[rows]
    _, first, merged = np.unique(contents, return_index=True, return_inverse=True)
    return rows[first], np.bincount(merged, weights[rows]).astype(float)


def hold_out(hashes: Hashes, targets: Targets, fraction: float, seed: int) -> Bools:
    """Choose that fraction of the rows, with no input on both sides.

    If the targets are class labels, each class gives its share, but never all of its rows.
    """
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    strata = np.zeros(len(first), np.int64)
    if isinstance(targets, np.ndarray) and targets.dtype.kind == "i":
        strata = targets[first]
    order = np.lexsort((combine(hashes[first], np.array([seed])), strata))
    # Choosing at even intervals down the sorted rows gives every stratum its share.
    n_chosen = max(round(fraction * len(order)), 1)
    chosen = np.zeros(len(order), bool)
    chosen[order[((np.arange(n_chosen) + 0.5) * len(order) / n_chosen).astype(int)]] = True
    left = np.bincount(strata, ~chosen)
    _, one_of_each = np.unique(strata, return_index=True)
    chosen[one_of_each[left[strata[one_of_each]] == 0]] = False
    return chosen[group]
