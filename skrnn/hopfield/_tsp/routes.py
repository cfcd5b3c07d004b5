"""Turn every kind of route into a closed tour through city 0, the only kind that networks solve.

City 0 is a depot. Leaving it costs what leaving the route's start costs, and entering it what
entering the route's end costs; an end that is free costs nothing. So no artificial large cost is
needed to hold the ends in place.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import block_diag, csr_array

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._tsp.costs import Costs
from skrnn.hopfield._tsp.distances import Space, SpaceCosts
from skrnn.hopfield._tsp.forbidden import lower_huge_costs


@dataclass(frozen=True)
class Route:
    head: list[int]  # the first city, if it is fixed
    free: Ints
    tail: list[int]  # the last city of an open route, if it is fixed
    closed: bool

    @classmethod
    def through(cls, n: int, start: int | None, end: int | None, closed: bool) -> Self:
        for name, city in (("start", start), ("end", end)):
            if city is not None and city >= n:
                raise ValueError(f"{name}={city} is out of range: the last row of X is {n - 1}.")
        if closed:
            start = start or 0
            if end not in (None, start):
                raise ValueError(f"A closed tour ends at its start. For {end=}, pass closed=False.")
            end = None
        elif start is not None and start == end:
            raise ValueError(f"start and end are both {end}. For a round trip, pass closed=True.")
        head, tail = ([] if city is None else [city] for city in (start, end))
        return cls(head, np.delete(np.arange(n), head + tail), tail, closed)

    def costs(self, distances: Floats | Space) -> Costs:
        """The costs between the depot and the free cities."""
        last = self.head if self.closed else self.tail
        leaving, entering = np.zeros((2, 1 + len(self.free)))
        if self.head:
            leaving[1:] = distances[np.array(self.head), self.free]
        if last:
            entering[1:] = distances[self.free, np.array(last)]
        cities = np.r_[self.head or 0, self.free]
        if isinstance(distances, Space):
            space = replace(distances, points=distances.points[cities])
            return SpaceCosts(space, leaving, entering, self.closed)
        matrix = distances[np.ix_(cities, cities)]
        matrix[0], matrix[:, 0] = leaving, entering
        lowered = lower_huge_costs(matrix)
        return Costs(lowered, forbidden=np.inf if lowered is matrix else lowered.max() / 2)

    def cities(self, tour: Ints) -> Ints:
        """The visiting order that a tour through the depot stands for."""
        from_depot = np.roll(tour, -tour.argmin())
        return np.array([*self.head, *self.free[from_depot[1:] - 1], *self.tail], dtype=np.intp)

    def activations(self, outputs: csr_array, tour: Ints) -> csr_array:
        """The (city, position) outputs that gave `tour`, for the real cities and positions."""
        after_depot = np.roll(np.arange(len(tour)), -tour.argmin())[1:]
        blocks = [np.eye(len(self.head)), outputs[1:][:, after_depot], np.eye(len(self.tail))]
        in_route_order = csr_array(block_diag(blocks))
        return in_route_order[np.argsort([*self.head, *self.free, *self.tail])]

    def edges(self, cities: Ints) -> tuple[Ints, Ints]:
        """Where each edge starts, and where it ends."""
        return (cities, np.roll(cities, -1)) if self.closed else (cities[:-1], cities[1:])
