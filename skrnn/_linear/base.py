"""The interface of a linear model."""

from abc import ABC, abstractmethod
from typing import Generic, Self, TypeVar

from skrnn._core.arrays import Floats, Ints, Targets
from skrnn._heads.base import Head
from skrnn._linear.blend import Blend
from skrnn._preprocessing.rows import Rows

HeadType = TypeVar("HeadType", bound=Head)


class LinearModel(ABC, Generic[HeadType]):
    """A model that is fitted before the network, on its own loss. Fitting returns a new one."""

    @property
    def prior_odds(self) -> float:
        """Its weight in the blend beside other linear models, until that has been measured."""
        return 1.0

    @abstractmethod
    def fit(
        self, rows: Rows, targets: Targets, weights: Floats, head: HeadType, update_weight: float
    ) -> Self:
        """The model that has learned from these rows too. A held-out row has weight zero.

        `update_weight` is their weight in any mean or scale: 1 at first, and 0 once it is frozen.
        """

    @abstractmethod
    def scores(self, rows: Rows, head: HeadType) -> Targets:
        """The scores of each row or, if ragged, of each step, in the units of the network's."""

    def as_baseline(self, head: HeadType) -> Blend | None:
        """The blend in which the network learns its residuals. None if the network trains alone."""
        return None

    def with_outputs(self, indices: Ints, n_outputs: int) -> Self:
        """The model for a head that has new outputs, and has its old ones at those indices."""
        return self
