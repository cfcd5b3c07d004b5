"""Cities as points, so that any distance, and each city's neighbours, are found with no matrix."""

import math
import operator
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.spatial import KDTree

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._tsp.costs import Costs, EdgeCost


@dataclass(frozen=True)
class Space:
    """Points, a row each, and the distances between them in the p-norm, for p = 1, 2 or infinity.

    With a `radius` they lie on a sphere, and a distance is the arc over the straight line.
    """

    points: Floats
    p: float = 2
    radius: float | None = None

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, edges: tuple[Ints, Ints]) -> Floats:
        """``space[starts, ends]`` is what a matrix of the distances would give."""
        starts, ends = edges
        steps = (axis[starts] - axis[ends] for axis in self.points.T)
        if self.p != 2:
            return reduce(np.add if self.p == 1 else np.maximum, map(np.abs, steps))
        straight = np.sqrt(reduce(np.add, map(np.square, steps)))
        if self.radius is None:
            return straight
        return 2 * self.radius * np.arcsin(np.minimum(straight / (2 * self.radius), 1))


class SpaceCosts(Costs):
    """`space` holds the depot and the free cities."""

    symmetric = True

    def __init__(self, space: Space, leaving: Floats, entering: Floats, round_trip: bool) -> None:
        self.edges = space
        self.leaving, self.entering, self.round_trip = leaving, entering, round_trip

    def all_zero(self) -> bool:
        return not np.ptp(self.edges.points, axis=0).any()

    def cost_function(self) -> EdgeCost:
        points, dist = [tuple(point) for point in self.edges.points.tolist()], math.dist
        if self.edges.radius is not None:
            diameter = 2 * self.edges.radius
            return lambda a, b: diameter * math.asin(min(dist(points[a], points[b]) / diameter, 1))
        if self.edges.p == 2:
            return lambda a, b: dist(points[a], points[b])
        combine = sum if self.edges.p == 1 else max
        return lambda a, b: combine(map(abs, map(operator.sub, points[a], points[b])))

    def nearest(self, cities: Ints, count: int) -> Ints:
        # Coincident points would all list the same few, so they are moved very slightly apart.
        points = self.edges.points[cities] - self.edges.points[cities[0]]
        points += 1e-12 * (np.ptp(points) or 1) * np.random.default_rng(0).random(points.shape)
        return KDTree(points).query(points, range(2, count + 2), p=self.edges.p)[1]
