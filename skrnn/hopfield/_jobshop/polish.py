"""Shorten feasible schedules by tabu search and path relinking. No network is involved.

Tabu search first runs from each given schedule, and the results form a population. Each later
search starts from a weighted mean of two members' start times. The mean keeps every precedence on
which the two agree, including those within jobs, so it always defines a feasible order.

No two members have the same makespan, which keeps the population diverse. It shrinks with the
budget, so the search starts broad and ends near the best schedule.
"""

import math
from collections.abc import Sequence
from random import Random

from skrnn._core.arrays import Floats
from skrnn.hopfield._jobshop.graph import Move, ScheduleGraph
from skrnn.hopfield._jobshop.shop import Shop
from skrnn.hopfield._restarts import Budget

POPULATION = 12
INITIAL_FRACTION = 0.3  # of the budget; initial schedules not tried by then are dropped
WEIGHTS = (0.3, 0.7)
TENURE = (5, 11)  # the range of the random number of steps for which undoing a move is tabu


def polish_schedules(
    shop: Shop, schedules: Sequence[Floats], seed: int, deadline: float = math.inf
) -> Floats:
    """Return the shortest schedule found, by the deadline or else in a fixed number of steps."""
    n, random = len(shop.jobs), Random(seed)
    max_steps = min(3 * n**2, 40_000, 40_000_000 // n) if deadline == math.inf else math.inf
    budget = Budget(max_steps, deadline)
    unused = sorted(schedules, key=shop.makespan)[:POPULATION]
    population = unused[:1]  # the shortest first
    while not shop.meets_bound(shop.makespan(population[0])) and budget.spent < 1:
        is_initial = unused and budget.spent < INITIAL_FRACTION
        priorities = unused.pop(0) if is_initial else _relink(population, random)
        starts = tabu_search(shop, priorities, max(n**2 // 50, 100), budget, random)
        by_makespan = {shop.makespan(member): member for member in [*population, starts]}
        size = max(math.ceil(POPULATION * (1 - budget.spent)), 2)
        population = [by_makespan[makespan] for makespan in sorted(by_makespan)[:size]]
    return population[0]


def _relink(population: list[Floats], random: Random) -> Floats:
    if len(population) == 1:
        return population[0]
    one, other = random.sample(population, 2)
    weight = random.uniform(*WEIGHTS)
    return weight * one + (1 - weight) * other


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
