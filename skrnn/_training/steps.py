"""A data set as a network reads it, and the layer that reads it."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse

from skrnn._core.arrays import Floats, Ints
from skrnn._core.ragged import ranges
from skrnn._nn.dropout import Training, dropout, dropout_mask
from skrnn._nn.linear import embed
from skrnn._nn.packing import PackedBatch
from skrnn._nn.types import BackwardToWeights, Gradients, Weights

_DISGUISED = 0.25
"""The share of words that training cuts down to their shape, as a multiple of `word_dropout`."""


@dataclass(frozen=True)
class Lookup:
    """A row of `table`, dense or CSR, for each step: the one that `index` names, or its own."""

    table: Any
    index: Ints | None = None

    def __getitem__(self, steps: Ints) -> Any:
        rows = steps if self.index is None else self.index.take(steps, axis=0).ravel()
        return self.table[rows] if issparse(self.table) else self.table.take(rows, axis=0)

    def only(self, steps: Ints) -> Self:
        """The look-up of these steps, with no more of the table than they read."""
        if self.index is None:
            return type(self)(self.table[steps])
        index = self.index[steps]
        is_read = np.zeros(self.table.shape[0], bool)
        is_read[index] = True
        renumbered = np.cumsum(is_read, dtype=index.dtype) - 1
        return type(self)(self.table[np.flatnonzero(is_read)], renumbered[index])


@dataclass(frozen=True)
class Steps:
    """Every time step of a data set, whose sequence i is the steps ``offsets[i]:offsets[i + 1]``.

    Attributes
    ----------
    bags
        The weight with which a step reads each row of the embedding.
    given
        Numbers that are read as they are: a numeric step, or a word's pretrained vector.
    clues
        Whatever else a family's network reads, such as the classifier's lexicons.
    shape_rows
        Where a bag holds a word's spelling, the rows of the embedding that give only its shape.
    """

    offsets: Ints
    bags: Lookup | None = None
    given: Lookup | None = None
    clues: dict[str, Lookup] = field(default_factory=dict)
    shape_rows: Ints | None = None

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def __getitem__(self, rows: Ints) -> Self:
        kept = ranges(self.offsets[rows], self.offsets[rows + 1] - self.offsets[rows])
        bags, given = (part and part.only(kept.values) for part in (self.bags, self.given))
        clues = {name: clue.only(kept.values) for name, clue in self.clues.items()}
        return type(self)(kept.offsets, bags, given, clues, self.shape_rows)


def input_layer(
    weights: Weights, steps: Steps, batch: PackedBatch, training: Training | None
) -> tuple[Floats, BackwardToWeights]:
    """Each step's embedding, and beside it its given numbers: (tokens, inputs)."""
    parts = []
    if steps.bags is not None:
        bags = steps.bags[batch.tokens]
        if training and training.word_dropout:
            # An unknown word is an empty bag, so this also teaches the network to do without one.
            bags.data *= dropout_mask((bags.nnz,), training.word_dropout, training.rng, bags.dtype)
            if steps.shape_rows is not None:
                # Some affix nearly always survives that, and gives a known word away. These words
                # must be told from their context, as a new name must.
                chosen = training.rng.random(bags.shape[0]) < _DISGUISED * training.word_dropout
                of_chosen = np.repeat(chosen, np.diff(bags.indptr))
                bags.data[of_chosen & ~np.isin(bags.indices, steps.shape_rows)] = 0
        embedded, unembed = embed(weights["embedding"], bags)
        parts.append(embedded)
    if steps.given is not None:
        parts.append(steps.given[batch.tokens])
    inputs, undrop = dropout(np.hstack(parts) if len(parts) > 1 else parts[0], training)

    def backward(d_inputs: Floats) -> Gradients:
        if steps.bags is None:
            return {}
        return {"embedding": unembed(undrop(d_inputs)[:, : embedded.shape[1]])}

    return inputs, backward
