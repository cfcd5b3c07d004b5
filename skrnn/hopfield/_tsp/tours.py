"""Closed tours on a matrix of costs: their length, a greedy one, and costs that forbid a leg."""

import numpy as np

from skrnn._core.arrays import Floats, Ints

HIGHEST_COST = 1e290


def tour_length(costs: Floats, tour: Ints) -> float:
    return float(costs[tour[:-1], tour[1:]].sum() + costs[tour[-1], tour[0]])


def nearest_neighbour_tour(costs: Floats, start: int = 0) -> Ints:
    """Always go on to the cheapest city not yet visited. The costs must be finite."""
    tour, visited = np.full(len(costs), start, np.intp), np.zeros(len(costs))
    for step in range(1, len(costs)):
        here = tour[step - 1]
        visited[here] = np.inf
        tour[step] = (costs[here] + visited).argmin()
    return tour


def lower_huge_costs(costs: Floats) -> Floats:
    """Return finite costs that rank all tours as these do, but with no needlessly large one.

    Write each cost as ``rest + huge * toll``, where `huge` marks the dearest legs. Once the toll
    exceeds n times the largest `rest`, a tour with fewer huge legs always wins, and the toll's size
    no longer matters. So one such toll stands for all, infinity included: they then give the same
    tour, and sums do not lose the ordinary legs to rounding.
    """
    n, highest = len(costs), costs.max()
    # One row is usually enough to show that there is no such gap between the costs.
    if highest == 0 or np.any((highest / n < costs[-1]) & (costs[-1] < highest / 2)):
        return _summable(costs, highest)
    huge = costs >= highest / 2
    toll = np.where(huge, costs, highest).min()
    rest = np.where(huge, 0, costs) if np.isinf(toll) else costs - toll * huge
    if toll / n <= rest.max():
        return _summable(costs, highest)
    rest = lower_huge_costs(rest)
    return rest + (n + 1) * (rest.max() or 1) * huge


def _summable(costs: Floats, highest: float) -> Floats:
    if highest > HIGHEST_COST:
        raise ValueError(
            f"There are several different costs near {highest:g}, and their sums could overflow. "
            "Scale them down, or use inf for every forbidden leg."
        )
    return costs
