"""A tour that is changed in place by reversing segments of it, and can be restored."""

import math
from collections.abc import Iterable

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._tsp.costs import EdgeCost

# (a, b, c, d) turns ``a [b .. c] d``, read in either direction, into ``a [c .. b] d``.
Reversal = tuple[int, int, int, int]


class EditableTour:
    """A tour whose edges cost the same both ways, so that it has no direction to keep."""

    directed = False

    def __init__(self, order: Ints, edge_cost: EdgeCost) -> None:
        self.edge_cost = edge_cost
        self._indices = np.arange(len(order))
        self._state = np.array([order, np.argsort(order)], np.intp)
        self._kept = self._state.copy()
        self._changes: list[float] = []  # added up exactly, so a huge edge hides no small one
        self.order, self._positions = self._state
        # Memory views are much quicker to index one item at a time.
        self.city, self.position = self.order.data, self._positions.data

    def apply(self, move: Iterable[Reversal]) -> float:
        """Apply these reversals, and return the change in length."""
        cost, earlier = self.edge_cost, len(self._changes)
        for a, b, c, d in move:
            self._changes += cost(a, c), cost(b, d), -cost(a, b), -cost(c, d)
            first, last = self._segment_bounds(a, b, c)
            if first > last:  # it wraps round the array's end, and the rest of the tour does not
                first, last = last + 1, first - 1
            self._reverse(slice(first, last + 1))
        return math.fsum(self._changes[earlier:])

    def undo(self, move: list[Reversal]) -> None:
        self.apply((a, c, b, d) for a, b, c, d in reversed(move))

    def keep_if_no_longer(self) -> None:
        """Keep the moves made since the last call, unless together they lengthened the tour."""
        if math.fsum(self._changes) <= 0:
            self._kept[:] = self._state
        else:
            self._state[:] = self._kept
        self._changes.clear()

    def reversal_cost(self, first: int, last: int, step: int) -> float:
        """The extra cost of travelling a segment the other way."""
        return 0.0

    def _segment_bounds(self, a: int, b: int, c: int) -> tuple[int, int]:
        """Where in the array the segment from b to c begins and ends."""
        i, j = self.position[b], self.position[c]
        return (i, j) if self.city[i - 1] == a else (j, i)

    def _reverse(self, where: slice | Ints) -> None:
        cities = self.order[where][::-1].copy()
        self.order[where] = cities
        self._positions[cities] = self._indices[where]


class DirectedTour(EditableTour):
    """A tour on an asymmetric matrix. A reversal changes the cost of every edge in its segment."""

    directed = True

    def __init__(self, order: Ints, edge_cost: EdgeCost, matrix: Floats) -> None:
        super().__init__(order, edge_cost)
        self._matrix = matrix
        self._update_length()

    def apply(self, move: Iterable[Reversal]) -> float:
        n, before = len(self.order), self._length
        for a, b, c, _ in move:
            first, last = self._segment_bounds(a, b, c)
            self._reverse(slice(first, last + 1) if first <= last else np.r_[first:n, : last + 1])
        self._update_length()
        self._changes += self._length, -before
        return self._length - before

    def reversal_cost(self, first: int, last: int, step: int) -> float:
        i, j = (self.position[first], self.position[last])[::step]
        return self._backwards[j] - self._backwards[i] + (self._backwards[-1] if j < i else 0)

    def keep_if_no_longer(self) -> None:
        super().keep_if_no_longer()
        self._update_length()

    def _update_length(self) -> None:
        order, matrix = self.order, self._matrix
        following = np.concatenate([order[1:], order[:1]])
        forwards = matrix[order, following]
        self._length = float(forwards.sum())
        # No move can afford an edge costlier than the whole tour, and a huge one would swamp the
        # others in the running sum.
        extra = np.minimum(matrix[following, order], 2 * self._length) - forwards
        self._backwards = np.concatenate([[0], extra.cumsum()]).data
