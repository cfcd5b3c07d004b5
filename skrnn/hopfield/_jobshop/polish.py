"""Shorten feasible schedules by tabu search and path relinking. No network is involved.

Tabu search first runs from each given schedule, and the results form a population. Each later
search starts from a weighted mean of two members' start times. The mean keeps every precedence on
which the two agree, including those within jobs, so it always defines a feasible order.

Members must be a minimum distance apart, to keep the population diverse. That distance and the
population size shrink with the budget, so the search starts broad and ends near the best schedule.
"""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._deadlines import time_left
from skrnn.hopfield._jobshop.graph import EARLIER, LATER, Move, ScheduleGraph
from skrnn.hopfield._jobshop.shop import Shop

POPULATION = 12
INITIAL_FRACTION = 0.3  # of the budget; initial schedules not tried by then are dropped
WEIGHTS = (0.3, 0.7)
MIN_DISTANCE = 0.3  # between members, at first: the mean shift in an operation's machine order
TENURE = (5, 11)  # the range of the random number of steps for which undoing a move is tabu


class _Solution(NamedTuple):
    makespan: float
    starts: Floats
    positions: Ints


def polish_schedules(
    shop: Shop, schedules: Sequence[Floats], seed: int, deadline: float = math.inf
) -> Floats:
    """Return the shortest schedule found, by the deadline or else in a fixed number of steps."""
    n, random = len(shop.jobs), Random(seed)
    max_steps = min(3 * n**2, 40_000, 40_000_000 // n) if deadline == math.inf else math.inf
    budget = SearchBudget(deadline, max_steps)
    unused = sorted(schedules, key=shop.makespan)[:POPULATION]
    population = [_solution(shop, unused[0])]
    while not shop.meets_bound(population[0].makespan) and budget.fraction_left() > 0:
        if unused and budget.fraction_left() > 1 - INITIAL_FRACTION:
            priorities = unused.pop(0)
        else:
            priorities = _relink(population, random)
        starts = tabu_search(shop, priorities, max(n**2 // 50, 100), budget, random)
        population = _survivors([_solution(shop, starts), *population], budget.fraction_left())
    return population[0].starts


def _solution(shop: Shop, starts: Floats) -> _Solution:
    return _Solution(shop.makespan(starts), starts, np.lexsort((starts, shop.machines)).argsort())


def _relink(population: list[_Solution], random: Random) -> Floats:
    if len(population) == 1:
        return population[0].starts
    one, other = random.sample(population, 2)
    weight = random.uniform(*WEIGHTS)
    return weight * one.starts + (1 - weight) * other.starts


def _survivors(members: list[_Solution], fraction_left: float) -> list[_Solution]:
    """The best members by makespan, without any that is too similar to a better one."""
    kept: list[_Solution] = []
    for member in sorted(members, key=lambda member: member.makespan):
        distances = (np.abs(member.positions - other.positions).mean() for other in kept)
        if all(distance > MIN_DISTANCE * fraction_left for distance in distances):
            kept.append(member)
    return kept[: max(math.ceil(POPULATION * fraction_left), 2)]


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
    """Return the start times of the best schedule found, starting from the given priorities.

    Each step makes the move with the lowest estimate, even if it lengthens the schedule. The pairs
    of operations that it reverses may not be put back for a few steps, unless that promises the
    shortest schedule yet (Dell'Amico and Trubian, 1993).
    """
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
