"""The dense, or modern, network (Ramsauer et al., 2021). It keeps the patterns, not weights.

    E(x) = -log(sum_k exp(-beta |x - p_k|^2 / 2)) / beta
    x <- sum_k softmax(-beta |x - p|^2 / 2)_k p_k

The update never raises the energy. For patterns of one length, such as binary ones, it is the
paper's ``P' softmax(beta P x)``. Using distances, not inner products, also keeps a bright pattern
from capturing the cues of a dim one.
"""

import numpy as np
from scipy.special import logsumexp

from skrnn._core.arrays import Bools, Floats, Ints

# The exponent at which one pattern's pull on another is lost in float64's rounding.
NEGLIGIBLE = 36.0
SEPARATED = NEGLIGIBLE + 4
TOLERANCE = 0.02  # of the radius, so 1% of the range


class DenseNetwork:
    """States are (cues, units). Distances are measured as if the values ran from -1 to 1.

    The states stay in the caller's scale, `centre` plus or minus `radius`, so that a recalled
    pattern is the stored one to the last bit.
    """

    def __init__(self, patterns: Floats, beta: float, centre: float, radius: float) -> None:
        self.patterns = patterns
        self.beta = beta
        self.centre = centre
        self.radius = radius
        self.scaled = self._scale(patterns)
        self.half_squares = np.vecdot(self.scaled, self.scaled) / 2
        self.rounding = 1e-12 * patterns.shape[1]  # a smaller half distance may be 0

    def energy(self, states: Floats) -> Floats:
        return -logsumexp(-self.beta * self._half_distances(states), axis=1) / self.beta

    def separating_beta(self, states: Floats) -> float:
        """The beta at which other patterns have a negligible effect on these stored patterns."""
        distances = self._half_distances(states)
        return float(SEPARATED / distances.min(where=distances > self.rounding, initial=SEPARATED))

    def unstable(self, states: Floats) -> Bools:
        """Which units one update moves by more than 1% of the range."""
        return np.abs(self._step(states) - states) > TOLERANCE * self.radius

    def match(self, states: Floats) -> Ints:
        """Each state's first nearest pattern, or -1 if a unit is off by over 1% of the range."""
        distances = self._half_distances(states)
        rows = (distances <= distances.min(axis=1, keepdims=True) + self.rounding).argmax(axis=1)
        errors = np.abs(self.patterns[rows] - states).max(axis=1)
        return np.where(errors <= TOLERANCE * self.radius, rows, -1)

    def fill_unknown(self, cues: Floats, known: Bools) -> Floats:
        """Fill the unknown units from the patterns that are nearest in the known ones."""
        x = np.where(known, self._scale(cues), 0)
        half_distances = known @ np.square(self.scaled).T / 2 - x @ self.scaled.T
        return np.where(known, cues, self._blend(half_distances, SEPARATED / self.rounding))

    def settle(
        self, cues: Floats, free: Bools, max_sweeps: int, path: list[Floats] | None = None
    ) -> tuple[Floats, Bools]:
        """Return the final states, and which are still moving. `path` gains a lone cue's steps."""
        states, moving = cues.copy(), np.ones(len(cues), bool)
        for _ in range(max_sweeps):
            old = states[moving]
            states[moving] = new = np.where(free[moving], self._step(old), old)
            if path is not None and np.any(new != old):
                path.append(new[0])
            moving[moving] = np.abs(new - old).max(axis=1) > 1e-6 * self.radius
            if not moving.any():
                break
        return states, moving

    def _step(self, states: Floats) -> Floats:
        return self._blend(self._half_distances(states), self.beta)

    def _blend(self, half_distances: Floats, beta: float) -> Floats:
        excess = beta * (half_distances - half_distances.min(axis=1, keepdims=True))
        weights = np.exp(-excess, where=excess < NEGLIGIBLE, out=np.zeros_like(excess))
        return (weights / weights.sum(axis=1, keepdims=True)) @ self.patterns

    def _half_distances(self, states: Floats) -> Floats:
        """|x - p|^2 / 2, for each state and each pattern."""
        x = self._scale(states)
        return np.vecdot(x, x)[:, None] / 2 - x @ self.scaled.T + self.half_squares

    def _scale(self, states: Floats) -> Floats:
        return (states - self.centre) / self.radius
