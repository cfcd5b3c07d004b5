"""The rows that a network is trained on, and those held out to tell when to stop."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.utils.validation import check_array

from skrnn._core.arrays import Bools, Floats, Ints
from skrnn._core.hashing import Hashes, combine, hash_rows
from skrnn._input.sequences import Sequences
from skrnn._training.steps import Steps


@dataclass(frozen=True)
class Examples:
    """Prepared inputs with their targets (an array, or `Ragged`), weights, and place in X."""

    inputs: Any
    targets: Any
    weights: Floats
    hashes: Hashes
    """Of the inputs alone."""
    origin: Ints

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(**{name: part[rows] for name, part in vars(self).items()})

    def distinct(self) -> Self:
        """Drop rows of weight zero, merge repeats into one row, and order the rest by content.

        So a weight of n trains exactly as n copies do, and the order of X does not matter.
        """
        rows = np.flatnonzero(self.weights)
        if not len(rows):
            raise ValueError("Every sample's weight is zero; at least one must be positive.")
        contents = combine(self.hashes, hash_rows(self.targets))[rows]
        _, first, merged = np.unique(contents, return_index=True, return_inverse=True)
        weights = np.bincount(merged, self.weights[rows]).astype(float)
        return replace(self[rows[first]], weights=weights)

    def held_out(self, strata: Ints, fraction: float, seed: int) -> Bools:
        """Choose that fraction of each stratum, never all of one, and no input on both sides."""
        _, first, group = np.unique(self.hashes, return_index=True, return_inverse=True)
        strata = strata[first]
        order = np.lexsort((combine(self.hashes[first], np.array([seed])), strata))
        # Choosing at even intervals down the sorted rows gives every stratum its share.
        n_chosen = max(round(fraction * len(order)), 1)
        chosen = np.zeros(len(order), bool)
        chosen[order[((np.arange(n_chosen) + 0.5) * len(order) / n_chosen).astype(int)]] = True
        left = np.bincount(strata, ~chosen)
        _, one_of_each = np.unique(strata, return_index=True)
        chosen[one_of_each[left[strata[one_of_each]] == 0]] = False
        return chosen[group]


@dataclass(frozen=True)
class Encoded:
    """Examples as a network reads them, and which of their `rows` are meant."""

    steps: Steps
    targets: Any
    weights: Floats
    rows: Ints

    def only(self, rows: Ints) -> Self:
        """These rows, with none of the others' data."""
        return type(self)(
            self.steps[rows], self.targets[rows], self.weights[rows], np.arange(len(rows))
        )


def require_one_each(estimator: object, y: Any, sequences: Sequences) -> Any:
    """y, as something that can be read twice, if it has an entry for each sequence."""
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    if issparse(y):
        raise ValueError("y is a sparse matrix; pass a dense one.")
    if isinstance(y, str) or not (isinstance(y, Iterable) or hasattr(y, "__array__")):
        raise ValueError(f"y must have an entry for each sample; got {y!r:.60}.")
    y = np.asarray(y) if hasattr(y, "__array__") else list(y)
    if len(y) != len(sequences):
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {len(sequences)} and {len(y)}."
        )
    return y


def checked_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} samples.")
    if weights.min() < 0:
        raise ValueError(f"sample_weight[{weights.argmin()}] is negative.")
    return weights
