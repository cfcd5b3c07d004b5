"""Mean-field annealing for many cities, in time and memory that grow only as their number does.

The equations are those of `mean_field`. But there a city is active at a few neighbouring positions
and all but off at the rest, so here each position keeps a band of a few cities, and no other units:

    field[a, k] = -sum_l (v[a-1, l] d[a-1, l, k] + d[a, k, l] v[a+1, l]) + self_coupling v[a, k]

where ``d[a, k, l]`` is the edge from position a's k-th city to position a+1's l-th. The bands are
chosen afresh at each temperature, so that cities can drift along the tour or jump across it.

A band holds too few cities for an outline of them all. So the network settles on a small sample,
and gains cities and positions together (see `Level`): a new city starts where its nearest is.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array, eye_array

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._restarts import has_passed
from skrnn.hopfield._tsp.costs import Costs

MIN_CITIES = 12
GROWTH = 1.2
NEIGHBOURS = 6
JITTER = 3  # the largest random factor on a city's spacing, so that restarts sample differently

BAND = 12  # cities at each position
STEPS = 20  # at each temperature
RATE = 0.6
MAX_COOLINGS = 30
FROZEN = 0.6  # cooling stops when every position has a unit above this
COOLING = 0.93
HARDENING = 1.05  # a growing self-coupling settles the cities that are split between two positions

# As fractions of the distance from a city to its neighbours:
TEMPERATURE = 0.4
SELF_COUPLING = 0.85
SELF_DISTANCE = 0.9

NOISE = 0.05
TO_NEIGHBOURS = 0.02  # how much of a city's activity brings its neighbours into a band
TO_ADJACENT_POSITIONS = 0.05
SINKHORN_PASSES = 2
LIKELY = 0.05  # an edge with this probability, before cooling, is worth trying when polishing
MAX_COST = 1e4  # keeps float32 from losing the short edges to rounding


class Level(NamedTuple):
    cities: Ints
    neighbours: Ints  # (city, NEIGHBOURS), as indices in `cities`
    distances: Floats  # to those neighbours, minus the constant `Costs.offset`
    parents: Ints  # for each city, the index in the level before of itself or its nearest


def nested_levels(costs: Costs, rng: np.random.Generator) -> list[Level]:
    """Nested samples of the cities, from a few that outline the map to all of them.

    Each is the next larger one without its most crowded cities, so it covers the map evenly.
    """
    cities = np.arange(1, len(costs))
    levels: list[Level] = []
    while True:
        neighbours = costs.nearest(cities, NEIGHBOURS)
        distances = costs.edges[cities[:, None], cities[neighbours]] - costs.offset
        if len(cities) <= MIN_CITIES:
            return [Level(cities, neighbours, distances, np.arange(len(cities))), *levels[::-1]]
        representatives = _thin(neighbours[:, 0], distances[:, 0], rng)
        kept, parents = np.unique(representatives, return_inverse=True)
        levels.append(Level(cities, neighbours, distances, parents))
        cities = cities[kept]


def _thin(nearest: Ints, distances: Floats, rng: np.random.Generator) -> Ints:
    """Drop the cities that are closest to another. Return each city's representative."""
    n = len(nearest)
    representatives, needed, to_drop = list(range(n)), set(), n - int(n / GROWTH)
    for city in np.lexsort((rng.random(n), distances * rng.uniform(1, JITTER, n))).tolist():
        other = int(nearest[city])
        if city not in needed and representatives[other] == other:
            representatives[city] = other
            needed.add(other)
            if not (to_drop := to_drop - 1):
                break
    return np.array(representatives)


def anneal(
    costs: Costs, rng: np.random.Generator, deadline: float
) -> tuple[csr_array, Floats, Ints]:
    """Run a restart. Return free units (position, city), energies, and (edge, 2) likely edges."""
    levels = nested_levels(costs, rng)
    v = csr_array(np.exp(rng.standard_normal((len(levels[0].cities),) * 2)))  # (position, city)
    scale = levels[0].distances.mean() or 1.0
    for level in levels:
        v = v[:, level.parents]
        # Coincident cities would bring the typical distance down to 0 at once.
        scale = max(np.median(level.distances.mean(axis=1)), 0.8 * scale)
        if not has_passed(deadline):
            band = _BandedNetwork(costs, level, scale, v)
            # The outline decides the most and costs the least, so it gets more steps.
            v = band.settle(STEPS * (4 if len(level.cities) < 30 else 1), 0, rng)
    if has_passed(deadline):
        return v / v.sum(axis=0).max(), np.empty(0), np.empty((0, 2), int)

    edges = (v[:-1].T @ v[1:]).tocoo()
    likely = (edges.data > LIKELY) & (edges.row != edges.col)
    energies = [band.expected_length()]
    for coolings in range(1, MAX_COOLINGS + 1):
        if band.v.max(axis=1).min() > FROZEN or has_passed(deadline):
            break
        band = _BandedNetwork(costs, levels[-1], scale, v)
        v = band.settle(STEPS, coolings, rng)
        energies.append(band.expected_length())
    return v, np.array(energies), 1 + np.column_stack(edges.coords)[likely]


class _BandedNetwork:
    """The units that are kept at one temperature. Arrays are (position, BAND)."""

    def __init__(self, costs: Costs, level: Level, scale: float, v: csr_array) -> None:
        self.members, self.v = _strongest(_redistribute(v, level))
        cities = level.cities[self.members]
        self.edge_costs = costs.edges[cities[:-1, :, None], cities[1:, None, :]]
        self.from_depot, self.to_depot = costs.leaving[cities[0]], costs.entering[cities[-1]]

        # Each city has its own scale, so that crowded and empty regions settle together.
        distances = level.distances / scale
        nearest, mean_distance = (
            np.clip(part.mean(axis=1), 0.05, MAX_COST).astype(np.float32)[self.members]
            for part in (distances[:, :2], distances)
        )
        self.temperature = TEMPERATURE * np.sqrt(mean_distance)
        self.self_coupling = SELF_COUPLING * nearest
        self.d = np.minimum((self.edge_costs - costs.offset) / scale, MAX_COST).astype(np.float32)
        same = cities[:-1, :, None] == cities[1:, None, :]
        np.copyto(self.d, SELF_DISTANCE * nearest[:-1, :, None], where=same)
        self.to_first, self.from_last = (
            np.minimum((end_costs - end_costs.min()) / scale, MAX_COST)
            for end_costs in (self.from_depot, self.to_depot)
        )

    def field(self, v: Floats, coolings: int) -> Floats:
        field = self.self_coupling * HARDENING**coolings * v
        field[:-1] -= (self.d @ v[1:, :, None])[:, :, 0]
        field[1:] -= (v[:-1, None, :] @ self.d)[:, 0]
        field[0] -= self.to_first
        field[-1] -= self.from_last
        return field

    def settle(self, steps: int, coolings: int, rng: np.random.Generator) -> csr_array:
        """Run the network, and return its outputs as a (position, city) matrix."""
        v, members, n = self.v, self.members, len(self.v)
        temperature = self.temperature * COOLING**coolings
        bias = NOISE * rng.standard_normal(v.shape, np.float32)
        u, in_use = np.log(v + 1e-20), v > 0
        by_position: Floats = np.ones((n, 1), np.float32)
        for _ in range(steps):
            v = v / (_row_sums(v) + 1e-20)
            field = self.field(v, coolings)
            field -= _row_sums(field * v)
            u += RATE * (field / temperature + bias - u)
            unscaled = np.exp(np.clip(u, -30, 30)) * in_use
            for _ in range(SINKHORN_PASSES):
                v = unscaled * by_position
                v /= (np.bincount(members.ravel(), v.ravel(), n) + 1e-30).astype(v.dtype)[members]
                # Exact scaling would have to shift long segments of the tour, which takes many
                # passes. So positions may be over- or underfull, until `_redistribute` runs.
                by_position = (by_position / (_row_sums(v) + 0.01)) ** 0.85
        self.v = v
        return _sparse_rows(members, v.astype(float))

    def expected_length(self) -> float:
        v = self.v / (_row_sums(self.v) + 1e-20)
        between = np.vdot(v[:-1], self.edge_costs @ v[1:, :, None])
        return float(v[0] @ self.from_depot + between + v[-1] @ self.to_depot)


def _redistribute(v: csr_array, level: Level) -> csr_array:
    """Diffuse activity to neighbours, and lay it out evenly over one position for each city."""
    n = len(level.cities)
    neighbours = _sparse_rows(level.neighbours, np.full(level.neighbours.shape, TO_NEIGHBOURS))
    v = v @ (eye_array(n) + neighbours + neighbours.T)
    v = v @ diags_array(1 / (v.sum(axis=0) + 1e-30))

    # An old position moves to the middle of its interval of all the activity.
    mass = v.sum(axis=1) * n / v.sum()
    target = np.clip(mass.cumsum() - mass / 2 - 0.5, 0, n - 1 - 1e-9)
    below, fraction = target.astype(int), target % 1
    moved = _sparse_rows(np.c_[below, below + 1], np.c_[1 - fraction, fraction], n).T
    weights = [TO_ADJACENT_POSITIONS, 1, TO_ADJACENT_POSITIONS]
    return csr_array(diags_array(weights, offsets=[-1, 0, 1], shape=(n, n)) @ moved) @ v


def _strongest(v: csr_array) -> tuple[Ints, Floats]:
    """Each position's most active cities, and their outputs: 0 where there are too few."""
    counts = np.diff(v.indptr)
    filled = np.arange(max(counts.max(), BAND)) < counts[:, None]
    cities, outputs = np.zeros(filled.shape, np.intp), np.zeros(filled.shape, np.float32)
    cities[filled], outputs[filled] = v.indices, v.data
    top = np.argpartition(-outputs, BAND - 1, axis=1)[:, :BAND]
    return np.take_along_axis(cities, top, axis=1), np.take_along_axis(outputs, top, axis=1)


def _sparse_rows(columns: Ints, values: Floats, width: int | None = None) -> csr_array:
    """The sparse matrix, square by default, whose rows have these values in these columns."""
    rows, count = columns.shape
    starts = count * np.arange(rows + 1)
    return csr_array((values.ravel(), columns.ravel(), starts), shape=(rows, width or rows))


def _row_sums(x: Floats) -> Floats:
    return x @ np.ones((x.shape[1], 1), x.dtype)  # several times as quick as a sum over short rows
