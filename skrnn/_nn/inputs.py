"""The layers that a network starts with. They read `ctx.inputs`, and ignore x."""

import copy
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.sparse import csc_array, csr_array

from skrnn._core.search import ABSENT, distinct_rows
from skrnn._nn.dropout import dropout_mask
from skrnn._nn.layer import Context, Layer
from skrnn._nn.linear import Initializer, zeros
from skrnn._nn.types import Backprop, Floats, RowGradient, Training, Weights, sum_by_row


@dataclass(frozen=True)
class Input(Layer):
    """Dense features, which are read as they are, times `scale`."""

    name: str
    width: int
    scale: float = 1.0

    def init(self, n_in: int, rng: Generator) -> tuple[Weights, int]:
        return {}, self.width

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        features = ctx.inputs[self.name]
        return features if self.scale == 1 else features * self.scale, lambda _: np.zeros_like(x)


@dataclass(frozen=True, kw_only=True)
class CentredInput(Input):
    """Dense features, less their `mean`, times `scale`."""

    mean: Floats
    dropout_share: float = 0.0
    """Training drops whole vectors, at this share of the rate of word dropout."""

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        y = (ctx.inputs[self.name] - self.mean) * self.scale
        if ctx.training and (rate := self.dropout_share * ctx.training.word_dropout):
            y *= dropout_mask((len(y), 1), rate, ctx.training.rng, y.dtype)
        return y, lambda _: np.zeros_like(x)


@dataclass(frozen=True)
class Embed(Layer):
    """Each token is the number of a row of the embedding, or ABSENT, which reads zeros.

    By default a row starts at zero too, so a word that training has barely seen adds no noise.
    The random weights above it break the symmetry.
    """

    name: str
    n_rows: int
    width: int
    initializer: Initializer = zeros
    weight: str = "embedding"

    def init(self, n_in: int, rng: Generator) -> tuple[Weights, int]:
        return {self.weight: self.initializer((self.n_rows, self.width), rng)}, self.width

    def resize(self, weights: Weights) -> Weights:
        table = weights[self.weight]
        return {self.weight: padded(table, self.n_rows)} if len(table) < self.n_rows else {}

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        rows, table = ctx.inputs[self.name], ctx.weights[self.weight]
        is_known = rows != ABSENT
        factors = is_known.astype(table.dtype)
        if (training := ctx.training) and training.word_dropout:
            factors *= dropout_mask(rows.shape, training.word_dropout, training.rng, table.dtype)

        def backprop(d_y: Floats) -> Floats:
            (read,) = is_known.nonzero()
            d_read = d_y.take(read, axis=0) * factors[read, None]
            ctx.add_gradient(self.weight, sum_by_row(rows[read], d_read))
            return np.zeros_like(x)

        if not len(table):
            return np.zeros((len(rows), self.width), table.dtype), backprop
        return table.take(rows, axis=0) * factors[:, None], backprop


class EmbedBags(Embed):
    """Each token is a bag: a weighted sum of the embedding's rows, given as a sparse row."""

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        bags: csr_array = ctx.inputs[self.name]
        if ctx.training and ctx.training.word_dropout:
            bags = copy.copy(bags)
            bags.data = bags.data * self.word_dropout_mask(bags, ctx.training)

        def backprop(d_y: Floats) -> Floats:
            ctx.add_gradient(self.weight, _table_gradient(bags, d_y))
            return np.zeros_like(x)

        return bags @ ctx.weights[self.weight], backprop

    def word_dropout_mask(self, bags: csr_array, training: Training) -> Floats:
        """A factor for each entry. An emptied bag also teaches the network about unknown words."""
        return dropout_mask((bags.nnz,), training.word_dropout, training.rng, bags.dtype)


@dataclass(frozen=True)
class SparseLinear(Layer):
    """y = x W, for the sparse features `name`. `weight` is W's name."""

    name: str
    weight: str
    n_features: int
    width: int
    deviation: float = 0.0
    """The standard deviation of W's initial entries. Rows that are added later start at zero."""

    def init(self, n_in: int, rng: Generator) -> tuple[Weights, int]:
        table = rng.normal(0, self.deviation, (self.n_features, self.width))
        return {self.weight: table}, self.width

    def resize(self, weights: Weights) -> Weights:
        return {self.weight: padded(weights[self.weight], self.n_features)}

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        features: csr_array = ctx.inputs[self.name]

        def backprop(d_y: Floats) -> Floats:
            ctx.add_gradient(self.weight, _table_gradient(features, d_y))
            return np.zeros_like(x)

        return features @ ctx.weights[self.weight], backprop


def _table_gradient(bags: csr_array, d_y: Floats) -> RowGradient:
    """Of the table in y = bags @ table, for the rows that the bags hold."""
    rows, renumbered = distinct_rows(bags.indices, bags.shape[1])
    transposed = csc_array((bags.data, renumbered, bags.indptr), (len(rows), len(d_y)))
    return RowGradient(rows, transposed @ d_y)


def padded(table: Floats, n_rows: int) -> Floats:
    """A copy of a table, with rows of zeros added to make `n_rows`."""
    return np.concatenate([table, np.zeros((n_rows - len(table), *table.shape[1:]), table.dtype)])
