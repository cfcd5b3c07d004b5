"""A labelled data set encoded as network inputs, and the objective of fitting it."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from skrnn._core.arrays import Array, Floats, Ints, Ragged, Targets, ranges
from skrnn._features.base import Lookup
from skrnn._heads.base import Head
from skrnn._linear.blend import Blend
from skrnn._nn.layer import Context, Gathered, Layer
from skrnn._nn.packing import PackedBatch
from skrnn._nn.types import Gradients, Training, Weights
from skrnn._training.batches import prediction_batches, training_batches
from skrnn._training.split import capped


@dataclass(frozen=True)
class Dataset:
    """Sequence i is the tokens ``offsets[i]:offsets[i + 1]`` of every input."""

    offsets: Ints
    inputs: dict[str, Lookup]
    targets: Targets
    weights: Floats
    linear_scores: list[Targets] = field(default_factory=list)

    def __getitem__(self, rows: Ints) -> Self:
        tokens = ranges(self.offsets[rows], self.offsets[rows + 1] - self.offsets[rows])
        inputs = {name: lookup.only(tokens.values) for name, lookup in self.inputs.items()}
        linear = [scores[rows] for scores in self.linear_scores]
        return type(self)(tokens.offsets, inputs, self.targets[rows], self.weights[rows], linear)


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
        batches = prediction_batches(np.diff(self.data.offsets), self.rows)
        return sum(self.loss(weights, rows, None)[0] for rows in batches) / self.total_weight

    def network_scores(self, weights: Weights) -> Floats:
        """A pooled network's own scores for the rows, in their order."""
        offsets, scores = self.data.offsets, dict[int, Floats]()
        for rows in prediction_batches(np.diff(offsets), self.rows):
            packed = PackedBatch(offsets, rows)
            ctx = Context(weights, packed, Gathered(self.data.inputs, packed.tokens))
            scores.update(zip(packed.rows.tolist(), ctx.run(self.network)[0], strict=True))
        return np.array([scores[row] for row in self.rows.tolist()])

    def shard(self, batches: list[Ints]) -> tuple[Self, list[Ints]]:
        old = Ragged.from_rows(batches)
        new = old.with_values(np.arange(len(old.values)))
        return replace(self, data=self.data[old.values], rows=new.values), list(new)
