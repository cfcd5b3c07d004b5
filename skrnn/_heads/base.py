"""What a head is: all that is known of y, from reading it to the loss and the prediction."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from skrnn._core.arrays import Array, Floats, Ints, Targets
from skrnn._nn.layer import Context
from skrnn._nn.types import Weights


class Head(ABC):
    """A value that is never changed. It stands on a network's scores, `n_outputs` wide."""

    @property
    @abstractmethod
    def n_outputs(self) -> int: ...

    @abstractmethod
    def encode(self, y: Array, validation: bool = False) -> tuple[Targets, Floats]:
        """y as numbers, and a factor for each row's weight. A row of weight zero is left out."""

    def fit(self, targets: Targets, share: float) -> Self:
        """Learn from the distinct rows. `share` is their weight in any mean or scale."""
        return self

    def grown(self, y: Array) -> tuple[Self, Ints]:
        """The head with any outputs that y adds, and the place of each old output among them."""
        return self, np.arange(self.n_outputs)

    def widened(self, weights: Weights, places: Ints) -> Weights:
        """A grown head's own weights, from those that the network had before it grew."""
        return {}

    @property
    def units(self) -> tuple[Floats | float, Floats | float]:
        """What `as_learned` subtracts, and then divides by."""
        return 0.0, 1.0

    def as_learned(self, targets: Targets) -> Targets:
        """The targets in the units that the network learns."""
        return targets

    def init(self) -> Weights:
        return {}

    @abstractmethod
    def loss(self, scores: Floats, y: Array, weights: Floats, ctx: Context) -> tuple[float, Floats]:
        """The weighted sum of a batch's losses, and its gradient by the scores.

        `y` has a target for each row of `scores`, and `weights` a weight for each sequence.
        """

    @abstractmethod
    def decode(self, scores: Floats, ctx: Context) -> Array:
        """What is predicted for each row of `scores`."""
