"""Simulated annealing: stochastic units, updated in turn, at a falling temperature.

At a temperature T a unit turns on with probability sigmoid(field / T). At T = 0 that is Hopfield's
own rule. T falls geometrically, so terms of every size, from penalties to costs, get equal time.
"""

from collections.abc import Iterable

import numpy as np

from skrnn._core.arrays import Floats
from skrnn.hopfield._qubo.network import QuboNetwork

MAX_TERMS_COMPARED = 1_000_000


class Annealing:
    def __init__(self, network: QuboNetwork) -> None:
        self.network = network
        self.hot, self.cold = _temperatures(network)

    def run(self, x: Floats, schedule: Iterable[float], rng: np.random.Generator) -> Floats:
        """Return the best state that each restart visits."""
        x = x.astype(float)
        best, lowest = x.copy(), self.network.energy(x)
        for progress in schedule:
            temperature = self.hot * (self.cold / self.hot) ** progress
            # A field beats logistic noise with probability sigmoid(field / T).
            self._sweep(x, rng.logistic(0, temperature, x.shape))
            energy = self.network.energy(x)
            better = energy < lowest
            best[:, better], lowest[better] = x[:, better], energy[better]
        return best

    def _sweep(self, x: Floats, thresholds: Floats) -> None:
        """Turn each unit on if its field exceeds its threshold, or else off."""
        thresholds -= self.network.bias[:, None]
        for units, weights in self.network.groups:
            x[units] = weights @ x > thresholds[units]


def _temperatures(network: QuboNetwork) -> tuple[float, float]:
    """A hot temperature, where most units flip freely, and a cold one, where weak terms matter."""
    weights = network.weights
    values = weights.ravel() if isinstance(weights, np.ndarray) else weights.data
    if len(values) > MAX_TERMS_COMPARED:  # a sample is enough to estimate a quantile
        values = np.random.default_rng(0).choice(values, MAX_TERMS_COMPARED // 10)
    terms = np.abs(np.concatenate([values, network.bias]))
    if not terms.any():
        return 1.0, 1.0
    cold = float(np.quantile(terms[terms > 0], 0.1)) / 8
    return max(float(np.quantile(network.rms_field, 0.9)), cold), cold
