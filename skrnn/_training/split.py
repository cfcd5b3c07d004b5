"""Cap extreme weights, and split off the validation set."""

from collections import Counter

import numpy as np

from skrnn._core.arrays import Bools, Floats, Hashes, Ints, Ragged, Targets
from skrnn._core.hashing import combine, hash_rows
from skrnn._core.search import is_among

_USUAL_QUANTILE, _OUTSIZE_FACTOR = 0.9, 4
_MAX_SHIFT = 16


def capped(weights: Floats) -> Floats:
    """The weights, capped at four times their 90th percentile.

    The loss takes the true weights. But a much repeated text, such as a form's default answer, adds
    little evidence, and must not set the scale for all the others.
    """
    usual = np.quantile(weights, _USUAL_QUANTILE, method="higher")
    return np.minimum(weights, _OUTSIZE_FACTOR * usual)


def hold_out_rows(
    hashes: Hashes, targets: Targets, weights: Floats, fraction: float, seed: int
) -> Bools:
    """Choose that fraction of the rows, from each class alike."""
    ranks = _ranks(hashes, targets, seed)
    n_inputs = ranks.max() + 1
    n_chosen = max(round(fraction * n_inputs), 1)
    chosen = ((np.arange(n_chosen) + 0.5) * n_inputs / n_chosen).astype(int)
    return _trainable_without(np.isin(ranks, chosen), ranks, targets, weights)


def fold_rows(
    hashes: Hashes, targets: Targets, weights: Floats, n_folds: int, seed: int
) -> list[Bools]:
    """The rows of each fold, from each class alike."""
    ranks = _ranks(hashes, targets, seed)
    folds = (ranks % n_folds == fold for fold in range(n_folds))
    return [_trainable_without(held, ranks, targets, weights) for held in folds]


def _ranks(hashes: Hashes, targets: Targets, seed: int) -> Ints:
    """Each input's place in a random order that keeps a class together. Choosing at even intervals
    then gives every class its fraction, and puts no input on both sides."""
    _, first, group = np.unique(hashes, return_index=True, return_inverse=True)
    order = np.lexsort((combine(hashes[first], np.array([seed])), _strata(targets)[first]))
    return order.argsort()[group]


def _trainable_without(held: Bools, inputs: Ints, targets: Targets, weights: Floats) -> Bools:
    """`held`, but every class keeps a row. So does a row whose weight is extreme for its class:
    alone, it would decide the held-out score."""
    labels = _strata(targets)
    classes, one_of_each = np.unique(labels, return_index=True)
    kept = [one_of_each[np.bincount(labels, ~held)[classes] == 0]]
    for label in np.unique(labels[weights > capped(weights)]):
        rows = np.flatnonzero(labels == label)
        kept.append(rows[weights[rows] > capped(weights[rows])])
    if isinstance(targets, Ragged) and targets.values.dtype.kind == "i":  # a tag is a class
        tags, firsts = np.unique(targets.values, return_index=True)
        row_of = targets.row_of_values()
        kept.append(row_of[firsts[~np.isin(tags, targets.values[~held[row_of]])]])
    return held & ~np.isin(inputs, inputs[np.concatenate(kept)])


def _strata(targets: Targets) -> Ints:
    are_labels = isinstance(targets, np.ndarray) and targets.dtype.kind == "i"
    return np.asarray(targets) if are_labels else np.zeros(len(targets), np.int64)


def contiguous_holdout(held: Bools, hashes: Hashes, targets: Targets) -> Bools:
    """If the rows are windows of one series, replace `held` by as many of the earliest ones.

    A window that was held out at random would have nearly all its targets in its neighbours. The
    validation score would keep rising while the network memorised the noise.
    """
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
