"""The costs of edges that the networks and the local search work on.

City 0 is the depot (see `routes`), and the others are the free cities.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import issymmetric
from sklearn.utils import gen_batches

from skrnn._core.arrays import Floats, Ints
from skrnn._core.caching import cached_property

EdgeCost = Callable[[int, int], float]
LISTED_NEIGHBOURS = 10


class Costs:
    """Costs that are given as a matrix. An edge that costs `forbidden` or more is to be avoided."""

    edges: Any  # ``edges[starts, ends]`` are the costs between free cities
    forbidden = np.inf

    def __init__(self, matrix: Floats, forbidden: float = np.inf) -> None:
        self.edges, self.forbidden = matrix, forbidden
        self.leaving, self.entering = matrix[0], matrix[:, 0]  # the depot, to or from each city
        self.round_trip = np.array_equal(self.leaving, self.entering)  # the depot is a plain city
        self.symmetric = issymmetric(matrix[1:, 1:])

    def __len__(self) -> int:
        return len(self.leaving)

    def length(self, tour: Ints) -> float:
        free = np.roll(tour, -tour.argmin())[1:]
        between = self.edges[free[:-1], free[1:]].sum()
        return float(self.leaving[free[:1]].sum() + between + self.entering[free[-1:]].sum())

    def forbids(self, tour: Ints) -> bool:
        return bool(self.edges[tour, np.roll(tour, -1)].max() >= self.forbidden)

    @cached_property
    def offset(self) -> float:
        """Estimate a constant added to every edge, which changes no tour's rank. Needs 18 cities.

        Such a constant makes near and far cities cost about the same, whereas in a plane a city's
        16th nearest neighbour is twice as far as its 4th.
        """
        free = np.arange(1, len(self))
        d = self.edges[free[:, None], free[self.nearest(free, 16)]]
        fourth, sixteenth = np.median(d[:, [3, 15]], axis=0)
        return float(np.clip(2 * fourth - sixteenth, 0, d.min()))

    @cached_property
    def is_like_a_map(self) -> bool:
        """Whether nearest neighbours have similar edge costs, so that one can represent both.

        That fails if costs are random, many edges are forbidden, or each city has a large charge.
        """
        nearest, d = self.nearest(np.arange(1, len(self)), 1)[:, 0], self.edges[1:, 1:].copy()
        np.fill_diagonal(d, d[np.arange(len(d)), nearest])
        from_nearest = sum(np.abs(side - side[nearest]).mean() for side in (d, d.T))
        from_average = sum(np.abs(side - side.mean(axis=0)).mean() for side in (d, d.T))
        return bool(from_nearest <= from_average / 2)

    def cost_function(self) -> EdgeCost:
        """The cost of one edge, as a function that is quick enough for a search in Python."""
        rows = [row.data for row in self.edges]  # as quick to index as lists, without their memory
        return lambda a, b: rows[a][b]

    def nearest(self, cities: Ints, count: int) -> Ints:
        """For each of these free cities, the `count` cheapest to go to, as indices in `cities`."""
        index, lists = np.arange(len(cities)), []
        for rows in gen_batches(len(cities), 200):
            block = self.edges[cities[rows]][:, cities]
            # Coincident cities would otherwise all list the same few.
            block += 1e-300 * np.abs(index[rows, None] - index)
            block[index[: len(block)], index[rows]] = np.inf
            near = block.argpartition(count - 1, axis=1)[:, :count]
            order = np.take_along_axis(block, near, axis=1).argsort(axis=1, kind="stable")
            lists.append(np.take_along_axis(near, order, axis=1))
        return np.concatenate(lists)

    def nearest_neighbour_tour(self) -> Ints:
        """From the depot, always go on to the cheapest unvisited city, or the first of a tie."""
        n, free = len(self), np.arange(1, len(self))
        if n <= 2:
            return np.arange(n)
        # The next city is usually in a short list, which saves measuring the way to the others.
        near = np.sort(free[self.nearest(free, min(LISTED_NEIGHBOURS, n - 2))])
        d = self.edges[free[:, None], near]
        near[d == d.max(axis=1, keepdims=True)] = 0  # unlisted cities may tie with the furthest
        lists = np.take_along_axis(near, d.argsort(kind="stable"), axis=1).tolist()

        tour, unvisited = [0, 1 + int(self.leaving[1:].argmin())], np.arange(n) > 0
        while len(tour) < n:
            here = tour[-1]
            unvisited[here] = False
            city = next((city for city in lists[here - 1] if unvisited[city]), None)
            if city is None:
                left = np.flatnonzero(unvisited)
                city = int(left[self.edges[np.array([here]), left].argmin()])
            tour.append(city)
        return np.array(tour)
