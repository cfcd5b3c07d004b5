"""Distances between cities, under SciPy's metrics or over the surface of the Earth."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._tsp.costs import Costs, EdgeCost

EARTH_RADIUS_KM = 6371.0088

# The metrics that are a p-norm, if need be after a change of coordinates.
NORMS = {
    **dict.fromkeys(["euclidean", "minkowski", "seuclidean", "mahalanobis", "haversine"], 2.0),
    "cityblock": 1.0,
    "chebyshev": np.inf,
}

Metric = str | Callable[..., Any]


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
    """Costs and neighbours that need no matrix. `space` holds the depot and the free cities."""

    symmetric = True

    def __init__(self, space: Space, leaving: Floats, entering: Floats, round_trip: bool) -> None:
        self.edges = space
        self.leaving, self.entering, self.round_trip = leaving, entering, round_trip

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


def metric_settings(X: Floats, metric: Metric) -> dict[str, Floats]:
    """Fix the statistics that `cdist` would otherwise estimate afresh from each pair of tables."""
    if metric == "seuclidean":
        variances = X.var(axis=0, ddof=min(len(X) - 1, 1))
        return {"V": np.where(variances > 0, variances, 1)}
    if metric == "mahalanobis":
        covariance = np.atleast_2d(np.cov(X.T, ddof=min(len(X) - 1, 1)))
        return {"VI": np.linalg.pinv(covariance)}
    return {}


def distances_between(X: Floats, Y: Floats, metric: Metric, settings: dict[str, Floats]) -> Floats:
    if metric == "haversine":
        return EARTH_RADIUS_KM * haversine_distances(_radians(X), _radians(Y))
    distances = cdist(X, Y, metric, **settings)
    if not (distances.min() >= -1e-12 and distances.max() < np.inf):
        bad = np.argwhere(~np.isfinite(distances) | (distances < -1e-12))
        raise ValueError(
            f"The metric {metric!r} gives a distance of {distances[tuple(bad[0])]} between "
            f"{X[bad[0, 0]]} and {Y[bad[0, 1]]}; distances must be finite and not negative."
        )
    return np.maximum(distances, 0, out=distances)


def space_of(X: Floats, metric: str, settings: dict[str, Floats]) -> Space:
    """The cities as points whose distances are those of a metric in `NORMS`."""
    corners = np.array([X.min(axis=0), X.max(axis=0)])
    distances_between(corners, corners, metric, settings)  # raises if distances overflow
    if metric == "haversine":
        latitude, longitude = _radians(X).T
        across = np.cos(latitude)
        unit = np.c_[across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)]
        return Space(EARTH_RADIUS_KM * unit, radius=EARTH_RADIUS_KM)
    if metric == "seuclidean":
        return Space((X - X[0]) / np.sqrt(settings["V"]))
    if metric == "mahalanobis":
        values, axes = np.linalg.eigh(settings["VI"])
        return Space((X - X[0]) @ axes * np.sqrt(np.maximum(values, 0)))
    return Space(X, NORMS[metric])


def _radians(X: Floats) -> Floats:
    if X.shape[1] != 2:
        raise ValueError(
            f"metric='haversine' needs two columns, latitude and longitude; got {X.shape[1]}."
        )
    for values, name, limit in zip(X.T, ("latitude", "longitude"), (90, 360), strict=True):
        beyond = np.abs(values) > limit
        if beyond.any():
            raise ValueError(
                f"X holds a {name} of {values[beyond][0]:g}, outside -{limit} to {limit}. "
                "metric='haversine' takes (latitude, longitude) in degrees, in that order."
            )
    return np.radians(X)
