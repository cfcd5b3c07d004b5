"""Check gradients against finite differences."""

import numpy as np

from skrnn._nn.packing import PackedBatch
from skrnn._nn.types import RowGradient


def batch_of(lengths):
    return PackedBatch(np.cumsum([0, *lengths]), np.arange(len(lengths)))


def dense(gradient, like):
    if not isinstance(gradient, RowGradient):
        return gradient
    table = np.zeros_like(like)
    table[gradient.rows] = gradient.values
    return table


def assert_gradients_match(loss, arrays, gradients, n_directions=3, step=1e-6):
    """Compare each gradient with the slope of `loss()` along random directions in its array."""
    rng = np.random.default_rng(0)
    assert set(gradients) == set(arrays)
    for name, array in arrays.items():
        original = array.copy()
        for _ in range(n_directions):
            direction = rng.standard_normal(array.shape)
            array[...] = original + step * direction
            above = loss()
            array[...] = original - step * direction
            below = loss()
            array[...] = original
            slope = np.vdot(dense(gradients[name], array), direction)
            np.testing.assert_allclose(
                slope, (above - below) / (2 * step), rtol=1e-5, atol=1e-7, err_msg=name
            )
