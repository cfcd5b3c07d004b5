"""The interface of a linear model, and the blend of its scores with the network's."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, Self, TypeVar

from skrnn._core.arrays import Floats, Ints, Targets
from skrnn._heads.base import Head
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows

HeadType = TypeVar("HeadType", bound=Head)


class LinearModel(ABC, Generic[HeadType]):
    """A model that is fitted before the network, on its own loss. Fitting returns a new one."""

    is_baseline: ClassVar[bool] = False
    """If True, the network learns its residuals. Otherwise the network trains alone."""

    @abstractmethod
    def fit(
        self, rows: Rows, targets: Targets, weights: Floats, head: HeadType, update_weight: float
    ) -> Self | None:
        """The model that has learned from these rows too, or None once it is not worth its cost.

        `update_weight` is their weight in any mean or scale: 1 at first, and 0 once it is frozen.
        """

    @abstractmethod
    def scores(self, rows: Rows, head: HeadType) -> Targets:
        """The scores of each row or, if ragged, of each step, in the units of the network's."""

    @abstractmethod
    def blend_weights(self, head: HeadType) -> tuple[Floats | float, float]:
        """The weight of the network's scores, and that of its own."""

    def with_outputs(self, indices: Ints, n_outputs: int) -> Self:
        """The model for a head that has new outputs, and has its old ones at those indices."""
        return self


@saved_part("blend", "network linear")
class Blend:
    network: Floats | float
    """The weight of the network's scores: one number, or one for each output."""
    linear: list[float]
    """The weight of each linear model's."""

    @classmethod
    def of(cls, models: list[LinearModel], head: Head) -> Self:
        """Each model in turn is blended with all that came before it."""
        blend = cls(1.0, [])
        for rest, own in (model.blend_weights(head) for model in models):
            blend = cls(rest * blend.network, [*(float(rest * w) for w in blend.linear), own])
        return blend

    def __call__(self, network_scores: Floats, linear_scores: list[Floats]) -> Floats:
        scores = self.network * network_scores
        for weight, own in zip(self.linear, linear_scores, strict=True):
            scores = scores + weight * own
        return scores.astype(network_scores.dtype, copy=False)
