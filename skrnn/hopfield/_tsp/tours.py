"""The nearest-neighbour tour, and costs that forbid an edge."""

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._tsp.costs import Costs

HIGHEST_COST = 1e290
LISTED_NEIGHBOURS = 10


def nearest_neighbour_tour(costs: Costs) -> Ints:
    """From the depot, always go on to the cheapest city not yet visited, or the first of a tie."""
    n, free = len(costs), np.arange(1, len(costs))
    if n <= 2:
        return np.arange(n)
    # The next city is usually in a short list, which saves measuring the way to all the others.
    near = np.sort(free[costs.nearest(free, min(LISTED_NEIGHBOURS, n - 2))])
    d = costs.edges[free[:, None], near]
    near[d == d.max(axis=1, keepdims=True)] = 0  # unlisted cities may tie with the furthest
    lists = np.take_along_axis(near, d.argsort(kind="stable"), axis=1).tolist()

    tour, unvisited = [0, 1 + int(costs.leaving[1:].argmin())], np.arange(n) > 0
    while len(tour) < n:
        here = tour[-1]
        unvisited[here] = False
        city = next((city for city in lists[here - 1] if unvisited[city]), None)
        if city is None:
            left = np.flatnonzero(unvisited)
            city = int(left[costs.edges[np.array([here]), left].argmin()])
        tour.append(city)
    return np.array(tour)


def lower_huge_costs(costs: Floats) -> Floats:
    """Return finite costs that rank all tours as these do, but with no needlessly large one.

    Write each cost as ``rest + huge * M``, where `huge` marks the costliest edges. Once M exceeds n
    times the largest `rest`, a tour with fewer huge edges always wins, whatever M's size. So one
    such M stands for all, infinity included: they then give the same tour, and sums do not lose the
    ordinary edges to rounding.
    """
    n, highest = len(costs), costs.max()
    # One row is usually enough to show that there is no such gap between the costs.
    if highest > 0 and not np.any((highest / n < costs[-1]) & (costs[-1] < highest / 2)):
        huge = costs >= highest / 2
        big_m = np.where(huge, costs, highest).min()
        rest = np.where(huge, 0, costs) if np.isinf(big_m) else costs - big_m * huge
        if big_m / n > rest.max():
            rest = lower_huge_costs(rest)
            return rest + (n + 1) * (rest.max() or 1) * huge
    if highest > HIGHEST_COST:
        raise ValueError(
            f"There are several different costs near {highest:g}, and their sums could overflow. "
            "Scale them down, or use inf for every forbidden edge."
        )
    return costs
