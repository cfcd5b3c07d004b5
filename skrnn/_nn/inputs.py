"""The layers that a network starts with. They read `ctx.inputs`, and ignore x."""

import copy
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.sparse import csc_array, csr_array, issparse

from skrnn._core.search import ABSENT, distinct_rows
from skrnn._nn.layer import Context, Layer
from skrnn._nn.linear import Initializer, dropout_mask, zeros
from skrnn._nn.types import Backprop, Floats, RowGradient, Training, Weights, sum_by_row


@dataclass(frozen=True)
class Input(Layer):
    """Dense features, which are read as they are."""

    name: str
    width: int
    is_tokenwise = True

    def init(self, n_in: int, rng: Generator) -> tuple[Weights, int]:
        return {}, self.width

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        return ctx.with_n_trained(ctx.inputs[self.name], 0), lambda _: np.zeros_like(x)


@dataclass(frozen=True)
class CentredInput(Input):
    """Dense features, less their `mean`, times `scale`."""

    mean: Floats
    scale: float
    dropout_scale: float = 0.0
    """Training drops whole vectors, at this multiple of the rate of word dropout."""

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        y = (ctx.inputs[self.name] - self.mean) * self.scale
        if ctx.training and (rate := self.dropout_scale * ctx.training.word_dropout):
            y *= dropout_mask((len(y), 1), rate, ctx.training.rng, y.dtype)
        return ctx.with_n_trained(y, 0), lambda _: np.zeros_like(x)


@dataclass(frozen=True)
class Embed(Layer):
    """Each token is the number of a row of the embedding, or ABSENT, which reads zeros.

    By default a row starts at zero too, so a word that training has barely seen adds no noise.
    The random weights above it break the symmetry.
    """

    name: str
    n_rows: int
    width: int
    weight: str = "embedding"
    initializer: Initializer = zeros
    is_tokenwise = True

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


@dataclass(frozen=True)
class EmbedBags(Embed):
    """Each token is a bag: a weighted sum of the embedding's rows, given as a sparse row."""

    dropout_scale: float = 1.0
    """Training drops a bag's entries at this multiple of the rate of word dropout."""

    def __call__(self, x: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        bags = self.read(ctx)

        def backprop(d_y: Floats) -> Floats:
            ctx.add_gradient(self.weight, _table_gradient(bags, d_y))
            return np.zeros_like(x)

        return bags @ ctx.weights[self.weight], backprop

    def read(self, ctx: Context) -> csr_array:
        bags: csr_array = ctx.inputs[self.name]
        if ctx.training and ctx.training.word_dropout:
            return _with_factors(bags, self.word_dropout_mask(bags, ctx.training))
        return bags

    def word_dropout_mask(self, bags: csr_array, training: Training) -> Floats:
        """A factor for each entry. An emptied bag also teaches the network about unknown words."""
        rate = self.dropout_scale * training.word_dropout
        return dropout_mask((bags.nnz,), rate, training.rng, bags.dtype)


@dataclass(frozen=True, kw_only=True)
class LinearInput(EmbedBags):
    """y = (x * scales) W, for dense or sparse features x, none of which is dropped."""

    scales: Floats
    deviation: float = 0.0
    """The standard deviation of W's initial entries. Rows that are added later start at zero."""

    def init(self, n_in: int, rng: Generator) -> tuple[Weights, int]:
        return {self.weight: rng.normal(0, self.deviation, (self.n_rows, self.width))}, self.width

    def read(self, ctx: Context) -> csr_array:
        x: csr_array = ctx.inputs[self.name]
        return _with_factors(x, self.scales[x.indices]) if issparse(x) else x * self.scales


def _with_factors(bags: csr_array, factors: Floats) -> csr_array:
    bags = copy.copy(bags)
    bags.data = bags.data * factors
    return bags


def _table_gradient(bags: csr_array, d_y: Floats) -> Floats | RowGradient:
    """The gradient of the table in y = bags @ table: if the bags are sparse, only of their rows."""
    if not issparse(bags):
        return bags.T @ d_y
    rows, renumbered = distinct_rows(bags.indices, bags.shape[1])
    transposed = csc_array((bags.data, renumbered, bags.indptr), (len(rows), len(d_y)))
    return RowGradient(rows, transposed @ d_y)


def padded(table: Floats, n_rows: int) -> Floats:
    """A copy of a table, with rows of zeros added to make `n_rows`."""
    return np.concatenate([table, np.zeros((n_rows - len(table), *table.shape[1:]), table.dtype)])
