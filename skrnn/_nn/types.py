"""The types that layers pass to one another."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]


class RowGradient(NamedTuple):
    """The gradient of a table of which a batch read only some (distinct) rows."""

    rows: Ints
    values: Floats


Weights = dict[str, Floats]
Gradients = dict[str, Floats | RowGradient]

Backward = Callable[[Floats], Floats]
"""From the gradient of a layer's output to that of its input."""

BackwardWithWeights = Callable[[Floats], tuple[Floats, Weights]]
"""The same for a layer that has weights, whose gradients it returns under their names."""

BackwardToWeights = Callable[[Floats], Gradients]
"""The same for a whole network, whose input needs no gradient."""


def rows_of(gradient: Floats | RowGradient) -> Ints | slice:
    return gradient.rows if isinstance(gradient, RowGradient) else slice(None)


def values_of(gradient: Floats | RowGradient) -> Floats:
    return gradient.values if isinstance(gradient, RowGradient) else gradient
