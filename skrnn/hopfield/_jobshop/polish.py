"""Shorten a feasible schedule by tabu search. No network is involved.

A schedule is an order of operations on each machine, and its makespan is the longest path through
those orders and the jobs' own. Only a swap at either end of a run of that path on one machine can
shorten it at once (Nowicki and Smutnicki, 1996), so those are the moves.

The search always ends: only a makespan, measured afresh, that is below all earlier ones buys it
more swaps.
"""

import itertools
import math
from collections import deque

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._deadlines import has_passed
from skrnn.hopfield._jobshop.shop import Shop

SWAPS_WITHOUT_GAIN = 500
TABU_LENGTH = 8

Swap = tuple[int, int]


def polish_schedule(shop: Shop, starts: Floats, deadline: float = math.inf) -> Floats:
    """Return the start times of the shortest schedule met, which may be the one given."""
    graph = _Graph(shop, starts)
    best, idle = shop.makespan(starts), 0
    tabu: deque[Swap] = deque(maxlen=TABU_LENGTH)
    while idle < SWAPS_WITHOUT_GAIN and best > shop.lower_bound and not has_passed(deadline):
        if not graph.measure():
            break
        if graph.makespan < best:
            best, starts, idle = graph.makespan, np.array(graph.head[:-1]), 0
        swaps = sorted((graph.estimate(*swap), swap) for swap in graph.critical_swaps())
        if not swaps:
            break
        allowed = [swap for estimate, swap in swaps if swap not in tabu or estimate < best]
        first, second = allowed[0] if allowed else min((swap for _, swap in swaps), key=tabu.index)
        graph.swap(first, second)
        tabu.append((second, first))
        idle += 1
    return starts


class _Graph:
    """Each operation's neighbours in its job and on its machine.

    -1 means none. Every list has a spare last entry for it, an operation that takes no time.
    """

    def __init__(self, shop: Shop, starts: Floats) -> None:
        self.n = n = len(starts)
        self.duration = [*shop.durations.tolist(), 0.0]
        self.job_before, self.job_after = _links(np.arange(n), shop.jobs)
        by_machine = np.lexsort((starts + shop.durations, starts, shop.machines))
        self.before, self.after = _links(by_machine, shop.machines)

    def measure(self) -> bool:
        """Find the longest paths to (head) and from (tail) each start. False if there is a cycle.

        A swap can close a cycle only through operations so short that they are lost to rounding.
        """
        duration, before, after = self.duration, self.before, self.after
        job_before, job_after = self.job_before, self.job_after
        self.head = head = [0.0] * (self.n + 1)
        self.tail = tail = [0.0] * (self.n + 1)
        unmet = [(job_before[o] >= 0) + (before[o] >= 0) for o in range(self.n)] + [-1]
        order = [o for o in range(self.n) if not unmet[o]]
        for o in order:  # which grows as operations become ready
            j, m = job_before[o], before[o]
            head[o] = max(head[j] + duration[j], head[m] + duration[m])
            for follower in (job_after[o], after[o]):
                unmet[follower] -= 1
                if not unmet[follower]:
                    order.append(follower)
        for o in reversed(order):
            tail[o] = duration[o] + max(tail[job_after[o]], tail[after[o]])
        self.last = max(range(self.n), key=self.end)
        self.makespan = self.end(self.last)
        return len(order) == self.n

    def end(self, operation: int) -> float:
        return self.head[operation] + self.duration[operation]

    def critical_swaps(self) -> set[Swap]:
        """The first and the last pair of each run of a longest path on one machine."""
        runs, o = [[self.last]], self.last
        while self.head[o] > 0:
            if self.end(self.job_before[o]) >= self.end(self.before[o]):
                o = self.job_before[o]
                runs.append([o])
            else:
                o = self.before[o]
                runs[-1].insert(0, o)
        pairs = [list(itertools.pairwise(run)) for run in runs]
        return {pair for run in pairs for pair in run[:1] + run[-1:]}

    def estimate(self, first: int, second: int) -> float:
        """The longest path through the two operations once they are swapped (Taillard, 1994)."""
        duration, tail = self.duration, self.tail
        second_head = max(self.end(self.job_before[second]), self.end(self.before[first]))
        first_head = max(self.end(self.job_before[first]), second_head + duration[second])
        first_tail = duration[first] + max(tail[self.job_after[first]], tail[self.after[second]])
        second_tail = duration[second] + max(tail[self.job_after[second]], first_tail)
        return max(first_head + first_tail, second_head + second_tail)

    def swap(self, first: int, second: int) -> None:
        chain = (self.before[first], second, first, self.after[second])
        for earlier, later in itertools.pairwise(chain):
            self.after[earlier], self.before[later] = later, earlier


def _links(order: Ints, groups: Ints) -> tuple[list[int], list[int]]:
    """Each operation's predecessor and successor in `order`, within its own group."""
    before, after = np.full((2, len(order) + 1), -1)
    linked = groups[order[:-1]] == groups[order[1:]]
    earlier, later = order[:-1][linked], order[1:][linked]
    before[later], after[earlier] = earlier, later
    return before.tolist(), after.tolist()
