"""Find a move that shortens a tour. No network is involved.

Read from a city a, a tour is ``a [a1 .. b] [x .. z] y ..``. The moves make it

    2-opt              a [x b .. a1] ..
    Or-opt             a [x .. z] [a1 .. b] y
    Or-opt, reversed   a [x .. y] [b .. a1] ..

with segments of any length; or they follow a 2-opt move with a second one. A move is built an edge
at a time, from each city's candidates, and dropped as soon as the new edges cost more than the old
(Lin and Kernighan's gain criterion). Costs may be asymmetric, so a segment that is reversed is
charged for being travelled backwards.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Ints
from skrnn.hopfield._tsp.costs import Costs, EdgeCost
from skrnn.hopfield._tsp.editable import EditableTour, Reversal

FIRST_EDGES = 16
SECOND_EDGES = 5
EDGES_OF_A_SMALL_PROBLEM = 40_000  # so up to 200 cities, a move may begin with any edge


class CandidateEdges:
    """`first_edges(city)` and `second_edges(city)` list (cost, other city), the cheapest first.

    They lead to its nearest neighbours, to the `depots`, and along the `suggested` (edge, 2) that a
    network used. Nearness alone would miss the long edges between clusters.
    """

    def __init__(
        self, costs: Costs, cost: EdgeCost, suggested: Ints, depots: Sequence[int]
    ) -> None:
        self.cost = cost
        free = np.arange(1, len(costs))
        count = min(max(FIRST_EDGES, EDGES_OF_A_SMALL_PROBLEM // len(free)), len(free) - 1)
        ends = (
            1 + side[1:].argsort(kind="stable")[:count] for side in (costs.leaving, costs.entering)
        )
        self._nearest = np.vstack([next(ends), 1 + costs.nearest(free, count), next(ends)])
        shape = (len(self._nearest),) * 2
        self._suggested = csr_array((np.ones(len(suggested), bool), tuple(suggested.T)), shape)
        self._depots = depots
        # Listing every city's at the outset could take longer than the time allowed.
        self.first_edges = cache(lambda city: self._sorted_edges(city, count))
        self.second_edges = cache(lambda city: self._sorted_edges(city, SECOND_EDGES))

    def _sorted_edges(self, city: int, count: int) -> list[tuple[float, int]]:
        first, last = self._suggested.indptr[city : city + 2]
        others = {
            *self._nearest[city, :count].tolist(),
            *self._suggested.indices[first:last].tolist(),
        }
        if city in self._depots:
            others.difference_update(self._depots)
        else:
            others.update(self._depots)
        return sorted((self.cost(city, other), other) for other in others)


def find_move(
    tour: EditableTour, candidates: CandidateEdges, a: int, step: int, min_gain: float
) -> list[Reversal] | None:
    """The first move from a that gains over `min_gain`. `step` is 1, or -1 to read backwards."""
    city, position, n, directed = tour.city, tour.position, len(tour.order), tour.directed
    cost, second_edges, here = candidates.cost, candidates.second_edges, position[a]
    a1 = city[(here + step) % n]
    old = cost(a, a1)
    for new, x in candidates.first_edges(a):
        gain = old - new
        if gain <= 0:
            return None
        to_x = (position[x] - here) * step % n

        x1 = city[(position[x] + step) % n]
        opened = gain + cost(x, x1)
        if opened - cost(a1, x1) - (directed and tour.reversal_cost(a1, x, step)) > min_gain:
            return [(a, a1, x, x1)]
        if not directed and x1 != a:
            for added, y in second_edges(x1):  # a second 2-opt, which takes out the edge a1 - x1
                if added >= opened:
                    break
                to_y = (position[y] - here) * step % n or n
                if 1 < to_y < to_x or to_y > to_x + 2:
                    z = city[(position[y] + (step if to_y < to_x else -step)) % n]
                    if opened - added + cost(y, z) - cost(z, a1) > min_gain:
                        return [(a, a1, x, x1), (a1, x1, z, y)]

        b = city[(position[x] - step) % n]
        opened = gain + cost(b, x)
        for added, y in second_edges(b):
            if added >= opened:
                break
            to_y = (position[y] - here) * step % n or n
            if to_y > to_x:
                z = city[(position[y] - step) % n]
                if opened - added + cost(z, y) - cost(z, a1) > min_gain:
                    return [(a, a1, z, y), (a, z, x, b), (z, b, a1, y)]
            if to_x <= to_y < n:
                y1 = city[(position[y] + step) % n]
                reversal_cost = directed and tour.reversal_cost(a1, b, step) + cost(y, b) - added
                if opened - added + cost(y, y1) - cost(a1, y1) - reversal_cost > min_gain:
                    return [(a, a1, y, y1), (a, y, x, b)]
    return None
