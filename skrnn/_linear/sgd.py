"""Logistic regression on sparse rows, by stochastic gradient descent.

It uses plain SGD. Adam would move a rare feature's weight as far for an unlikely class as for the
true one.
"""

import math

import numpy as np
from scipy.sparse import csc_array, csr_array

from skrnn._core.arrays import Array, Floats, Ragged
from skrnn._core.search import distinct_rows
from skrnn._heads.links import Link

_BATCH_SIZE, _MIN_BATCHES = 64, 8
_UPDATES, _MAX_EPOCHS = 200, 5
_MIN_SQUARED_NORM = 0.25


def fit_sparse(
    table: Floats,
    words: csr_array,
    bags: csr_array,
    y: Array,
    weights: Floats,
    link: Link,
    bias: Floats,
    rate: float,
    epoch_scale: int,
) -> Floats:
    """Train the table of ``words @ bags @ table + bias`` in place, at a rate that falls to zero.

    In the first epoch each row is predicted before it is learned. Return the covariance of those
    probabilities with the labels, and their variance, as sums: the ratio is the calibration slope.
    """
    n_batches = max(math.ceil(len(y) / _BATCH_SIZE), min(len(y), _MIN_BATCHES))
    n_epochs = epoch_scale * min(math.ceil(_UPDATES / n_batches), _MAX_EPOCHS)
    rng = np.random.default_rng(0)
    orders = (rng.permutation(len(y)) for _ in range(n_epochs))
    batches = [batch for order in orders for batch in np.array_split(order, n_batches)]
    # However heavy a row is, its step has a limit: a longer one would only overshoot.
    steps = rate * 2 * weights / (1 + weights)
    calibration = np.zeros(2)
    for done, batch in enumerate(batches):
        x = words[batch] @ bags
        probabilities = link.means(x @ table + bias)
        errors = link.errors(probabilities, y[batch])
        if done < n_batches:
            centred = probabilities - probabilities.mean(axis=0)
            calibration += np.vdot(centred, probabilities - errors), np.vdot(centred, centred)

        # Over its squared norm, a row moves its own logits as far whatever its length.
        squared_norms = np.maximum(Ragged(np.square(x.data), x.indptr).sums(), _MIN_SQUARED_NORM)
        errors *= (steps[batch] * (1 - done / len(batches)) / squared_norms)[:, None]
        rows, indices = distinct_rows(x.indices, len(table))
        table[rows] -= csc_array((x.data, indices, x.indptr), (len(rows), len(batch))) @ errors
    return calibration
