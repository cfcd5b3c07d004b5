"""A regressor's blend for targets on a scale with an end, such as one to five stars.

Many targets then pile up at that end, and a weighted sum would overshoot it. So the sum z is bent:

    scores = z - s * softplus((z - high) / s) + s * softplus((low - z) / s)

That is about the mean of z plus noise, clipped to the scale, where s is half the held-out error. It
still rises with z everywhere, so it keeps the rows' order.
"""

from dataclasses import field, replace
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from skrnn._core.arrays import Floats
from skrnn._heads.base import PooledHead
from skrnn._linear.blend import PRIOR_DEVIATION, Blend, HeldOutScores
from skrnn._persistence.parts import saved_part

_PILE = 0.05
"""The fraction of the rows that must share the least or the greatest target."""


@saved_part("bounded_blend", "network linear bias ends softness unbounded")
class BoundedBlend(Blend):
    ends: Floats = field(kw_only=True)
    """(2, outputs): low and high, which are infinite where the scale is open."""
    softness: Floats = field(kw_only=True)
    unbounded: Blend = field(kw_only=True)
    """The best plain blend. Further training goes back to it, as new targets may pass the ends."""

    def __call__(self, network_scores: Floats, linear_scores: list[Floats]) -> Floats:
        return self._bent(super().__call__(network_scores, linear_scores))[0]

    def towards(self, prior: Blend, fraction: float) -> Blend:
        return self.unbounded.towards(prior, fraction)

    def _bent(self, z: Floats) -> tuple[Floats, Floats]:
        """The scores, and their derivatives."""
        below, above = (self.ends[0] - z) / self.softness, (z - self.ends[1]) / self.softness
        change = self.softness * (np.logaddexp(0, below) - np.logaddexp(0, above))
        return (z + change).astype(z.dtype), 1 - expit(below) - expit(above)

    def _refitted(self, held: HeldOutScores, head: PooledHead, intercept: Floats) -> Self:
        """Its weights and a shift of each output, under a prior around the plain blend."""
        n_models, scores = len(held.scores), held.scores.astype(float)
        start = np.hstack([self.network, self.linear, 0 * intercept])

        def objective(values: Floats) -> tuple[float, Floats]:
            weights, shift = np.split(values, [n_models])
            bent, slopes = self._bent(intercept + shift + np.tensordot(weights, scores, 1))
            loss, d_bent = head.loss_of_rows(bent, held.targets, held.weights)
            d_z, pull = slopes * d_bent, (values - start) / PRIOR_DEVIATION**2
            gradient = np.append(np.tensordot(scores, d_z, 2), d_z.sum(axis=0))
            return loss + pull @ (values - start) / 2, gradient + pull

        bounds = [(0, None)] * n_models + [(None, None)] * len(intercept)
        weights, shift = np.split(minimize(objective, start, jac=True, bounds=bounds).x, [n_models])
        network, *linear = weights.tolist()
        bias = (1 - weights.sum()) * intercept + shift
        return replace(self, network=network, linear=linear, bias=bias)


def bounded(
    blend: Blend, held: HeldOutScores, head: PooledHead, y: Floats, intercept: Floats
) -> Blend:
    """`blend`, or a bounded one if some of the training targets `y` pile up at an end."""
    y = np.asarray(head.as_learned(y))
    extremes = np.array([y.min(axis=0), y.max(axis=0)])
    is_end = (y == extremes[:, None]).sum(axis=1) > max(_PILE * len(y), 1)
    errors = held.blended(blend, intercept) - np.asarray(head.as_learned(held.targets))
    softness = np.sqrt(np.average(np.square(errors), axis=0, weights=held.weights)) / 2
    if not (is_end.any() and softness.all()):
        return blend
    ends = np.where(is_end, extremes, [[-np.inf], [np.inf]])
    weights = blend.network, blend.linear, blend.bias
    start = BoundedBlend(*weights, ends=ends, softness=softness, unbounded=blend)
    return start._refitted(held, head, intercept)
