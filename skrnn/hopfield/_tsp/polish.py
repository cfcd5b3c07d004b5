"""Shorten a closed tour by iterated local search.

Descent makes improving moves (see `moves`) until none is left. The tour is then given a kick (a
local perturbation), improved again, and kept if it is no longer than before. A kick either reorders
three adjacent segments, or copies a segment from the tour of another restart. Each restart gets
some regions right, and copying collects them in the best tour.

The search always ends, whatever rounding does to the gains: a move is kept only if the tour's
length has really fallen, so no tour can come round again.
"""

import itertools
import math
from collections.abc import Iterable, Sequence

import numpy as np

from skrnn._core.arrays import Ints
from skrnn.hopfield._restarts import has_passed
from skrnn.hopfield._tsp.costs import Costs, EdgeCost
from skrnn.hopfield._tsp.editable import DirectedTour, EditableTour, Reversal
from skrnn.hopfield._tsp.moves import CandidateEdges, find_move

KICK_SPAN = (30, 100)  # a kick spans a third of the tour, clipped to this range
LONGEST_COPY = 200
COPY_PROBABILITY = 0.15
NEGLIGIBLE = 1e-12  # a gain below this fraction of the tour's length is rounding
UNBREAKABLE = -1e300


class Polisher:
    """Local search between four or more cities, whose costs are finite.

    `suggested` holds further edges to try, as (edge, 2).
    """

    def __init__(self, costs: Costs, suggested: Ints, deadline: float = math.inf) -> None:
        self.costs, self.deadline = costs, deadline
        # An open route's depot costs one thing to leave and another to enter. So that the tour
        # need not keep a direction, it gets a second depot, which it enters.
        self.two_depots = costs.symmetric and not costs.round_trip
        self.cost = cost = _with_two_depots(costs) if self.two_depots else costs.cost_function()
        if not costs.symmetric:
            # Reading the tour backwards is the same search, with the costs transposed.
            backwards = Costs(costs.edges.T)
            self.candidates = {
                1: CandidateEdges(costs, cost, suggested, [0]),
                -1: CandidateEdges(backwards, backwards.cost_function(), suggested[:, ::-1], [0]),
            }
        else:
            depots = [0, len(costs)] if self.two_depots else [0]
            both_ways = CandidateEdges(
                costs, cost, np.vstack([suggested, suggested[:, ::-1]]), depots
            )
            self.candidates = {1: both_ways, -1: both_ways}

    def polish(self, tours: Iterable[Ints], kicks: int, rng: np.random.Generator) -> Ints:
        """Descend from each tour. Then perturb and improve the best, `kicks` times."""
        best, *others = sorted(map(self.descend, tours), key=self.costs.length)
        tour, min_gain = self._editable(best), NEGLIGIBLE * self.costs.length(best)
        guides = [] if tour.directed else [self._editable(other).order for other in others]
        for _ in range(kicks):
            if has_passed(self.deadline):
                break
            if guides and rng.random() < COPY_PROBABILITY:
                kick = _copy_segment(tour, guides[rng.integers(len(guides))], rng)
            else:
                kick = _double_bridge(tour, rng)
            self._improve(tour, itertools.chain(*kick), min_gain)
            tour.keep_if_no_longer()
        return self.descend(self._order(tour))

    def descend(self, order: Ints) -> Ints:
        """Return a tour that no move shortens, or the best so far once the deadline has passed."""
        tour = self._editable(order)
        while self._improve(tour, range(len(tour.order)), NEGLIGIBLE * self.costs.length(order)):
            tour.keep_if_no_longer()
            order = self._order(tour)
        return order

    def _improve(self, tour: EditableTour, cities: Iterable[int], min_gain: float) -> bool:
        """Make moves from these cities, and any whose edges change. Return whether any was made."""
        waiting, moved = dict.fromkeys(cities), False
        while waiting and not has_passed(self.deadline):
            a, _ = waiting.popitem()
            for step, candidates in self.candidates.items():
                if move := find_move(tour, candidates, a, step, min_gain):
                    if tour.apply(move) < 0:
                        waiting.update(dict.fromkeys(itertools.chain(*move)))
                        moved = True
                        break
                    tour.undo(move)
        return moved

    def _editable(self, order: Ints) -> EditableTour:
        if not self.costs.symmetric:
            return DirectedTour(order, self.cost, self.costs.edges)
        if self.two_depots:
            order = np.insert(order, order.argmin(), len(order))
        return EditableTour(order, self.cost)

    def _order(self, tour: EditableTour) -> Ints:
        order = np.roll(tour.order, -tour.position[0])
        if not self.two_depots:
            return order
        return order[:-1] if order[-1] == len(self.costs) else np.r_[0, order[:1:-1]]


def _with_two_depots(costs: Costs) -> EdgeCost:
    between = costs.cost_function()
    leaving, entering = costs.leaving.tolist(), costs.entering.tolist()
    second, entering[0] = len(costs), UNBREAKABLE

    def cost(a: int, b: int) -> float:
        if a > b:
            a, b = b, a
        return entering[a] if b == second else between(a, b) if a else leaving[b]

    return cost


def _double_bridge(tour: EditableTour, rng: np.random.Generator) -> Sequence[Reversal]:
    """Turn ``a [a1 .. b] [b1 .. c] [c1 .. d] d1`` into ``a [c1 .. d] [b1 .. c] [a1 .. b] d1``."""
    n = len(tour.order)
    span = min(max(n // 3, KICK_SPAN[0]), KICK_SPAN[1], n - 1)
    cuts = rng.integers(n) + np.r_[0, 1 + np.sort(rng.permutation(span)[:3])]
    (a, b, c, d), (a1, b1, c1, d1) = tour.order.take([cuts, cuts + 1], mode="wrap").tolist()
    kick = [(a, a1, d, d1), (a, d, c1, c), (d, c, b1, b), (c, b, a1, d1)]
    tour.apply(kick)
    return kick


def _copy_segment(tour: EditableTour, guide: Ints, rng: np.random.Generator) -> Sequence[Reversal]:
    """Visit a segment of cities in the guide's order, bringing each into place by a 2-opt move."""
    n, city, position, kick = len(guide), tour.city, tour.position, []
    positions = rng.integers(n) + np.arange(2 + rng.integers(min(LONGEST_COPY, n // 2)))
    segment = guide.take(positions, mode="wrap").tolist()
    before = city[position[segment[0]] - 1]
    for a, x in itertools.pairwise(segment):
        step = 1 if city[position[a] - 1] == before else -1
        a1, x1 = city[(position[a] + step) % n], city[(position[x] + step) % n]
        if x not in (a1, before):
            kick.append((a, a1, x, x1))
            tour.apply(kick[-1:])
        before = a
    return kick
