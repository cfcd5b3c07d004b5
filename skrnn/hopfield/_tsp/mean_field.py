"""Mean-field annealing of the travelling salesman network (Peterson and Söderberg, 1989).

``v[a, i]`` is the probability that position a holds city i. City 0 is clamped at position 0, and
the other units settle, at a falling temperature T, to a solution of

    field[a, i] = -sum_j (v[a-1, j] d[j, i] + d[i, j] v[a+1, j]) + self_coupling[i] v[a, i]
    v = exp(field / T), scaled so that each position and each city sums to one

The scaling (Sinkhorn's) takes the place of the penalty terms, so there is no penalty to tune.

Started with all n positions, the network orders distant parts of the tour independently, and they
join up badly. So it starts with a few positions, each shared by many cities, and gains positions as
it cools: the outline is settled before the detail.

This module keeps every unit, which suits few cities. `banded` is the same network for many.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from skrnn._core.arrays import Floats
from skrnn.hopfield._graded import FASTEST_RATE, inner, next_rate
from skrnn.hopfield._restarts import has_passed

FIRST_POSITIONS = (6, 16)
GROWTH = 1.25
STEPS_WHILE_GROWING = 8
COOLING = 0.9
HARDENING = 1.06  # a growing self-coupling settles the cities that are split between two positions
STEPS_WHILE_COOLING = 4
MAX_COOLINGS = 60
MAX_LENGTHENING = 1.15  # the factor by which one cooling must not lengthen the tour
FROZEN = 0.7  # cooling stops when every position has a unit above this

# As fractions of the distance from a city to its neighbours:
TEMPERATURE = 0.5
SELF_COUPLING = 0.6  # draws a city into one position
SELF_DISTANCE = 0.8  # d[i, i]; at 0, filling two adjacent positions with one city would be free

# A fixed random bias, as a fraction of T, makes the restarts differ. The least noisy find the
# shortest tours, and the others give the local search varied starting points.
NOISE = (0.05, 1.0)

SINKHORN_PASSES = 100
SINKHORN_TOLERANCE = 0.03
LOWEST_EXPONENT = -40  # keeps float32 clear of denormal numbers, which are slow
MAX_COST = 1e5  # keeps float32 from losing the short edges to rounding


def anneal(
    costs: Floats, restarts: int, rng: np.random.Generator, deadline: float
) -> tuple[Floats, Floats]:
    """Return the free units, (restarts, position, city), and the energies, (restarts, steps)."""
    n = len(costs) - 1
    network = _MeanFieldNetwork(costs, restarts, rng)
    while True:
        network.settle(STEPS_WHILE_GROWING, deadline)
        positions = network.v.shape[1]
        if positions == n:
            break
        if has_passed(deadline):
            return _interpolate(network.v, n), np.empty((restarts, 0))
        network.grow(min(n, int(GROWTH * positions)))

    v, energies = network.v, [network.expected_length()]
    cooling = np.ones(restarts, bool)
    for _ in range(MAX_COOLINGS):
        cooling &= v.max(axis=2).min(axis=1) <= FROZEN
        if not cooling.any() or has_passed(deadline):
            break
        network.temperature *= COOLING
        network.self_coupling *= HARDENING
        network.settle(STEPS_WHILE_COOLING, deadline)
        # Where near and far edges differ hugely, the scaling can fail at a low temperature, and the
        # tour then falls apart. Such a restart keeps the state that it had.
        length = network.expected_length()
        cooling &= length < MAX_LENGTHENING * energies[-1]
        v = np.where(cooling[:, None, None], network.v, v)
        energies.append(np.where(cooling, length, energies[-1]))
    return v, np.stack(energies, axis=1)


class _MeanFieldNetwork:
    """A batch of restarts. Arrays are (restart, position, city), without city 0 and position 0."""

    def __init__(self, costs: Floats, restarts: int, rng: np.random.Generator) -> None:
        self.costs = costs
        self.rng = rng
        d, self.radius, nearest = _rescaled(costs)
        self.from_depot, self.to_depot, self.d = d[0, 1:], d[1:, 0], d[1:, 1:].copy()
        self.symmetric = np.array_equal(self.d, self.d.T)
        self.self_coupling = (SELF_COUPLING * nearest[1:]).astype(np.float32)

        n = len(self.d)
        self.noise = np.geomspace(*NOISE, restarts, dtype=np.float32)[:, None, None]
        self.rate = np.full((restarts, 1, 1), FASTEST_RATE, np.float32)
        # More positions give more varied outlines, good and bad, which pays if there are many.
        fewest, most = FIRST_POSITIONS
        positions = min(fewest + restarts, most, n)
        self.v = np.exp(rng.standard_normal((restarts, positions, n), np.float32))
        self.v /= self.v.sum(axis=2, keepdims=True)
        self.u = self.field(self.v)
        self.potentials = np.zeros_like(self.v[:, :, :1])
        self._begin_stage()

    def field(self, v: Floats) -> Floats:
        padded = np.zeros((len(v), v.shape[1] + 2, v.shape[2]), v.dtype)
        padded[:, 1:-1] = v
        before, after = padded[:, :-2], padded[:, 2:]
        travel = (before + after) @ self.d if self.symmetric else before @ self.d + after @ self.d.T
        travel[:, 0] += self.from_depot
        travel[:, -1] += self.to_depot
        return self.self_coupling * v - travel

    def settle(self, steps: int, deadline: float) -> None:
        field = self.field(self.v)
        bias = self.temperature * self.bias
        for _ in range(steps):
            if has_passed(deadline):
                return
            self.u += self.rate * (field + bias - self.u)
            v = self._outputs()
            new_field = self.field(v)
            self.rate = next_rate(self.rate, self.v, v, new_field - field, self.temperature)
            self.v, field = v, new_field

    def grow(self, positions: int) -> None:
        self.v, self.u, self.potentials = (
            _interpolate(x, positions) for x in (self.v, self.u, self.potentials)
        )
        self._begin_stage()

    def expected_length(self) -> Floats:
        v, costs = self.v.astype(float), self.costs
        between = inner(v[:, :-1] @ costs[1:, 1:], v[:, 1:]).ravel()
        return v[:, 0] @ costs[0, 1:] + between + v[:, -1] @ costs[1:, 0]

    def _begin_stage(self) -> None:
        """Set the temperature at which a city is spread over a few positions."""
        _, positions, n = self.v.shape
        neighbours = min(round(2 * n / positions), n)
        self.temperature = TEMPERATURE * float(self.radius[neighbours - 1])
        self.bias = self.noise * self.rng.standard_normal(self.v.shape, np.float32)

    def _outputs(self) -> Floats:
        """exp(u / T), scaled so that each position sums to 1 and all cities have equal sums."""
        _, positions, n = self.u.shape
        exponents = (self.u + self.potentials) / self.temperature
        exponents -= exponents.max(axis=1, keepdims=True)
        v = np.exp(np.maximum(exponents, LOWEST_EXPONENT, out=exponents), out=exponents)
        by_position = np.ones_like(self.potentials)
        for _ in range(SINKHORN_PASSES):
            by_city = (positions / n) / (by_position.mT @ v)
            filled = by_position * (v @ by_city.mT)
            by_position /= filled
            if np.abs(filled - 1).max() < SINKHORN_TOLERANCE:
                break
        # The positions' scaling is carried over, so that the next call starts nearly solved.
        self.potentials += self.temperature * np.log(by_position)
        v *= by_position
        v *= by_city
        return v


def _rescaled(costs: Floats) -> tuple[Floats, Floats, Floats]:
    """Put the costs in units of the distance between neighbours.

    Returns those costs; the typical mean distance from a city to its 1, 2, ... nearest (`radius`);
    and each city's own mean distance to its nearest two.
    """
    costs = np.minimum(costs, _max_real_cost(costs))
    # Nearly coincident cities say nothing about the scale, so edges between them count as long.
    rank = min(len(costs) - 2, 16)
    negligible = 0.01 * np.median(np.partition(costs, rank, axis=1)[:, rank])
    edge_costs = np.where(costs > negligible, costs, costs.max())
    ranked = (np.sort(edge_costs, axis=1) + np.sort(edge_costs.T, axis=1)) / 2
    radii = ranked.cumsum(axis=1) / np.arange(1, len(costs) + 1)
    # A remote city must not set the temperature of all the others.
    radius = np.minimum(radii, 10 * np.median(radii, axis=0)).mean(axis=0)

    # A constant on every edge changes no tour's rank. It makes near and far costs similar.
    growth = radius[min(len(radius) - 2, 10)] - radius[1]
    offset = np.clip(radius[1] - 1.5 * growth, 0, 0.999 * radius[0])
    unit = radius[1] - offset
    nearest = np.clip((radii[:, 1] - offset) / unit, 0.05, MAX_COST)
    d = np.minimum((costs - offset) / unit, MAX_COST)
    np.fill_diagonal(d, SELF_DISTANCE * nearest)
    return d.astype(np.float32), np.minimum((radius - offset) / unit, MAX_COST), nearest


def _max_real_cost(costs: Floats) -> float:
    """A cap that touches no true distance, but limits the huge costs that mark forbidden edges."""
    graph = csr_array(costs[1:, 1:])
    if not graph.nnz:
        return np.inf
    # By the triangle inequality, no distance exceeds the longest way into a city plus that out.
    longest = dijkstra(graph, indices=0).max() + dijkstra(graph.T, indices=0).max()
    return longest + costs[0, 1:].min() + costs[1:, 0].min()


def _interpolate(x: Floats, positions: int) -> Floats:
    """Interpolate along the tour, to a larger number of positions."""
    source = (np.arange(positions) + 0.5) * x.shape[1] / positions - 0.5
    below = np.floor(source).astype(int)
    fraction = (source - below).astype(x.dtype)[:, None]
    left, right = (x.take(index, axis=1, mode="clip") for index in (below, below + 1))
    return left + fraction * (right - left)
