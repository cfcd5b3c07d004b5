"""Cities as points, so that any distance, and each city's neighbours, are found with no matrix."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from skrnn._core.arrays import Floats, Ints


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

    def subset(self, cities: Ints) -> Self:
        return replace(self, points=self.points[cities])

    def cost_function(self) -> Callable[[int, int], float]:
        """The distance between one pair, in plain Python, which for that is quicker than NumPy."""
        points, dist = [tuple(point) for point in self.points.tolist()], math.dist
        if self.radius is not None:
            diameter = 2 * self.radius
            return lambda a, b: diameter * math.asin(min(dist(points[a], points[b]) / diameter, 1))
        if self.p == 2:
            return lambda a, b: dist(points[a], points[b])
        combine = sum if self.p == 1 else max
        return lambda a, b: combine(map(abs, map(operator.sub, points[a], points[b])))

    def nearest(self, count: int) -> Ints:
        """The `count` nearest others to each point, nearest first."""
        # Coincident points would all list the same few, so they are moved very slightly apart.
        points = self.points - self.points[0]
        points += 1e-12 * (np.ptp(points) or 1) * np.random.default_rng(0).random(points.shape)
        return KDTree(points).query(points, range(2, count + 2), p=self.p)[1]
