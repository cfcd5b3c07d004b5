"""Linear layers, their weight initialisers, and dropout (Srivastava et al., 2014)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from skrnn._nn.layer import Context, Layer
from skrnn._nn.types import Backprop, Floats, Weights

Initializer = Callable[[tuple[int, int], Generator], Floats]


def uniform(shape: tuple[int, int], rng: Generator) -> Floats:
    return rng.uniform(-1 / np.sqrt(shape[0]), 1 / np.sqrt(shape[0]), shape)


def normal(shape: tuple[int, int], rng: Generator) -> Floats:
    return rng.normal(0, shape[0] ** -0.5, shape)


def zeros(shape: tuple[int, int], rng: Generator) -> Floats:
    return np.zeros(shape)


@dataclass(frozen=True)
class Scale(Layer):
    """y = factor * x"""

    factor: float | Floats
    is_tokenwise = True

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        y = ctx.with_n_trained(self.factor * x, ctx.n_trained(x))
        return y, lambda d_y: self.factor * d_y


@dataclass(frozen=True)
class Linear(Layer):
    """y = x W + b. `weight` and `bias` are their names; with no name, there is no bias."""

    weight: str
    n_out: int
    initializer: Initializer = uniform
    bias: str | None = None
    is_tokenwise = True

    def init(self, n_in: int, rng: Generator) -> tuple[Weights, int]:
        weights = {self.weight: self.initializer((n_in, self.n_out), rng)}
        return weights | ({self.bias: np.zeros(self.n_out)} if self.bias else {}), self.n_out

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        def backprop(d_y: Floats) -> Floats:
            ctx.add_gradient(self.weight, x.T @ d_y)
            if self.bias:
                ctx.add_gradient(self.bias, d_y.sum(axis=0))
            return d_y @ ctx.weights[self.weight].T if ctx.n_trained(x) else np.zeros_like(x)

        y = x @ ctx.weights[self.weight]
        return y + ctx.weights[self.bias] if self.bias else y, backprop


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
