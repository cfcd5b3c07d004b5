"""What an estimator remembers from one call of `fit` or `partial_fit` to the next."""

import math
from dataclasses import replace
from typing import Self

from skrnn._core.rules import Seed
from skrnn._persistence.parts import saved_part
from skrnn._training.trainer import TrainState

_ROWS_TO_SCALE_BY = 1000


@saved_part("run", "random_state seed fixed mean_weight n_rows n_fitted_rows state")
class TrainingHistory:
    """In its methods, `n_rows` is the number of distinct rows that the next call brings."""

    random_state: Seed
    seed: int
    fixed: dict[str, object]
    mean_weight: float = 0.0
    """The unit of sample weights: their mean over every call, so that one row keeps its weight."""
    n_rows: int = 0
    n_fitted_rows: int = 0
    """The rows that came before the end of the last full `fit`."""
    state: TrainState | None = None

    def is_small_warm_start(self, n_rows: int) -> bool:
        """A full fit on a few more rows would forget the earlier ones."""
        return 2 * n_rows < self.n_rows

    def update_weight(self, n_rows: int) -> float:
        """The rows' weight in running means and scales. Those are eventually frozen, or an outlier
        could undo all training."""
        return n_rows / (n_rows + self.n_rows) if self.n_rows < _ROWS_TO_SCALE_BY else 0.0

    def warm_up(self, n_rows: int) -> float:
        """The learning rate's factor. Without it, a few rows would undo what `fit` learned."""
        n_since = self.n_rows + n_rows - self.n_fitted_rows
        return math.sqrt(min(n_since / self.n_fitted_rows, 1)) if self.n_fitted_rows else 1.0

    def with_mean_weight(self, n_rows: int, mean: float) -> Self:
        change = n_rows / (n_rows + self.n_rows) * (mean - self.mean_weight)
        return replace(self, mean_weight=self.mean_weight + change)

    def with_rows(self, n_rows: int, is_incremental: bool, state: TrainState | None) -> Self:
        if is_incremental:
            return replace(self, n_rows=self.n_rows + n_rows, state=state)
        n_rows = max(n_rows, self.n_rows)  # any other warm start is likely to be on the same rows
        return replace(self, n_rows=n_rows, n_fitted_rows=n_rows, state=None)
