"""Tabu search on a schedule's graph. No network is involved.

Each step makes the move with the lowest estimate, even if it lengthens the schedule. The pairs of
operations that it reverses may not be put back for a few steps, unless that promises the shortest
schedule yet (Dell'Amico and Trubian, 1993).
"""

import math
from random import Random

from skrnn._core.arrays import Floats
from skrnn.hopfield._deadlines import time_left
from skrnn.hopfield._jobshop.graph import EARLIER, LATER, Move, ScheduleGraph
from skrnn.hopfield._jobshop.shop import Shop

TENURE = (5, 11)  # the range of the random number of steps for which undoing a move is tabu


class SearchBudget:
    """What a search may spend: the time to a deadline, or a number of steps. One is infinite."""

    def __init__(self, deadline: float, max_steps: float) -> None:
        self.deadline, self.max_steps = deadline, max_steps
        self.seconds = time_left(deadline)
        self.steps = 0

    def fraction_left(self) -> float:
        if self.seconds == math.inf:
            return 1 - self.steps / self.max_steps
        return max(time_left(self.deadline), 0) / self.seconds if self.seconds > 0 else 0


def tabu_search(
    shop: Shop, priorities: Floats, max_idle_steps: int, budget: SearchBudget, random: Random
) -> Floats:
    """Return the start times of the best schedule found, starting from the given priorities."""
    graph = ScheduleGraph(shop, priorities)
    tabu = _TabuList(graph, random)
    best, starts, idle_steps = graph.makespan, graph.starts(), 0
    while idle_steps < max_idle_steps and not shop.meets_bound(best) and budget.fraction_left() > 0:
        budget.steps += 1
        idle_steps += 1
        if not tabu.make_best_move(graph.moves(random), best):
            break
        if graph.makespan < best:
            best, starts, idle_steps = graph.makespan, graph.starts(), 0
    return starts


class _TabuList:
    def __init__(self, graph: ScheduleGraph, random: Random) -> None:
        self.graph, self.random = graph, random
        self.step = 0
        # bans[direction][u] holds (w, until): up to that step, u may not pass w in that direction.
        self.bans: list[list[list[tuple[int, int]]]] = [
            [[] for _ in graph.order] for _ in (LATER, EARLIER)
        ]

    def make_best_move(self, moves: list[Move], best: float) -> bool:
        """Make the best move that is allowed, or else any. Return False if none can be made."""
        self.step += 1
        moves.sort()
        for estimate, u, v, direction in moves:
            allowed = estimate < best or not self._is_tabu(u, v, direction)
            if allowed and self._make(u, v, direction):
                return True
        self.random.shuffle(moves)
        return any(self._make(u, v, direction) for _, u, v, direction in moves)

    def _is_tabu(self, u: int, v: int, direction: int) -> bool:
        position, step = self.graph.position, self.step
        low, high = (position[u], position[v]) if direction == LATER else (position[v], position[u])
        bans = self.bans[direction]
        bans[u] = [ban for ban in bans[u] if ban[1] >= step]
        return any(low <= position[w] <= high for w, _ in bans[u])

    def _make(self, u: int, v: int, direction: int) -> bool:
        passed = self.graph.move(u, v, direction)
        until = self.step + self.random.randint(*TENURE)
        for w in passed:
            self.bans[direction][w].append((u, until))
            self.bans[1 - direction][u].append((w, until))
        return bool(passed)
