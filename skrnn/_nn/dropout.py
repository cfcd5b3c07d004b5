"""Dropout (Srivastava et al., 2014), scaled in training so that prediction does nothing."""

import math

import numpy as np

from skrnn._nn.layer import Context, Layer
from skrnn._nn.types import Backprop, Floats


def dropout_mask(
    shape: tuple[int, ...], rate: float, rng: np.random.Generator, dtype: np.dtype
) -> Floats:
    """Zeros with probability `rate`, and elsewhere the value that makes the mean 1."""
    size = math.prod(shape)
    # Each raw 64-bit draw decides four units, which is several times faster than drawing floats.
    draws = rng.bit_generator.random_raw(-(-size // 4)).view(np.uint16)[:size]
    mask = (draws >= int(rate * 2**16)).astype(dtype)
    mask *= 1 / (1 - rate)
    return mask.reshape(shape)


class Dropout(Layer):
    is_tokenwise = True

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        if not (ctx.training and ctx.training.dropout):
            return x, lambda d_y: d_y
        mask = dropout_mask(x.shape, ctx.training.dropout, ctx.training.rng, x.dtype)
        return ctx.with_n_trained(x * mask, ctx.n_trained(x)), lambda d_y: d_y * mask
