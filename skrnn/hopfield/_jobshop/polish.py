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
from skrnn.hopfield._deadlines import Budget
from skrnn.hopfield._jobshop.graph import Move, ScheduleGraph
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
    budget = Budget(max_steps, deadline)
    unused = sorted(schedules, key=shop.makespan)[:POPULATION]
    population = [_solution(shop, unused[0])]
    while not shop.meets_bound(population[0].makespan) and budget.spent < 1:
        is_initial = unused and budget.spent < INITIAL_FRACTION
        priorities = unused.pop(0) if is_initial else _relink(population, random)
        starts = tabu_search(shop, priorities, max(n**2 // 50, 100), budget, random)
        population = _survivors([_solution(shop, starts), *population], 1 - budget.spent)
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


def tabu_search(
    shop: Shop, priorities: Floats, max_idle_steps: int, budget: Budget, random: Random
) -> Floats:
    """Return the start times of the best schedule found, starting from the given priorities.

    Each step makes the move with the lowest estimate, even if it lengthens the schedule. The pairs
    of operations that it reverses may not be put back for a few steps, unless that promises the
    shortest schedule yet (Dell'Amico and Trubian, 1993).
    """
    graph = ScheduleGraph(shop, priorities)
    best, starts, last_improved = graph.makespan, graph.starts(), budget.steps
    tabu_until: dict[tuple[int, int], int] = {}  # the last step at which a pair may not be swapped

    def is_allowed(move: Move) -> bool:
        estimate, u, v, direction = move
        bans = (tabu_until.get((u, w), 0) for w in graph.passed(u, v, direction))
        return estimate < best or max(bans) < budget.steps

    def make(move: Move) -> bool:
        _, u, v, direction = move
        passed, until = graph.move(u, v, direction), budget.steps + random.randint(*TENURE)
        for w in passed:
            tabu_until[u, w] = tabu_until[w, u] = until
        return bool(passed)

    for _ in budget:
        moves = sorted(graph.moves(random))
        moved = any(make(move) for move in moves if is_allowed(move))
        moved = moved or any(map(make, random.sample(moves, len(moves))))  # a tabu move will do
        if graph.makespan < best:
            best, starts, last_improved = graph.makespan, graph.starts(), budget.steps
        if not moved or shop.meets_bound(best) or budget.steps - last_improved >= max_idle_steps:
            break
    return starts
