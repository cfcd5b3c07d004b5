"""Simulated bifurcation (after Goto et al.): graded units with momentum, all updated at once.

A unit has a position p between walls at -1 and 1, and a velocity v. Its output s stands for the
spin 2 x - 1, so the network's field is ``W s / 2`` plus the field's mean over all states. A step is

    s = clip(GAIN p, -1, 1)
    v <- HEATING v + dt^2 (COUPLING field / rms_field - a p)
    p <- p + v, and a unit that hits a wall stops there

The spring `a` holds the units near 0 at first. As it weakens, each falls to one side. Dividing by
a unit's own typical field makes hubs and leaves, or large terms and small, decide together.

Parallel updates can overshoot. Along an eigenvector of ``W / (2 rms_field)`` with the eigenvalue
-k, they are stable only if ``dt^2 (a + COUPLING GAIN k) < 4``. Random weights give k up to about 2.
Weights of one sign, or a penalty, give a few stiff modes far beyond that, and then all the units
swing from wall to wall together. So the force along those few is scaled down, and dt is chosen
to suit the rest.
"""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from skrnn._core.arrays import Floats
from skrnn.hopfield._qubo.network import Matrix, QuboNetwork
from skrnn.hopfield._restarts import has_passed

GAIN = 2.5
COUPLING = 0.42
HEATING = 1.02  # makes up for some of the energy that the walls absorb
FIRST_SPRING, LAST_SPRING = 0.95, 0.1
USUAL_STIFFNESS = 2.0
N_MODES = (4, 16)  # the second, if all of the first are stiff
POWER_ITERATIONS = 10


class Bifurcation:
    """The dynamics, in single precision. The search for stiff modes stops at the deadline."""

    def __init__(self, network: QuboNetwork, deadline: float) -> None:
        # The floor keeps the ratios between units within single precision.
        rms = np.maximum(network.rms_field, 1e-12 * network.rms_field.max() or 1)
        for n_modes in N_MODES:
            stiffness, modes = _extreme_modes(network.weights, 2 * rms, n_modes, deadline)
            if np.abs(stiffness).min() < 2 * USUAL_STIFFNESS or has_passed(deadline):
                break
        stiff = stiffness > 1.25 * max(np.abs(stiffness).min(), USUAL_STIFFNESS)
        # The squared eigenvalues sum to about n. What the stiff modes leave is the typical field.
        remainder = max(1 - float(np.sum(stiffness[stiff] ** 2)) / network.n_units, 1e-4) ** 0.5
        rms, stiffness = rms * remainder, stiffness / remainder
        limit = max(float(np.abs(stiffness).min()), USUAL_STIFFNESS)
        self.dt_squared = min(1, 3.5 / (FIRST_SPRING + COUPLING * GAIN * limit))
        scale = self.dt_squared * COUPLING / rms
        self.weights = (sparse.diags_array(scale / 2) @ network.weights).astype(np.float32)
        self.bias = (scale * network.mean_field)[:, None].astype(np.float32)
        # The force to take away is ``excess @ (along_modes @ force)``.
        root = np.sqrt(rms / rms.max())[:, None]
        self.along_modes = (modes[:, stiff] * root).T.astype(np.float32)
        self.excess = (modes[:, stiff] / root * (1 - limit / stiffness[stiff])).astype(np.float32)

    def run(self, x: Floats, schedule: Iterable[float], rng: np.random.Generator) -> Floats:
        """Return the state in which each restart ends."""
        position = np.array(x - 0.5, np.float32, order="C")
        velocity = rng.uniform(-0.3, 0.3, x.shape).astype(np.float32) * self.dt_squared**0.5
        heating = HEATING ** (self.dt_squared**0.5)
        for progress in schedule:
            spring = FIRST_SPRING + (LAST_SPRING - FIRST_SPRING) * progress
            velocity *= heating
            velocity += self._force(position)
            velocity -= self.dt_squared * spring * position
            position += velocity
            velocity *= np.abs(position) <= 1
            position.clip(-1, 1, out=position)
        return (position > 0).astype(float)

    def _force(self, position: Floats) -> Floats:
        output = GAIN * position
        force = self.weights @ output.clip(-1, 1, out=output)
        force += self.bias
        if self.excess.size:
            force -= np.dot(self.excess, self.along_modes @ force)
        return force


def _extreme_modes(
    weights: Matrix, sizes: Floats, n_modes: int, deadline: float
) -> tuple[Floats, Floats]:
    """The largest eigenvalues, of either sign, of ``-W_ij / sqrt(size_i size_j)``, and vectors.

    Subspace iteration soon finds those that stand out from the rest, and only those matter.
    """
    scale = sizes[:, None] ** -0.5
    image = np.random.default_rng(0).normal(size=(len(sizes), n_modes))
    for iteration in range(POWER_ITERATIONS):
        basis = np.linalg.qr(image).Q
        image = -scale * (weights @ (scale * basis))
        if iteration >= 2 and has_passed(deadline):
            break
    values, rotation = np.linalg.eigh(basis.T @ image)
    return values, basis @ rotation
