"""Follow a gradient back through time."""

from typing import Any

import numpy as np

from skrnn._core.arrays import Floats
from skrnn._core.estimator import fitted_model
from skrnn._core.parameters import check_value
from skrnn._core.rules import Count
from skrnn._core.threads import one_blas_thread
from skrnn._nn.layer import Context
from skrnn._nn.types import Training
from skrnn._training.base import TrainedRNN
from skrnn._training.batches import packed_batches
from skrnn.inspection._wrappers import members


def gradient_flow(estimator: Any, X: Any, *, max_distance: int = 1000) -> Floats:
    """Return an array of the gradient's norm at each distance back in time.

    Use it to diagnose vanishing or exploding gradients: a network cannot learn from time steps that
    its gradient does not reach. A gradient of norm 1, in a random direction, is backpropagated from
    the top layer's forward state at the last time step of each sequence. Entry ``k`` is its norm at
    the input ``k`` steps earlier, as a root mean square over the sequences that are long enough.

    Parameters
    ----------
    estimator : estimator
        Any fitted RNN estimator that is trained by backpropagation.
    X : list of str or list of sequences
        The samples on which to measure the gradient.
    max_distance : int, default=1000
        The largest distance to measure. A longer sequence is truncated to its last time step and
        this many steps before it.

    Examples
    --------
    >>> import numpy as np
    >>> from skrnn import RNNRegressor
    >>> from skrnn.inspection import gradient_flow
    >>> X = np.random.default_rng(0).normal(size=(20, 40, 1))
    >>> model = RNNRegressor(cell="elman", activation="logistic", hidden_size=4, random_state=0)
    >>> flow = gradient_flow(model.partial_fit(X, X[:, 0, 0]), X)
    >>> flow.shape, bool(flow[-1] < 1e-20 < flow[0])
    ((40,), True)
    """
    check_value("max_distance", max_distance, Count)
    found = members(estimator, TrainedRNN, "a trained RNN estimator")
    squares = [_mean_square_norms(m.estimator, m.transform(X), max_distance) for m in found]
    shortest = min(map(len, squares))
    return np.sqrt(np.mean([each[:shortest] for each in squares], axis=0))


def _mean_square_norms(estimator: Any, X: Any, max_distance: int) -> Floats:
    """The mean squared gradient norm at each distance from the last step."""
    model, rng = fitted_model(estimator), np.random.default_rng(0)
    inputs, stack = model.rnn_inputs(model.read(estimator, X), estimator.n_jobs), model.stack
    steps_left = np.repeat(inputs.lengths, inputs.lengths) - inputs.positions() - 1
    inputs = inputs.where(steps_left <= max_distance)
    # In float64, since the point is to follow a gradient that vanishes or explodes.
    weights = {n: w.astype(float) for n, w in model.weights.items() if n.startswith("layer")}
    squares, counts = np.zeros((2, inputs.lengths.max()))
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        for batch in packed_batches(inputs.offsets):
            ctx = Context(weights, batch, training=Training(rng))
            states, backprop = stack.layers()(inputs.values[batch.tokens].astype(float), ctx)
            d_states = np.zeros_like(states)
            signs = rng.choice([-1, 1], (len(batch.last), stack.hidden_size))
            d_states[batch.last, : stack.hidden_size] = signs / np.sqrt(stack.hidden_size)
            d_inputs = backprop(d_states)
            squares += np.bincount(batch.steps_left, np.square(d_inputs).sum(axis=1), len(squares))
            counts += np.bincount(batch.steps_left, minlength=len(counts))
    return np.where(np.isnan(squares), np.inf, squares) / counts
