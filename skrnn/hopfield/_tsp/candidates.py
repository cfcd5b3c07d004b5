"""Candidate edges for local search: those to nearest neighbours, and those that a network used.

Nearness alone misses the long edges between clusters, and a network's activations supply them.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Ints
from skrnn.hopfield._tsp.costs import Costs, EdgeCost

FIRST_EDGES = 16
SECOND_EDGES = 5
EDGES_OF_A_SMALL_PROBLEM = 40_000  # so up to 200 cities, a move may begin with any edge


class CandidateEdges:
    """`first_edges(city)` and `second_edges(city)` list (cost, other city), the cheapest first.

    `suggested` is (edge, 2), and `depots` are candidates of every city.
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
