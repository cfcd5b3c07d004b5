"""Follow a gradient back through time."""

from typing import Any

import numpy as np

from skrnn._core.arrays import Floats
from skrnn._core.estimator import fitted_model
from skrnn._core.threads import one_blas_thread
from skrnn._nn.layer import Context
from skrnn._nn.types import Training
from skrnn._training.batches import packed_batches


def mean_square_norms(estimator: Any, X: Any, max_distance: int) -> Floats:
    """The mean squared gradient norm at each distance from the last step: see `gradient_flow`."""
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
