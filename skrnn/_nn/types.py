"""The types that layers pass to one another."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from skrnn._core.arrays import Bools, Floats, Ints


class RowGradient(NamedTuple):
    """The gradient of a table of which a batch read only some (distinct) rows."""

    rows: Ints
    values: Floats


Weights = dict[str, Floats]
Gradients = dict[str, Floats | RowGradient]

Backprop = Callable[[Floats], Floats]
"""A function from the gradient of a layer's output to that of its input."""


class Training(NamedTuple):
    """How a forward pass is to be run for training. Prediction passes None instead."""

    rng: np.random.Generator
    dropout: float = 0.0
    word_dropout: float = 0.0
    recurrent_dropout: float = 0.0
    bptt_steps: int | None = None
    max_steps: int | None = None
    """A longer sequence is split into chunks that run side by side, each from the initial state."""


class Carry(NamedTuple):
    """Where each sequence of a batch left off, for those that continue an earlier batch.

    No gradient flows back into that batch. The sequences are in the batch's order, longest first.
    """

    state: Floats
    """(layers, states, directions, sequences, hidden)"""
    continues: Bools
    """(sequences,). The others begin here, from the initial state."""


def rows_of(gradient: Floats | RowGradient) -> Ints | slice:
    return gradient.rows if isinstance(gradient, RowGradient) else slice(None)


def values_of(gradient: Floats | RowGradient) -> Floats:
    return gradient.values if isinstance(gradient, RowGradient) else gradient


def sum_by_row(rows: Ints, values: Floats) -> RowGradient:
    """The gradient of a table, summed from gradients for rows that may repeat."""
    distinct, inverse = np.unique(rows, return_inverse=True)
    ones = np.ones(len(rows), values.dtype)
    one_hot = csc_array((ones, inverse, np.arange(len(rows) + 1)), shape=(len(distinct), len(rows)))
    return RowGradient(distinct, one_hot @ values)
