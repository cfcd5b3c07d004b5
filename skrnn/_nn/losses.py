"""Losses. Each returns the weighted sum over rows, and its gradient by the outputs."""

import numpy as np

from skrnn._nn.types import Floats, Ints


def cross_entropy(logits: Floats, labels: Ints, weights: Floats) -> tuple[float, Floats]:
    """-log softmax(logits)[label], whose gradient is softmax(logits) - onehot(label)."""
    # scipy.special.log_softmax would give the value, but not the exponentials to use again.
    shifted = logits - logits.max(axis=1, keepdims=True)
    d_logits = np.exp(shifted)
    totals = d_logits.sum(axis=1)
    truth = np.arange(len(labels)), labels
    loss = weights @ (np.log(totals) - shifted[truth])
    d_logits /= totals[:, None]
    d_logits[truth] -= 1
    d_logits *= weights[:, None]
    return float(loss), d_logits


def squared_error(outputs: Floats, targets: Floats, weights: Floats) -> tuple[float, Floats]:
    """Half the squared error, averaged over the outputs."""
    errors = outputs - targets
    d_outputs = errors * weights[:, None] / outputs.shape[1]
    return float(np.vdot(errors, d_outputs) / 2), d_outputs.astype(outputs.dtype)
