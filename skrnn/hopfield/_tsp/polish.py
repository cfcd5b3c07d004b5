"""Shorten a closed tour by 2-opt and Or-opt moves. No network is involved.

Read from a city a, a tour is ``a [a1 .. b] [b1 .. c] c1 ..``. The moves make it

    2-opt              a [b .. a1] [b1 .. c] c1
    Or-opt             a [b1 .. c] [a1 .. b] c1
    Or-opt, turned     a [b1 .. c] [b .. a1] c1

with stretches of any length. A move is built a leg at a time, nearest cities first, and dropped as
soon as the new legs cost more than the old (Lin and Kernighan's gain criterion). Costs may be
asymmetric, so a stretch that is turned round is charged for being travelled backwards.

The search always ends, whatever rounding does to the gains: a move is kept only if the tour's
length, summed afresh, has fallen, so no tour can come round again.
"""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.linalg import issymmetric

from skrnn._core.arrays import Array, Floats, Ints
from skrnn.hopfield._deadlines import has_passed
from skrnn.hopfield._tsp.tours import tour_length

SECOND_LEGS = 8  # how many of its nearest cities an Or-opt move tries for b
LONGEST_KICK = 50
NEGLIGIBLE = 1e-12  # a gain below this share of the tour's length is rounding


class Polisher:
    """Local search on one matrix of finite costs, between four or more cities."""

    def __init__(self, costs: Floats, deadline: float = math.inf) -> None:
        self.costs = costs
        self.deadline = deadline
        self.symmetric = issymmetric(costs)
        # Reading the tour backwards is the same search, with the costs transposed.
        self.tables = {1: _tables(costs)}
        self.tables[-1] = self.tables[1] if self.symmetric else _tables(costs.T)

    def polish(self, tours: Iterable[Ints], kicks: int, rng: np.random.Generator) -> Ints:
        """Descend from each tour. Then kick the best out of its minimum, and descend again."""
        best = min(map(self.descend, tours), key=lambda tour: tour_length(self.costs, tour))
        shortest, n = tour_length(self.costs, best), len(best)
        sizes = rng.integers(1, min(LONGEST_KICK, (n - 1) // 2), (kicks, 2), endpoint=True)
        for a, (first, second) in zip(rng.integers(n, size=kicks), sizes, strict=True):
            if has_passed(self.deadline):
                break
            self._take(best)
            self._improve(self._move(a, 1, first, first + second, turned=False))
            if self.length <= shortest:
                best, shortest = self.tour, self.length
        return self.descend(best)

    def descend(self, tour: Ints) -> Ints:
        """Return a tour that no move shortens, or the best so far once the deadline has passed."""
        self._take(tour)
        while self._improve(range(len(tour))):
            pass
        return self.tour

    def _improve(self, cities: Iterable[int]) -> bool:
        """Look for moves from these cities, and from any whose legs a move changes."""
        waiting, first_length = dict.fromkeys(cities), self.length
        while waiting and not has_passed(self.deadline):
            a, _ = waiting.popitem()
            tour, length = self.tour, self.length
            for step in (1, -1):
                if move := self._find_move(a, step, NEGLIGIBLE * length):
                    changed = self._move(a, step, *move)
                    if self.length < length:
                        waiting.update(dict.fromkeys(changed))
                        break
                    self._take(tour)
        return self.length < first_length

    def _find_move(self, a: int, step: int, least: float) -> tuple[int, int, bool] | None:
        """The first move from a that gains more than `least`, as the arguments of `_move`."""
        (d, nearest), city, place, n = self.tables[step], self.city, self.place, len(self.tour)
        here = place[a]
        a1 = city[(here + step) % n]
        for x in nearest(a):
            gain = d[a][a1] - d[a][x]
            if gain <= 0:
                return None
            to_x = (place[x] - here) * step % n

            b1 = city[(place[x] + step) % n]  # 2-opt, with x as b
            if gain + d[x][b1] - d[a1][b1] - self._turning(a1, x, step) > least:
                return to_x, to_x, True

            b = city[(place[x] - step) % n]  # Or-opt, with x as b1
            for y in nearest(b)[:SECOND_LEGS]:
                more = gain + d[b][x] - d[b][y]
                if more <= 0:
                    break
                to_y = (place[y] - here) * step % n or n
                if to_y > to_x:  # y as c1
                    c = city[(place[y] - step) % n]
                    if more + d[c][y] - d[c][a1] > least:
                        return to_x - 1, to_y - 1, False
                if to_x <= to_y < n:  # y as c, so the new leg runs from y to b
                    c1 = city[(place[y] + step) % n]
                    turning = self._turning(a1, b, step) + d[y][b] - d[b][y]
                    if more + d[y][c1] - d[a1][c1] - turning > least:
                        return to_x - 1, to_y, True
        return None

    def _move(self, a: int, step: int, to_b: int, to_c: int, turned: bool) -> list[int]:
        """Make a move, b and c being so many steps from a. Return the cities with new legs."""
        here = self.place[a]
        tour = np.concatenate([self.tour[here + 1 :], self.tour[:here]])[::step]
        carried, passed, rest = tour[:to_b], tour[to_b:to_c], tour[to_c:]
        self._take(
            np.concatenate([[a], passed, carried[::-1] if turned else carried, rest])[::step]
        )
        ends = (
            end for part in (rest[:1], passed, carried) if len(part) for end in (part[0], part[-1])
        )
        return [*map(int, ends), int(a)]

    def _take(self, tour: Ints) -> None:
        self.tour, self.length = tour, tour_length(self.costs, tour)
        place = np.empty(len(tour), np.intp)
        place[tour] = np.arange(len(tour))
        self.city, self.place = _scalars(tour), _scalars(place)
        if not self.symmetric:
            following = np.concatenate([tour[1:], tour[:1]])
            # No move can afford a leg dearer than the whole tour, and a huge one would swamp the
            # others in the running sum.
            reversed_legs = np.minimum(self.costs[following, tour], 2 * self.length)
            extra = reversed_legs - self.costs[tour, following]
            self.backwards = _scalars(np.concatenate([[0], extra.cumsum()]))

    def _turning(self, first: int, last: int, step: int) -> float:
        """The extra cost of travelling a stretch the other way."""
        if self.symmetric:
            return 0.0
        i, j = (self.place[first], self.place[last])[::step]
        return self.backwards[j] - self.backwards[i] + (self.backwards[-1] if j < i else 0)


def _tables(costs: Floats) -> tuple[list[Any], Callable[[int], Any]]:
    """Each city's costs, and a function that lists the other cities, cheapest first."""

    @functools.cache  # sorting every row at the outset could take longer than the time allowed
    def nearest(city: int) -> Any:
        order = costs[city].argsort(kind="stable")
        return _scalars(order[order != city])

    return [_scalars(row) for row in costs], nearest


def _scalars(array: Array) -> Any:
    """A view that is as quick to index as a list, without the list's memory."""
    return array.data
