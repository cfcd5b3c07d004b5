"""Gradient clipping by norm (Pascanu, Mikolov & Bengio, 2013)."""

import math

import numpy as np

from skrnn._nn.types import Gradients, values_of


def clip_norm(gradients: Gradients, ceiling: float | None, floor: float | None = None) -> float:
    """Rescale the whole gradient, in place, into [floor, ceiling]; return the norm that it had.

    Its direction is kept, and a zero gradient stays zero.
    """
    parts = [values_of(gradient) for gradient in gradients.values()]
    norm = math.sqrt(sum(float(np.vdot(part, part)) for part in parts))
    if not 1e-15 < norm < math.inf:
        # Squares leave float32's range long before the values do.
        norm = math.sqrt(sum(np.square(part, dtype=np.float64).sum() for part in parts))
    new_norm = min(max(norm, floor or 0), ceiling or math.inf)
    if new_norm != norm and 0 < norm < math.inf:
        for part in parts:
            part *= np.float64(new_norm / norm)
    return norm
