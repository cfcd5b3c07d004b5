"""A running average of the weights, which predicts better than the noisy last step does.

After t updates, the first s of them together have a weight of (s / t)^POWER in the average, so it
covers about the last fifth of training, however long that is (Shamir & Zhang, 2013). If update s
subtracted step_s from the weights, then

    average_t = w_t + sum over s of step_s * ((s - 1) / t)^POWER

That sum, the lag, changes only where a step does: a table's unread rows cost nothing.
"""

from dataclasses import field

import numpy as np

from skrnn._nn.types import Gradients, Weights, rows_of, values_of
from skrnn._persistence.parts import saved_part

POWER = 5


@saved_part("average", "n_updates unit lag", frozen=False)
class Average:
    n_updates: int = 0
    unit: int = 1
    """The t for which `lag` is stored. It stays within a factor of 2 of t, to avoid overflow."""
    lag: Weights = field(default_factory=dict)

    def record(self, weights: Weights, steps: Gradients) -> None:
        """Take an update into account. Its steps are overwritten."""
        if self.n_updates >= 2 * self.unit:
            self.lag, self.unit = self._current_lag(), self.n_updates
        for name, step in steps.items():
            if name not in self.lag:
                self.lag[name] = np.zeros_like(weights[name])
            values = values_of(step)
            values *= (self.n_updates / self.unit) ** POWER
            self.lag[name][rows_of(step)] += values
        self.n_updates += 1

    def of(self, weights: Weights) -> Weights:
        """The average, given the latest weights."""
        lag = self._current_lag()
        return {name: weight + lag.get(name, 0) for name, weight in weights.items()}

    def latest(self, average: Weights) -> Weights:
        """The latest weights, given the average."""
        lag = self._current_lag()
        return {name: weight - lag.get(name, 0) for name, weight in average.items()}

    def _current_lag(self) -> Weights:
        return {name: lag * (self.unit / self.n_updates) ** POWER for name, lag in self.lag.items()}
