"""Give each class of a model its own colour, the same in every plot and notebook cell."""

import colorsys
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from skrnn.text.spans import Span

RGB = tuple[float, float, float]

_RED, _BLUE, _GREY = (0.70, 0.09, 0.17), (0.13, 0.40, 0.67), (0.35, 0.35, 0.35)
_FIRST_COLOURS = [
    _RED,
    _BLUE,
    (0.11, 0.52, 0.22),  # green
    (0.90, 0.48, 0.00),  # orange
    (0.46, 0.20, 0.62),  # purple
    (0.00, 0.60, 0.62),  # teal
    (0.87, 0.27, 0.62),  # pink
    (0.60, 0.60, 0.05),  # olive
]
_GOLDEN_RATIO = (5**0.5 - 1) / 2
"""Steps of this size round the colour wheel never repeat, and stay far apart."""


class Palette(NamedTuple):
    """A model's classes or labels, in order. A regressor has none."""

    classes: Sequence[Any] = ()
    is_binary: bool = False
    """Whether evidence against one class is evidence for the only other."""

    @classmethod
    def of(cls, explanation: object) -> Self:
        """A plain list of (token, score) has no classes."""
        return cls(getattr(explanation, "classes", ()), getattr(explanation, "is_binary", False))

    def colours(self, target: Any) -> tuple[RGB, RGB]:
        """The colours of the most negative and of the most positive score for `target`."""
        if not len(self.classes):
            return _RED, _BLUE
        index = self._index(target)
        return _colour(1 - index) if self.is_binary else _GREY, _colour(index)

    def other_class(self, target: Any) -> Any:
        """In a binary model, the class that a negative score favours."""
        return self.classes[1 - self._index(target)]

    def _index(self, target: Any) -> int:
        if isinstance(target, tuple) and target not in self.classes:
            target = target.label if isinstance(target, Span) else target[2]
        # A tagger's target may be None, for the spans of all labels, which has a colour of its own.
        classes = list(self.classes)
        return classes.index(target) if target in classes else len(classes)


def _colour(index: int) -> RGB:
    if index < len(_FIRST_COLOURS):
        return _FIRST_COLOURS[index]
    return colorsys.hsv_to_rgb(index * _GOLDEN_RATIO % 1, 0.85, 0.45 + 0.15 * (index % 3))
