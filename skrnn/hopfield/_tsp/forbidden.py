"""Give forbidden edges a finite cost, and find a tour without them where local search could not.

When few edges are allowed, the valid tours are many moves apart. So `joined_cycles` solves Dantzig,
Fulkerson and Johnson's integer program: choose two allowed edges at each city. If they form several
cycles, each cycle of k cities is limited to k - 1 edges, and the program is solved again.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, depth_first_order

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._restarts import time_left
from skrnn.hopfield._tsp.costs import Costs

HIGHEST_COST = 1e290
MAX_EDGES = 200_000
GAP = 0.05  # a solution may be this much longer than the best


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


def joined_cycles(costs: Costs, deadline: float) -> Iterator[Ints]:
    """Yield each solution's cycles, end to end, until no solution or no time is left."""
    n = len(costs)
    allowed = (costs.edges < costs.forbidden) & ~np.eye(n, dtype=bool)
    # Every city must be reached, and not only through the depot. The program is slow to show that.
    parts = connected_components(allowed, connection="strong")[0]
    if allowed.sum() > MAX_EDGES or max(parts, connected_components(allowed[1:, 1:])[0]) > 1:
        return
    # A city is left once and entered once, which are rows i and n + i. If its edges have no
    # direction, it has a single row, and each edge is listed once. The depot's always have one.
    undirected = costs.symmetric & (np.arange(n) > 0)
    starts, ends = np.nonzero(allowed & ~np.tril(np.outer(undirected, undirected)))
    degrees = np.r_[1 + undirected, 1 - undirected]
    at_cities = _sums(starts, 2 * n) + _sums(ends + n * ~undirected[ends], 2 * n)
    pairs = np.unique(np.minimum(starts, ends) * n + np.maximum(starts, ends), return_inverse=True)
    rules = [
        LinearConstraint(at_cities, degrees, degrees),
        LinearConstraint(_sums(pairs[1], len(pairs[0])), ub=1),  # no cycle of two cities
    ]
    lengths = costs.edges[starts, ends] / costs.forbidden * n  # the tolerances are absolute
    while (seconds := time_left(deadline)) > 0:
        options = {"mip_rel_gap": GAP, "time_limit": seconds}
        result = milp(lengths, integrality=1, bounds=(0, 1), constraints=rules, options=options)
        if not result.success:
            return
        chosen = (result.x > 0.5) & (ends > 0)  # so the depot's cycle becomes a path
        graph = csr_array((result.x[chosen], (starts[chosen], ends[chosen])), shape=(n, n))
        _, cycle_of = connected_components(graph, directed=False)
        _, firsts, sizes = np.unique(cycle_of, return_index=True, return_counts=True)
        yield np.concatenate([depth_first_order(graph, i, not costs.symmetric)[0] for i in firsts])
        inside = cycle_of[starts] == cycle_of[ends]
        rules.append(LinearConstraint(_sums(cycle_of[starts], len(sizes)) * inside, ub=sizes - 1))


def _sums(rows: Ints, n_rows: int) -> csr_array:
    """The matrix that adds edge e to ``rows[e]``."""
    return csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), shape=(n_rows, len(rows)))
