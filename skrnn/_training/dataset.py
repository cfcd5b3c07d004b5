"""A labelled data set encoded as network inputs, and the objective of fitting it."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from skrnn._core.arrays import Array, Floats, Ints, Ragged, Targets, ranges
from skrnn._core.threads import one_blas_thread
from skrnn._features.base import Lookup
from skrnn._heads.base import Head
from skrnn._linear.blend import Blend
from skrnn._nn.layer import Context, Gathered, Layer
from skrnn._nn.packing import PackedBatch
from skrnn._nn.types import Gradients, Training, Weights
from skrnn._training.batches import packed_batches, training_batches
from skrnn._training.split import capped


@dataclass(frozen=True)
class Dataset:
    """Sequence i is the tokens ``offsets[i]:offsets[i + 1]`` of every input."""

    offsets: Ints
    inputs: dict[str, Lookup]
    targets: Targets
    weights: Floats
    linear_scores: list[Targets] = field(default_factory=list)


def in_batch(values: Targets, batch: PackedBatch) -> Array:
    """The values of the batch's rows or, if ragged, of its tokens."""
    return values.values[batch.tokens] if isinstance(values, Ragged) else values[batch.rows]


@dataclass(frozen=True)
class SupervisedObjective:
    """A head's loss on the blended scores, over some `rows` of a data set."""

    network: Layer
    blend: Blend
    head: Head
    data: Dataset
    rows: Ints

    @property
    def total_weight(self) -> float:
        return self._total(self.data.weights)

    @property
    def capped_weight(self) -> float:
        return self._total(capped(self.data.weights))

    def _total(self, weights: Floats) -> float:
        n_targets = self.data.targets.lengths if isinstance(self.data.targets, Ragged) else 1
        return float((weights * n_targets)[self.rows].sum())

    def batches(self, batch_size: int, rng: np.random.Generator) -> list[Ints]:
        return training_batches(np.diff(self.data.offsets), self.rows, batch_size, rng)

    def n_tokens(self, batch: Ints) -> int:
        return int((self.data.offsets[batch + 1] - self.data.offsets[batch]).sum())

    def loss(
        self, weights: Weights, batch: Ints, training: Training | None
    ) -> tuple[float, Gradients]:
        data, packed = self.data, PackedBatch(self.data.offsets, batch)
        inputs = Gathered(data.inputs, packed.tokens)
        weights = self.head.blended(weights, self.blend.network)
        ctx, targets = Context(weights, packed, inputs, training), in_batch(data.targets, packed)
        scores, backprop = ctx.run(self.network)
        scores = self.blend(scores, [in_batch(own, packed) for own in data.linear_scores])
        loss, d_scores = self.head.loss(scores, targets, data.weights[packed.rows], ctx)
        if training:
            backprop(np.multiply(self.blend.network, d_scores, dtype=d_scores.dtype))
        return loss, ctx.gradients

    def mean_loss(self, weights: Weights) -> float:
        batches = packed_batches(self.data.offsets, self.rows)
        return sum(self.loss(weights, batch.rows, None)[0] for batch in batches) / self.total_weight

    def scores(self, weights: Weights, batch: PackedBatch) -> Floats:
        """The network's own scores, and then each linear model's."""
        ctx = Context(weights, batch, Gathered(self.data.inputs, batch.tokens))
        with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
            network = require_finite(ctx.run(self.network)[0])
        return np.array([network, *(in_batch(own, batch) for own in self.data.linear_scores)])

    def shard(self, batches: list[Ints]) -> tuple[Self, list[Ints]]:
        data, rows = self.data, np.concatenate(batches)
        tokens = ranges(data.offsets[rows], data.offsets[rows + 1] - data.offsets[rows])
        inputs = {name: lookup.only(tokens.values) for name, lookup in data.inputs.items()}
        linear = [scores[rows] for scores in data.linear_scores]
        data = Dataset(tokens.offsets, inputs, data.targets[rows], data.weights[rows], linear)
        renumbered = Ragged.from_lengths(np.arange(len(rows)), list(map(len, batches)))
        return replace(self, data=data, rows=renumbered.values), list(renumbered)


def require_finite(outputs: Floats) -> Floats:
    if not np.isfinite(outputs).all():
        raise ValueError(
            "The network's hidden states overflowed on this input, which is longer or has larger "
            "values than the training data. Use a cell with bounded states: cell='lstm', "
            "cell='gru' or activation='tanh'."
        )
    return outputs
