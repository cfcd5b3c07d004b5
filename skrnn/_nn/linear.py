"""The two linear layers: one over dense rows, and an embedding over sparse ones."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csc_array, csr_array

from skrnn._nn.types import BackwardWithWeights, Floats, Ints, RowGradient, Weights


def initial_output_weights(n_inputs: int, n_outputs: int, rng: np.random.Generator) -> Weights:
    bound = 1 / np.sqrt(n_inputs)
    return {
        "output.weight": rng.uniform(-bound, bound, (n_inputs, n_outputs)),
        "output.bias": np.zeros(n_outputs),
    }


def padded(table: Floats, n_rows: int) -> Floats:
    """A copy of a table, with rows of zeros added to make `n_rows`."""
    return np.concatenate([table, np.zeros((n_rows - len(table), *table.shape[1:]), table.dtype)])


def output_layer(weights: Weights, inputs: Floats) -> tuple[Floats, BackwardWithWeights]:
    def backward(d_outputs: Floats) -> tuple[Floats, Weights]:
        gradients = {"output.weight": inputs.T @ d_outputs, "output.bias": d_outputs.sum(axis=0)}
        return d_outputs @ weights["output.weight"].T, gradients

    return inputs @ weights["output.weight"] + weights["output.bias"], backward


def embed(table: Floats, bags: csr_array) -> tuple[Floats, Callable[[Floats], RowGradient]]:
    """Each step is a weighted sum of the table's rows: (steps, rows) -> (steps, width).

    A word is a bag of one row, an unknown word an empty bag, and a TF-IDF vector a large one.
    """

    def backward(d_embedded: Floats) -> RowGradient:
        rows, renumbered = np.unique(bags.indices, return_inverse=True)
        readers = csc_array((bags.data, renumbered, bags.indptr), shape=(len(rows), bags.shape[0]))
        return RowGradient(rows, readers @ d_embedded)

    return bags @ table, backward


def sum_by_row(rows: Ints, values: Floats) -> RowGradient:
    """The gradient of a table, from the parts that fall on rows which may repeat."""
    distinct, place = np.unique(rows, return_inverse=True)
    ones = np.ones(len(rows), values.dtype)
    gather = csc_array((ones, place, np.arange(len(rows) + 1)), shape=(len(distinct), len(rows)))
    return RowGradient(distinct, gather @ values)
