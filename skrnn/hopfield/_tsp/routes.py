"""Turn every kind of route into a closed tour through city 0, the only kind that networks solve.

City 0 is a depot. Leaving it costs what leaving the route's start costs, and entering it what
entering the route's end costs; an end that is free costs nothing. So no artificial large cost is
needed to hold the ends in place.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skrnn._core.arrays import Floats, Ints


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
                raise ValueError(f"{name}={city} is not a row of X, whose last is {n - 1}.")
        if closed:
            start = start or 0
            if end not in (None, start):
                raise ValueError(
                    f"A closed tour ends where it starts. To end at {end}, pass closed=False."
                )
            end = None
        elif start is not None and start == end:
            raise ValueError(f"start and end are both {end}. For a round trip, pass closed=True.")
        head, tail = ([] if city is None else [city] for city in (start, end))
        return cls(head, np.delete(np.arange(n), head + tail), tail, closed)

    def costs(self, distances: Floats) -> Floats:
        """The costs between the depot and the free cities."""
        cities = np.r_[0, self.free]
        costs = distances[np.ix_(cities, cities)]
        costs[0] = costs[:, 0] = 0
        for start in self.head:
            costs[0, 1:] = distances[start, self.free]
        for end in self.head if self.closed else self.tail:
            costs[1:, 0] = distances[self.free, end]
        return costs

    def cities(self, tour: Ints) -> Ints:
        """The visiting order that a tour through the depot stands for."""
        from_depot = np.roll(tour, -tour.argmin())
        return np.array([*self.head, *self.free[from_depot[1:] - 1], *self.tail], dtype=np.intp)

    def activations(self, outputs: Floats, tour: Ints) -> Floats:
        """The (city, position) outputs that gave `tour`, for the real cities and positions."""
        n = len(self.head) + len(self.free) + len(self.tail)
        activations = np.zeros((n, n))
        between = slice(len(self.head), n - len(self.tail))
        after_depot = np.roll(np.arange(len(tour)), -tour.argmin())[1:]
        for city, row in zip(self.free, outputs[1:], strict=True):
            activations[city, between] = row[after_depot]
        activations[self.head, 0] = activations[self.tail, -1] = 1
        return activations

    def legs(self, cities: Ints) -> tuple[Ints, Ints]:
        """Where each leg starts, and where it ends."""
        return (cities, np.roll(cities, -1)) if self.closed else (cities[:-1], cities[1:])
