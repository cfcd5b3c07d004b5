"""The weighted sum of the network's scores and the linear models', fitted on held-out rows.

    scores = intercept + a * (network - intercept) + sum_k b_k * (linear_k - intercept)

The intercept is the best constant score. The weights need not sum to 1, so they calibrate too: on
labels that are noise they fall to zero, and leave the intercept. They minimise the held-out loss
under a Gaussian prior, which decides where there are few rows to measure them on.

With n rows, the prior's mean for a is t / 2, where t = (n + 1) / (n + 101), and the linear models
share the rest by their held-out likelihoods. Its deviation is 0.3, times sqrt(t) for a: on very few
rows a network is mostly noise, and so is any measurement that says otherwise.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from skrnn._core.arrays import Array, Floats
from skrnn._heads.base import PooledHead
from skrnn._persistence.parts import saved_part

PRIOR_DEVIATION, _ROWS_TO_TRUST_A_NETWORK = 0.3, 100
_PILE = 0.05
"""The fraction of the rows that must share the least or the greatest target."""


@saved_part("blend", "network linear bias")
class Blend:
    network: Floats | float
    """The weight of the network's scores: one number, or one for each output."""
    linear: list[float]
    """The weight of each linear model's."""
    bias: Floats | float = 0.0

    @classmethod
    def prior(cls, odds: list[float], n_rows: int) -> Self:
        """The blend before any measurement, for linear models with those `prior_odds`."""
        network = _trust(n_rows) / 2 if odds else 1.0
        return cls(network, [(1 - network) * own / sum(odds) for own in odds])

    def __call__(self, network_scores: Floats, linear_scores: list[Floats]) -> Floats:
        linear = (weight * own for weight, own in zip(self.linear, linear_scores, strict=True))
        scores = sum(linear, self.network * network_scores + self.bias)
        return scores.astype(network_scores.dtype, copy=False)

    def towards(self, prior: "Blend", fraction: float) -> "Blend":
        old, new = (np.array([each.network, *each.linear]) for each in (self, prior))
        network, *linear = (old + fraction * (new - old)).tolist()
        return Blend(network, linear, (1 - fraction) * self.bias)


@dataclass(frozen=True)
class HeldOutScores:
    """The scores of some rows, by models that were fitted without them."""

    scores: Floats
    """(1 + linear models, rows, outputs), each less the intercept of the rows that it learned."""
    targets: Array
    weights: Floats

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(
            np.concatenate([part.scores for part in parts], axis=1),
            np.concatenate([part.targets for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def blended(self, blend: Blend, intercept: Floats) -> Floats:
        network, *linear = self.scores + intercept
        return blend(network, linear)

    def best_blend(self, head: PooledHead, intercept: Floats, odds: list[float]) -> Blend:
        trust, scores = _trust(float(self.weights.sum())), self.scores.astype(float)
        loss = partial(head.loss_of_rows, y=self.targets, weights=self.weights)
        alone = np.array([loss(intercept + own)[0] for own in scores[1:]])
        start = np.append(trust / 2, (1 - trust / 2) * softmax(np.log(odds) - alone))
        variances = PRIOR_DEVIATION**2 * np.append(trust, np.ones(len(alone)))

        def objective(blend: Floats) -> tuple[float, Floats]:
            value, d_blended = loss(intercept + np.tensordot(blend, scores, 1))
            pull = (blend - start) / variances
            return value + pull @ (blend - start) / 2, np.tensordot(scores, d_blended, 2) + pull

        best = minimize(objective, start, jac=True, bounds=[(0, None)] * len(start)).x
        network, *linear = best.tolist()
        return Blend(network, linear, (1 - best.sum()) * intercept)


def _trust(n_rows: float) -> float:
    return (n_rows + 1) / (n_rows + 1 + _ROWS_TO_TRUST_A_NETWORK)


@saved_part("bounded_blend", "network linear bias ends softness unbounded")
class BoundedBlend(Blend):
    """A regressor's blend for targets on a scale with an end, such as one to five stars.

    Many targets pile up at that end, and a weighted sum would overshoot it. So the sum z is bent:

        scores = z - s * softplus((z - high) / s) + s * softplus((low - z) / s)

    That is about the mean of z plus noise, clipped to the scale, where s is half the held-out
    error. It still rises with z everywhere, so it keeps the rows' order.
    """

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
