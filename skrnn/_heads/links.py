"""How a head's scores give the expected targets, as in a generalised linear model.

For all three links, the gradient of the loss with respect to the scores is means - y.
"""

import numpy as np
from scipy.special import expit, softmax

from skrnn._core.arrays import Array, Floats
from skrnn._input.label_matrix import label_log_odds


class Link:
    """The identity, whose loss is half the squared error."""

    def means(self, scores: Floats) -> Floats:
        return scores

    def errors(self, means: Floats, y: Array) -> Floats:
        return (means - y).astype(means.dtype, copy=False)

    def losses(self, scores: Floats, means: Floats, y: Array) -> Floats:
        return np.square(self.errors(means, y)).sum(axis=1) / 2

    def variances(self, means: Floats) -> Floats | float:
        """Each row's second derivative of the loss, as a mean over the outputs."""
        return 1.0

    def intercept(self, y: Array) -> Floats | float:
        """The scores that a linear model starts from."""
        return 0.0


class _Softmax(Link):
    def means(self, scores: Floats) -> Floats:
        return softmax(scores, axis=1)

    def errors(self, means: Floats, y: Array) -> Floats:
        return means - (y[:, None] == np.arange(means.shape[1]))

    def losses(self, scores: Floats, means: Floats, y: Array) -> Floats:
        """The softmax's denominator is read off the top class, which cannot underflow."""
        return scores.max(axis=1) - np.log(means.max(axis=1)) - scores[np.arange(len(y)), y]

    def variances(self, means: Floats) -> Floats:
        return (means * (1 - means)).sum(axis=1, keepdims=True) / max(means.shape[1] - 1, 1)


class _Sigmoid(Link):
    def means(self, scores: Floats) -> Floats:
        return expit(scores)

    def losses(self, scores: Floats, means: Floats, y: Array) -> Floats:
        return (np.logaddexp(0, scores) - y * scores).sum(axis=1)

    def variances(self, means: Floats) -> Floats:
        return (means * (1 - means)).mean(axis=1, keepdims=True)

    def intercept(self, y: Array) -> Floats:
        return label_log_odds(y)


IDENTITY, SOFTMAX, SIGMOID = Link(), _Softmax(), _Sigmoid()
