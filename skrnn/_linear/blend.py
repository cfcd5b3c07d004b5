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
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from skrnn._core.arrays import Array, Floats
from skrnn._heads.base import PooledHead
from skrnn._persistence.parts import saved_part

PRIOR_DEVIATION, _ROWS_TO_TRUST_A_NETWORK = 0.3, 100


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
        scores = self.network * network_scores + self.bias
        for weight, own in zip(self.linear, linear_scores, strict=True):
            scores = scores + weight * own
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
