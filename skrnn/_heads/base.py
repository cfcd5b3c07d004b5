"""The interface of a head, which handles the target: its encoding, the loss and the prediction."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

import numpy as np

from skrnn._core.arrays import Array, Floats, Ints, Targets
from skrnn._nn.layer import Context
from skrnn._nn.types import Weights


class Head(ABC):
    """An immutable object that takes a network's `n_outputs` scores as input."""

    @property
    @abstractmethod
    def n_outputs(self) -> int: ...

    @abstractmethod
    def encode(self, y: Array, validation: bool = False) -> tuple[Targets, Floats]:
        """y as numbers, and a factor for each row's weight. A row of weight zero is left out."""

    def fit(self, targets: Targets, update_weight: float) -> Self:
        """Fit on the distinct rows, which have that weight in any running mean or scale."""
        return self

    def with_new_classes(self, y: Array) -> tuple[Self, Ints]:
        """The head extended with any new outputs in y, and the new index of each old output."""
        return self, np.arange(self.n_outputs)

    def resize_outputs(self, weights: Weights, indices: Ints) -> Weights:
        """The head's own weights after `with_new_classes`, from the network's previous weights."""
        return {}

    def as_learned(self, targets: Targets) -> Targets:
        """The targets in the units that the network learns."""
        return targets

    def blended(self, weights: Weights, network_weight: Floats | float) -> Weights:
        """The weights, with any of its own that add to the scores multiplied as those are."""
        return weights

    def init(self) -> Weights:
        return {}

    @abstractmethod
    def loss(self, scores: Floats, y: Array, weights: Floats, ctx: Context) -> tuple[float, Floats]:
        """The weighted sum of a batch's losses, and its gradient with respect to the scores.

        `y` has a target for each row of `scores`, and `weights` a weight for each sequence.
        """

    @abstractmethod
    def decode(self, scores: Floats, ctx: Context) -> Array:
        """What is predicted for each row of `scores`."""


class PooledHead(Head):
    """A head whose loss is a sum over the rows of the scores. A linear model is fitted by it."""

    @property
    def curvature(self) -> float:
        """The second derivative of a row's loss with respect to a score, where all are zero."""
        return 1 / self.n_outputs

    @abstractmethod
    def intercept(self, y: Array, weights: Floats) -> Floats:
        """The best scores that are the same for every row."""

    @abstractmethod
    def loss_of_rows(self, scores: Floats, y: Array, weights: Floats) -> tuple[float, Floats]: ...

    def loss(self, scores: Floats, y: Array, weights: Floats, ctx: Context) -> tuple[float, Floats]:
        return self.loss_of_rows(scores, y, weights)


class ClassifierHead(PooledHead):
    """What a classifier's methods give, each from the logits."""

    classes: Array
    class_weights: Floats
    activation: ClassVar[str]

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    def decode(self, scores: Floats, ctx: Context) -> Floats:
        return scores.astype(np.float64)

    @property
    @abstractmethod
    def rates(self) -> Floats:
        """The fraction of the rows so far that had each class, or label."""

    def probabilities(self, logits: Floats) -> Floats:
        return np.exp(self.log_probabilities(logits))

    @abstractmethod
    def log_probabilities(self, logits: Floats) -> Floats: ...

    @abstractmethod
    def decisions(self, logits: Floats) -> Floats: ...

    @abstractmethod
    def labels(self, logits: Floats, threshold: Floats | float) -> Array:
        """`threshold` is the probability above which a label, or the second class, is given."""
