"""The interface of a head, which handles the target: its encoding, the loss and the prediction."""

from abc import ABC, abstractmethod
from typing import Self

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

    def fit(self, targets: Targets, share: float) -> Self:
        """Fit on the distinct rows. `share` is their weight in any running mean or scale."""
        return self

    def grown(self, y: Array) -> tuple[Self, Ints]:
        """The head extended with any new outputs in y, and the new index of each old output."""
        return self, np.arange(self.n_outputs)

    def widened(self, weights: Weights, places: Ints) -> Weights:
        """The head's own weights after `grown`, built from the network's previous weights."""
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
        """The weighted sum of a batch's losses, and its gradient with respect to the scores.

        `y` has a target for each row of `scores`, and `weights` a weight for each sequence.
        """

    @abstractmethod
    def decode(self, scores: Floats, ctx: Context) -> Array:
        """What is predicted for each row of `scores`."""
