"""X and y: as they were read, and as the distinct rows that a model is fitted on."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from skrnn._core.arrays import Array, Bools, Floats, Ints, Ragged, Targets
from skrnn._core.hashing import combine, hash_rows
from skrnn._input.reader import Reader
from skrnn._input.sequences import Sequences
from skrnn._preprocessing.rows import SEVERAL, Rows
from skrnn._training.recipes import MANY_COPIES
from skrnn._training.split import capped, contiguous_holdout, hold_out_rows


@dataclass(frozen=True)
class Samples:
    sequences: Sequences
    y: Array
    weights: Floats
    purpose: Literal["fit", "partial_fit", "validation"]
    classes: Any
    """The classes that the caller listed, if any."""

    def as_given(self, indices: Ints, reader: Reader) -> tuple[Any, Any]:
        """Some of the samples as an X and a y, in the form in which the user passes them."""
        return reader.as_given(self.sequences[indices]), self.y[indices]

    def origins(self) -> Ints:
        """The index in X of the sample that each sequence is, or is part of."""
        return np.arange(len(self.sequences))


@dataclass(frozen=True)
class TrainingSet:
    rows: Rows
    targets: Targets
    weights: Floats
    indices: Ints
    """Each row's index among the samples."""
    is_held: Bools
    """Whether each row is held out, as the validation set."""
    n_copies: int
    """The copies that three quarters of the rows had in X, at least."""

    @classmethod
    def of(cls, rows: Rows, targets: Targets, weights: Floats, origins: Ints | None) -> Self:
        """The distinct rows of positive weight, ordered by content. `origins` are `Rows.samples`.

        So a weight of n trains exactly as n copies do, and the order of X does not matter.
        """
        if not len(kept := np.flatnonzero(weights)):
            raise ValueError("Every sample's weight is zero; at least one must be positive.")
        contents = combine(rows.hashes, hash_rows(targets))[kept]
        _, first, merged = np.unique(contents, return_index=True, return_inverse=True)
        indices, totals = kept[first], np.bincount(merged, weights[kept]).astype(float)
        rows = rows[indices].renumbered()
        if origins is not None:
            shared = origins[indices]
            shared[merged[shared[merged] != origins[kept]]] = SEVERAL
            rows = replace(rows, samples=shared)
        n_copies = int(np.quantile(np.bincount(merged), 0.25))
        return cls(rows, targets[indices], totals, indices, np.zeros(len(indices), bool), n_copies)

    @property
    def rows_recur(self) -> bool:
        """If nearly every row came many times, new samples will be these rows again."""
        return self.n_copies >= MANY_COPIES

    @property
    def n_targets(self) -> int:
        return len(self.targets.values if isinstance(self.targets, Ragged) else self.targets)

    def capped_weights(self, held: bool) -> Floats:
        """The weights for counting either the held-out rows or the others. The rest get zero.
        Each input's total is capped, so where it has several labels, they keep their ratios."""
        _, group = np.unique(self.rows.hashes, return_inverse=True)
        totals = np.bincount(group, self.weights).astype(float)
        return self.weights * (capped(totals) / totals)[group] * (self.is_held == held)

    def indices_of(self, held: bool) -> Ints:
        return np.flatnonzero(self.is_held == held)

    def with_holdout(self, fraction: float, seed: int) -> Self:
        held = hold_out_rows(self.rows.hashes, self.targets, self.weights, fraction, seed)
        return replace(self, is_held=contiguous_holdout(held, self.rows.hashes, self.targets))
