"""Optimisers. They update the weights in place, and of a table only the rows that a batch read."""

import math
from dataclasses import dataclass, field

import numpy as np

from skrnn._nn.types import Floats, Gradients, RowGradient, Weights, values_of


def add_l2_gradient(gradients: Gradients, weights: Weights, alpha: float) -> None:
    """Add the gradient of alpha / 2 * |w|^2, for every weight that is not a bias."""
    for name, gradient in gradients.items():
        if not name.endswith("bias"):
            rows = gradient.rows if isinstance(gradient, RowGradient) else slice(None)
            values_of(gradient)[...] += alpha * weights[name][rows]


@dataclass
class Optimizer:
    """Stochastic gradient descent, w -= rate * g, and the base of other rules."""

    n_updates: int = 0
    moments: dict[str, Floats] = field(default_factory=dict)

    def update(self, weights: Weights, gradients: Gradients, rate: float) -> None:
        self.n_updates += 1
        for name, gradient in gradients.items():
            rows = gradient.rows if isinstance(gradient, RowGradient) else slice(None)
            weights[name][rows] -= self._step(name, weights[name], rows, values_of(gradient), rate)

    def _step(
        self, name: str, weight: Floats, rows: slice | np.ndarray, gradient: Floats, rate: float
    ) -> Floats:
        return rate * gradient


class Adam(Optimizer):
    """Adam (Kingma & Ba, 2015). A row's moments stand still while no batch reads it.

    m = b1 m + (1 - b1) g
    v = b2 v + (1 - b2) g^2
    w -= rate * (m / (1 - b1^t)) / (sqrt(v / (1 - b2^t)) + epsilon)
    """

    B1, B2, EPSILON = 0.9, 0.999, 1e-8

    def _step(
        self, name: str, weight: Floats, rows: slice | np.ndarray, gradient: Floats, rate: float
    ) -> Floats:
        if name not in self.moments:
            self.moments[name] = np.zeros((2, *weight.shape), weight.dtype)
        all_m, all_v = self.moments[name]
        # m and v are kept without their factors (1 - b), which join the scalars below.
        m, v = all_m[rows], all_v[rows]
        m *= self.B1
        m += gradient
        v *= self.B2
        v += gradient * gradient
        if not isinstance(rows, slice):
            all_m[rows], all_v[rows] = m, v
        m_scale = (1 - self.B1) / (1 - self.B1**self.n_updates)
        v_scale = math.sqrt((1 - self.B2) / (1 - self.B2**self.n_updates))
        step = np.sqrt(v)
        step += self.EPSILON / v_scale
        np.divide(m, step, out=step)
        step *= rate * m_scale / v_scale
        return step


OPTIMIZERS = {"sgd": Optimizer, "adam": Adam}
