"""Optimisers. They update the weights in place, and of a table only the rows that a batch read."""

import math
from dataclasses import field

import numpy as np

from skrnn._nn.types import Floats, Gradients, Ints, Weights, rows_of, values_of
from skrnn._persistence.parts import saved_part


def add_l2_gradient(gradients: Gradients, weights: Weights, alpha: float) -> None:
    """Add the gradient of alpha / 2 * |w|^2, for every weight that is not a bias."""
    for name, gradient in gradients.items():
        if not name.endswith("bias"):
            values_of(gradient)[...] += alpha * weights[name][rows_of(gradient)]


def clip_norm(gradients: Gradients, ceiling: float | None, floor: float | None = None) -> float:
    """Rescale the whole gradient, in place, into [floor, ceiling]; return the norm that it had.

    Its direction is kept (Pascanu, Mikolov & Bengio, 2013), and a zero gradient stays zero.
    """
    parts = [values_of(gradient) for gradient in gradients.values()]
    norm = math.sqrt(sum(float(np.vdot(part, part)) for part in parts))
    if not 1e-15 < norm < math.inf:
        # Squares leave float32's range long before the values do.
        norm = math.sqrt(sum(np.square(part, dtype=np.float64).sum() for part in parts))
    new_norm = min(max(norm, floor or 0), ceiling or math.inf)
    if new_norm != norm and 0 < norm < math.inf:
        for part in parts:
            part *= np.float64(new_norm / norm)
    return norm


@saved_part("sgd", "n_updates moments", frozen=False)
class SGD:
    """Stochastic gradient descent, w -= rate * g, and the base class of other optimisers."""

    n_updates: int = 0
    moments: Weights = field(default_factory=dict)
    """The optimiser's state for each weight, with the weight's rows on the first axis."""

    def update(self, weights: Weights, gradients: Gradients, rate: float) -> None:
        """Take one step. Each gradient is overwritten by the amount subtracted from its weight."""
        self.n_updates += 1
        for name, gradient in gradients.items():
            values_of(gradient)[...] *= rate
            weights[name][rows_of(gradient)] -= values_of(gradient)


@saved_part("adam", "n_updates moments", frozen=False)
class Adam(SGD):
    """Adam (Kingma & Ba, 2015). A row's moments are updated only by batches that use it.

    m = b1 m + (1 - b1) g
    v = b2 v + (1 - b2) g^2
    w -= rate * (m / (1 - b1^t)) / (sqrt(v / (1 - b2^t)) + epsilon)
    """

    B1, B2, EPSILON = 0.9, 0.999, 1e-8

    def update(self, weights: Weights, gradients: Gradients, rate: float) -> None:
        # m and v are kept without their factors (1 - b), which join these scalars.
        m_scale = (1 - self.B1) / (1 - self.B1 ** (self.n_updates + 1))
        v_scale = math.sqrt((1 - self.B2) / (1 - self.B2 ** (self.n_updates + 1)))
        for name, gradient in gradients.items():
            weight, rows, step = weights[name], rows_of(gradient), values_of(gradient)
            m = self._accumulate(f"{name}.m", weight, rows, self.B1, step)
            v = self._accumulate(f"{name}.v", weight, rows, self.B2, np.square(step, out=step))
            np.sqrt(v, out=step)
            step += self.EPSILON / v_scale
            np.divide(m, step, out=step)
        super().update(weights, gradients, rate * m_scale / v_scale)

    def _accumulate(
        self, name: str, weight: Floats, rows: Ints | slice, decay: float, addition: Floats
    ) -> Floats:
        if name not in self.moments:
            self.moments[name] = np.zeros_like(weight)
        moment = self.moments[name][rows]
        moment *= decay
        moment += addition
        self.moments[name][rows] = moment  # free, where `rows` is a slice
        return moment


OPTIMIZERS = {"sgd": SGD, "adam": Adam}
