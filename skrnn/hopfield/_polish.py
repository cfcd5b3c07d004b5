"""Shorten a closed tour by 2-opt and Or-opt moves. No network is involved.

A pass prices every move at once, in n x n tables whose rows and columns are positions in the tour,
and then tries the best move of each row. Costs may be asymmetric, so a stretch that is turned round
is charged for being travelled backwards.
"""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Floats, Ints

LONGEST_SEGMENT = 3
# A gain below this share of the tour's length is rounding, and chasing it might never end.
NEGLIGIBLE = 1e-12


class Move(NamedTuple):
    """A change named by its cities, so that it can still be tried after other moves."""

    change: float
    before: int  # the city before the stretch that is turned round or carried off
    target: int  # 2-opt: the stretch's last city. Or-opt: the city that it is put after
    carried: int  # Or-opt: how many cities move. 2-opt: 0
    turned: bool

    def applied_to(self, tour: Ints) -> Ints:
        at = int(np.argmax(tour == self.before))
        tour = np.concatenate([tour[at:], tour[:at]])
        stop = int(np.argmax(tour == self.target)) + 1
        cut = 1 + self.carried if self.carried else stop
        if stop < cut or stop == 1:
            return tour
        stretch = tour[1:cut][::-1] if self.turned else tour[1:cut]
        return np.concatenate([tour[:1], tour[cut:stop], stretch, tour[stop:]])


def tour_length(costs: Floats, tour: Ints) -> float:
    return float(costs[tour[:-1], tour[1:]].sum() + costs[tour[-1], tour[0]])


def polish(costs: Floats, tour: Ints, deadline: float = math.inf) -> Ints:
    """Return a tour that no move shortens, or the best so far once the deadline has passed."""
    length, improved = tour_length(costs, tour), True
    while improved and time.monotonic() < deadline:
        improved = False
        for move in sorted(_promising_moves(costs, tour, NEGLIGIBLE * length)):
            # An earlier move may have spoilt this one, so its price is not trusted.
            changed = move.applied_to(tour)
            changed_length = tour_length(costs, changed)
            if changed_length < length:
                tour, length, improved = changed, changed_length, True
    return tour


def _promising_moves(costs: Floats, tour: Ints, least_gain: float) -> Iterator[Move]:
    for carried, turned, changes in _price_moves(costs, tour):
        targets = changes.argmin(axis=1)
        best = changes[np.arange(len(tour)), targets]
        for i in np.flatnonzero(best < -least_gain):
            yield Move(best[i], tour[i], tour[targets[i]], carried, turned)


def _price_moves(costs: Floats, tour: Ints) -> Iterator[tuple[int, bool, Floats]]:
    """Yield, for each kind of move, the change in length with `before` at i and `target` at j."""
    n = len(tour)
    wrapped = np.resize(tour, n + LONGEST_SEGMENT + 1)
    table = costs[wrapped][:, wrapped]

    def leg(from_i: int, to_j: int) -> Floats:
        """The cost from position i + from_i to position j + to_j."""
        return table[from_i : from_i + n, to_j : to_j + n]

    edge = table.diagonal(1)
    # turning[j] - turning[i] is the extra cost of travelling positions i to j backwards.
    turning = np.concatenate([[0], np.cumsum(table.diagonal(-1) - edge)])
    i = np.arange(n)

    def barred(changes: Floats, width: int) -> Floats:
        """Rule out the targets from position i to i + width."""
        changes[i[:, None], (i[:, None] + np.arange(width + 1)) % n] = np.inf
        return changes

    two_opt = leg(0, 0) + leg(1, 1) + (turning[:n] - edge[:n])
    two_opt -= (turning[1 : n + 1] + edge[:n])[:, None]
    two_opt[i[:, None] > i] += turning[n]  # the stretch passes the end of the array
    yield 0, True, barred(two_opt, 1)

    for size in range(1, min(LONGEST_SEGMENT, n - 2) + 1):
        lifted = table[i, i + size + 1] - edge[i] - edge[i + size]
        opened = lifted[:, None] - edge[:n]
        yield size, False, barred(opened + leg(0, 1).T + leg(size, 1), size)
        if size > 1:
            opened += (turning[i + size] - turning[i + 1])[:, None]
            yield size, True, barred(opened + leg(0, size).T + leg(1, 1), size)
