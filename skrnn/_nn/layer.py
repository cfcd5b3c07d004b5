"""Layers, and the three ways to combine them.

Calling a layer returns its output and the function that runs it backward, so both halves of the
maths stand together. A layer is a value that holds no weights and keeps nothing between calls: it
reads its weights from the context, by name, and adds their gradients to it.
"""

import operator
from abc import ABC, abstractmethod
from collections import UserDict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array

from skrnn._core.arrays import Array, Floats, Ints
from skrnn._nn.packing import PackedBatch
from skrnn._nn.types import Backprop, Carry, Gradients, RowGradient, Training, Weights, sum_by_row


class Gathered(UserDict):
    """Some rows of each of several tables. They are gathered when a layer reads them."""

    def __init__(self, tables: Any, rows: Ints) -> None:
        self.data, self.rows = tables, rows

    def __getitem__(self, name: str) -> Array | csr_array:
        return self.data[name][self.rows]


@dataclass
class Context:
    """One forward and backward pass over one batch."""

    weights: Weights
    batch: PackedBatch
    inputs: Mapping[str, Array | csr_array] = field(default_factory=dict)
    """What the input layers read, by name: a row for each of the batch's tokens."""
    training: Training | None = None
    carry: Carry | None = None
    final_states: list[Floats] = field(default_factory=list)
    """Filled by the forward pass: where each recurrent layer ended, for a later `carry`."""
    gradients: Gradients = field(default_factory=dict)
    """Filled by the backward pass."""
    derived: dict[str, Floats] = field(default_factory=dict)
    """Features that one layer has computed from `inputs`, and that others read too."""
    _n_trained: dict[int, tuple[Floats, int]] = field(default_factory=dict)
    """By an array's `id`. The array is kept, so that no other is given that id."""

    @property
    def no_input(self) -> Floats:
        """A network's x. Its input layers read `inputs`, so this has width 0."""
        return np.empty((len(self.batch.tokens), 0), np.float32)

    def run(self, network: "Layer") -> tuple[Floats, Backprop]:
        return network(self.no_input, self)

    def n_trained(self, x: Floats) -> int:
        """How many of x's first columns may depend on a weight: all, unless a layer said otherwise.
        Nothing reads the gradient of the rest, so a layer may leave it zero."""
        return self._n_trained[id(x)][1] if id(x) in self._n_trained else x.shape[1]

    def with_n_trained(self, y: Floats, n_trained: int) -> Floats:
        """Return y, noting that only its first `n_trained` columns depend on any weight."""
        if self.training:
            self._n_trained[id(y)] = y, n_trained
        return y

    def add_gradient(self, name: str, gradient: Floats | RowGradient) -> None:
        """A weight that is used twice, as a tied embedding is, gets the sum of its gradients."""
        earlier = self.gradients.get(name)
        if isinstance(earlier, RowGradient):
            assert isinstance(gradient, RowGradient)
            rows = np.concatenate([earlier.rows, gradient.rows])
            gradient = sum_by_row(rows, np.concatenate([earlier.values, gradient.values]))
        elif earlier is not None:
            gradient = earlier + gradient
        self.gradients[name] = gradient


class Layer(ABC):
    is_tokenwise = False
    """True if a token's output depends only on that token's x and inputs, and not on the batch.
    Such a layer may be run on part of a sequence."""

    def init(self, n_in: int, rng: Generator) -> tuple[Weights, int]:
        """The initial weights for inputs of width `n_in`, and the width of the output."""
        return {}, n_in

    def resize(self, weights: Weights) -> Weights:
        """Any of the weights that are too small for this layer, as an embedding may be, resized."""
        return {}

    @abstractmethod
    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]: ...


class _Combinator(Layer):
    def __init__(self, *layers: Layer) -> None:
        self.layers = layers
        self.is_tokenwise = all(layer.is_tokenwise for layer in layers)

    def resize(self, weights: Weights) -> Weights:
        return {name: w for layer in self.layers for name, w in layer.resize(weights).items()}


class chain(_Combinator):
    """y = g(f(x))"""

    def init(self, n_in: int, rng: Generator) -> tuple[Weights, int]:
        weights: Weights = {}
        for layer in self.layers:
            own, n_in = layer.init(n_in, rng)
            weights |= own
        return weights, n_in

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        tape = []
        for layer in self.layers:
            x, backprop_layer = layer(x, ctx)
            tape.append(backprop_layer)

        def backprop(d_y: Floats) -> Floats:
            for backprop_layer in reversed(tape):
                d_y = backprop_layer(d_y)
            return d_y

        return x, backprop


class add(_Combinator):
    """y = f(x) + g(x)"""

    def init(self, n_in: int, rng: Generator) -> tuple[Weights, int]:
        weights, widths = zip(*(layer.init(n_in, rng) for layer in self.layers), strict=True)
        return reduce(operator.or_, weights), widths[0]

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        outputs, backprops = zip(*(layer(x, ctx) for layer in self.layers), strict=True)
        return reduce(np.add, outputs), lambda d_y: reduce(np.add, (b(d_y) for b in backprops))


class concatenate(_Combinator):
    """y = [f(x), g(x)]"""

    def init(self, n_in: int, rng: Generator) -> tuple[Weights, int]:
        weights, widths = zip(*(layer.init(n_in, rng) for layer in self.layers), strict=True)
        return reduce(operator.or_, weights), sum(widths)

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        outputs, backprops = zip(*(layer(x, ctx) for layer in self.layers), strict=True)
        trained, start, n_trained = [], 0, 0
        for y, backprop_layer in zip(outputs, backprops, strict=True):
            if ctx.n_trained(y):
                trained.append((backprop_layer, slice(start, start + y.shape[1])))
                n_trained = start + ctx.n_trained(y)
            start += y.shape[1]

        def backprop(d_y: Floats) -> Floats:
            return sum((b(d_y[:, columns]) for b, columns in trained), np.zeros_like(x))

        return ctx.with_n_trained(np.concatenate(outputs, axis=1), n_trained), backprop
