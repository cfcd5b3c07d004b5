"""Remember which labelled rows have been learned from, so that a second pass adds nothing."""

import numpy as np

from skrnn._core.arrays import Array, Floats, Hashes, Ints
from skrnn._core.hashing import combine, hash_rows
from skrnn._core.search import is_among

MAX_ROWS_REMEMBERED = 1 << 20


def new_rows(
    row_hashes: Hashes, targets: Array, weights: Floats, seen: Hashes
) -> tuple[Ints, Hashes]:
    """The rows of positive weight that are not among those `seen`, and `seen` with them."""
    fingerprints = combine(row_hashes, targets if targets.ndim == 1 else hash_rows(targets))
    new = np.flatnonzero(~is_among(fingerprints, seen) & (weights > 0))
    return new, np.concatenate([seen, fingerprints[new]])[-MAX_ROWS_REMEMBERED:]
