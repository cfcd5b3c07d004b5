"""Softmax regression on sparse rows, by stochastic gradient descent.

The steps are plain ones. Adam would move a rare feature as far for a class that is hardly in
question as for the right one.
"""

import math

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.special import softmax

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._core.search import distinct_rows

_BATCH_SIZE, _FEWEST_BATCHES = 64, 8
_UPDATES, _MAX_EPOCHS = 200, 5
_LEAST_SQUARED_NORM = 0.25
FEW_CLASSES = 10
"""With more, the logits have further to go, so the steps are twice as long and twice as many."""


def fit_softmax(
    table: Floats, words: csr_array, bags: csr_array, labels: Ints, weights: Floats, rate: float
) -> Floats:
    """Train ``softmax(words @ bags @ table)`` in place, at a rate that falls to zero.

    In the first epoch each row is predicted before it is learned. Return the covariance of those
    probabilities with the labels, and their variance, as sums: the ratio is the calibration slope.
    """
    n_batches = max(math.ceil(len(labels) / _BATCH_SIZE), min(len(labels), _FEWEST_BATCHES))
    factor = 1 if table.shape[1] <= FEW_CLASSES else 2
    n_epochs = factor * min(math.ceil(_UPDATES / n_batches), _MAX_EPOCHS)
    rng = np.random.default_rng(0)
    orders = (rng.permutation(len(labels)) for _ in range(n_epochs))
    batches = [batch for order in orders for batch in np.array_split(order, n_batches)]
    # However heavy a row is, its step has a limit: a longer one would only overshoot.
    steps = factor * rate * 2 * weights / (1 + weights)
    calibration = np.zeros(2)
    for done, batch in enumerate(batches):
        x = words[batch] @ bags
        probabilities = softmax(x @ table, axis=1)
        errors = probabilities.copy()
        errors[np.arange(len(batch)), labels[batch]] -= 1
        if done < n_batches:
            centred = probabilities - probabilities.mean(axis=0)
            calibration += np.vdot(centred, probabilities - errors), np.vdot(centred, centred)

        # Over its squared norm, a row moves its own logits as far whatever its length.
        squared_norms = np.maximum(Ragged(np.square(x.data), x.indptr).sums(), _LEAST_SQUARED_NORM)
        errors *= (steps[batch] * (1 - done / len(batches)) / squared_norms)[:, None]
        rows, places = distinct_rows(x.indices, len(table))
        table[rows] -= csc_array((x.data, places, x.indptr), (len(rows), len(batch))) @ errors
    return calibration
