"""Hold out consecutive windows, where rows were cut from one series and share their targets.

A window that was held out at random would have nearly all its targets in its neighbours. The
validation score would keep rising while the network memorised the noise.
"""

from collections import Counter

import numpy as np

from skrnn._core.arrays import Bools, Floats, Hashes, Targets
from skrnn._core.hashing import hash_rows
from skrnn._core.search import is_among

_MAX_SHIFT = 16


def contiguous_holdout(held: Bools, hashes: Hashes, targets: Targets) -> Bools:
    """If the rows are sliding windows, replace `held` by as many of the earliest ones."""
    are_numbers = isinstance(targets, np.ndarray) and targets.dtype.kind == "f"
    if not (are_numbers and held.any() and (order := in_time_order(np.asarray(targets)))):
        return held
    earliest = is_among(hashes, hashes[order[: held.sum()]])
    return held if earliest.all() else earliest


def in_time_order(targets: Floats) -> list[int] | None:
    """The rows in time order, inferred from overlapping targets. None if too few overlap."""
    for shift in range(1, min(targets.shape[1] // 2, _MAX_SHIFT) + 1):
        starts, ends = _unique_parts(targets[:, :-shift]), _unique_parts(targets[:, shift:])
        following = {row: starts[part] for part, row in ends.items() if part in starts}
        order = []
        for row in sorted(following.keys() - following.values()):
            order.append(row)
            while order[-1] in following:
                order.append(following[order[-1]])
        if 2 * len(order) > len(targets):
            return order
    return None


def _unique_parts(parts: Floats) -> dict[int, int]:
    """The hash of each part that only one row has, and that row."""
    hashes = hash_rows(parts).tolist()
    counts = Counter(hashes)
    return {part: row for row, part in enumerate(hashes) if counts[part] == 1}
