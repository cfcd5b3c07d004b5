"""How much of what a group of features says about the targets is more than chance.

A feature's squared covariance with the targets, over what chance alone would give, has a mean of 1
if the two are unrelated. Where a group's mean is F, the James-Stein estimator keeps 1 - 1 / F of
its effects.
"""

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Array, Floats, Ints, Ragged


def relevance(features: Floats | csr_array, groups: Ints, targets: Array, n_groups: int) -> Floats:
    """From 0 to 1, for each group. `targets` is class numbers, or a row of numbers for each row."""
    if targets.ndim == 1:
        targets = Ragged.one_per_row(targets).to_csr(targets.max() + 1).toarray()
    centred = targets - targets.mean(axis=0)
    observed = np.square(features.T @ centred).sum(axis=1)
    totals = features.sum(axis=0, dtype=float)
    squares = (features**2).sum(axis=0, dtype=float) - totals**2 / len(targets)
    by_chance = squares * centred.var(axis=0).sum()
    varies = by_chance > 1e-6
    ratios = np.bincount(groups[varies], observed[varies] / by_chance[varies], n_groups)
    n_features = np.bincount(groups[varies], minlength=n_groups)
    return 1 - n_features / np.maximum(ratios, np.maximum(n_features, 1))
