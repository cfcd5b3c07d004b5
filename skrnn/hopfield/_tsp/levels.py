"""Nested samples of the cities, from a few that outline the map to all of them.

Each sample is the next larger one without its most crowded cities, so it covers the map evenly.
"""

from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._tsp.costs import Costs

MIN_CITIES = 12
GROWTH = 1.2
NEIGHBOURS = 6
JITTER = 3  # the largest random factor on a city's spacing, so that restarts sample differently


class Level(NamedTuple):
    cities: Ints
    neighbours: Ints  # (city, NEIGHBOURS), as indices in `cities`
    distances: Floats  # to those neighbours, minus the constant `Costs.offset`
    parents: Ints  # for each city, the index in the level before of itself or its nearest


def nested_levels(costs: Costs, rng: np.random.Generator) -> list[Level]:
    """Return the levels, the smallest first."""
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
