"""The adaptive step size (rate) of the networks with graded, or continuous, units.

A graded unit's input u relaxes towards its field, ``u += rate * (field - u)``, and its output is a
sigmoid or softmax of ``u / temperature``. All units move at once, so too high a rate overshoots and
the network oscillates. No fixed rate suits every instance, so it is measured as the network runs.
"""

import numpy as np

from skrnn._core.arrays import Floats

FASTEST_RATE = 0.7
RATE_RECOVERY = 1.3


def next_rate(
    rate: Floats, old: Floats, new: Floats, field_change: Floats, temperature: float
) -> Floats:
    """The step size for each restart, from the last step's change in its outputs and field.

    Along that step the free energy curves upwards for two reasons: the entropy, which the update
    allows for, and the energy, which it treats as flat. The rate that lands on the minimum is the
    entropy's fraction of the whole curvature.
    """
    step = new - old
    tiny = np.finfo(step.dtype).tiny
    entropy = 2 * temperature * inner(step, step / (new + old + tiny)) + tiny
    energy = np.maximum(-inner(step, field_change), 0)
    return np.minimum(entropy / (entropy + energy), np.minimum(RATE_RECOVERY * rate, FASTEST_RATE))


def inner(left: Floats, right: Floats) -> Floats:
    """Each restart's inner product: two (restarts, a, b) arrays -> (restarts, 1, 1)."""
    return np.vecdot(left.reshape(len(left), -1), right.reshape(len(right), -1))[:, None, None]
