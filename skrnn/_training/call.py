"""How one call of `fit` or `partial_fit` relates to the earlier calls on the same weights."""

import math
from dataclasses import dataclass

_ROWS_TO_SCALE_BY = 1000


@dataclass(frozen=True)
class Call:
    partial: bool
    has_validation_set: bool
    n_rows: int
    n_steps: int
    n_earlier_rows: int
    n_fitted_rows: int
    """Of the earlier rows, those that came before the end of the last full `fit`."""
    adds_outputs: bool = False
    """Whether it is a warm start that brings a new output, which only training can teach."""

    @property
    def share(self) -> float:
        """Of all the rows so far, the share that this call brings."""
        return self.n_rows / (self.n_rows + self.n_earlier_rows) if self.n_earlier_rows else 1.0

    @property
    def share_of_scale(self) -> float:
        """This call's weight in running means and scales. They are eventually frozen, or an outlier
        could undo all training."""
        return self.share if self.n_earlier_rows < _ROWS_TO_SCALE_BY else 0.0

    @property
    def warm_up(self) -> float:
        """The learning rate's factor. Without it, a few rows would undo what `fit` learned."""
        if not (self.partial and self.n_fitted_rows):
            return 1.0
        n_since = self.n_earlier_rows + self.n_rows - self.n_fitted_rows
        return math.sqrt(min(n_since / self.n_fitted_rows, 1))
