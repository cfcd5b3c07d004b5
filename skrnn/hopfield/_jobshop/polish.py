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
from skrnn.hopfield._jobshop.shop import Shop
from skrnn.hopfield._jobshop.tabu import SearchBudget, tabu_search

POPULATION = 12
INITIAL_FRACTION = 0.3  # of the budget; initial schedules not tried by then are dropped
WEIGHTS = (0.3, 0.7)
MIN_DISTANCE = 0.3  # between members, at first: the mean shift in an operation's machine order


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
