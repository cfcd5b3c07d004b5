"""The weights of a mixture, by expectation-maximisation."""

import numpy as np

from skrnn._core.arrays import Floats

_MAX_EM_STEPS, _EM_TOLERANCE = 1000, 1e-7


def em_weights(log_probs: Floats) -> Floats:
    """The maximum-likelihood mixture weights, given log-probabilities of shape (members, tokens).

    Each EM step sets a member's weight to its mean posterior probability over the tokens. The
    log-likelihood is concave, so the steps converge to its maximum.
    """
    weights = np.full(len(log_probs), 1 / len(log_probs))
    log_probs = log_probs[:, np.isfinite(log_probs).any(axis=0)]  # drop the impossible tokens
    if not log_probs.size:
        return weights
    probs = np.exp(log_probs - log_probs.max(axis=0))
    for _ in range(_MAX_EM_STEPS):
        previous, weights = weights, weights * (probs @ (1 / (weights @ probs))) / probs.shape[1]
        if np.abs(weights - previous).max() < _EM_TOLERANCE:
            break
    return weights / weights.sum()
