"""A schedule as a graph, and the moves that may shorten it.

An arc leads from each operation to the next of its job, and to the next on its machine. With
durations p, the longest paths that end and that begin with operation o are

    end[o]  = p[o] + max(end[job_before[o]], end[before[o]])
    tail[o] = p[o] + max(tail[job_after[o]], tail[after[o]])

The makespan is the length of a longest, or critical, path. A block is a run of that path on one
machine, and only a change in its first or last operation can shorten the path. So a move takes an
operation from within a block to one of its ends. It is judged by the longest path through the
operations that it shifts, as if the others' ends and tails stayed as they are (Balas and
Vazacopoulos, 1998).

The inner loops spell out ``a if a > b else b``, which is several times as fast as `max`.
"""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._jobshop.shop import Shop

LATER, EARLIER = 0, 1

Move = tuple[float, int, int, int]
"""(estimate, u, v, direction): move u, LATER or EARLIER on its machine, to just beyond v."""


class _View(NamedTuple):
    """The graph's lists, as seen in one direction of time. Each has a last entry for "none"."""

    end: list[float]
    tail: list[float]
    job_before: list[int]
    job_after: list[int]
    before: list[int]
    after: list[int]

    def reversed(self) -> "_View":
        """With time running backwards, a move to an earlier position is one to a later one."""
        return _View(self.tail, self.end, self.job_after, self.job_before, self.after, self.before)


class ScheduleGraph:
    """The machines run their operations in the order of `priorities`, each as early as it can.

    Priorities must not fall within a job. Any schedule's start times will do.
    """

    def __init__(self, shop: Shop, priorities: Floats) -> None:
        self.none = n = len(priorities)
        self.duration = [*shop.durations.tolist(), 0.0]
        self.firsts = shop.firsts.tolist()
        order = np.argsort(priorities, kind="stable")
        job_links = _links(np.arange(n), shop.jobs)
        machine_links = _links(order[shop.machines[order].argsort(kind="stable")], shop.machines)
        forwards = _View([0.0] * (n + 1), [0.0] * (n + 1), *job_links, *machine_links)
        self.views = (forwards, forwards.reversed())
        # Every arc leads forwards in `order`, so a move alters only the ends after it in that
        # order, and the tails before it.
        self.order: list[int] = order.tolist()
        self.position: list[int] = np.argsort(order).tolist()
        self._update_paths(0, n - 1)

    def starts(self) -> Floats:
        end, _, job_before, _, before, _ = self.views[LATER]
        ends = np.array(end)
        return np.maximum(ends[job_before], ends[before])[:-1]

    def moves(self, random: Random) -> list[Move]:
        """The moves on one critical path, without most of those that would close a cycle."""
        blocks, moves = self._critical_blocks(random), list[Move]()
        # Nothing is gained by changing the very first operation of the path, or the very last.
        for block in blocks:
            if len(block) > 1 and block is not blocks[-1]:
                moves += self._moves_to_the_end(block, LATER)
            if len(block) > 1 and block is not blocks[0]:
                moves += self._moves_to_the_end(block[::-1], EARLIER)
        return moves

    def passed(self, u: int, v: int, direction: int) -> list[int]:
        """The operations that u passes on its machine if it is put just beyond v."""
        after = self.views[direction].after
        passed = [after[u]]
        while passed[-1] != v:
            passed.append(after[passed[-1]])
        return passed

    def move(self, u: int, v: int, direction: int) -> list[int]:
        """Put u just beyond v, unless that would close a cycle. Return the operations passed."""
        _, _, job_before, _, before, after = self.views[direction]
        order, position = self.order, self.position
        low, high = sorted((position[u], position[v]))
        step = 1 if direction == LATER else -1
        # Of the operations between them in `order`, those that wait for u must go with it.
        stay, go = [], {u: None}
        for o in order[low : high + 1][::step][1:]:
            if job_before[o] in go or (before[o] in go and before[o] != u):
                go[o] = None
            else:
                stay.append(o)
        if v in go:
            return []
        passed = self.passed(u, v, direction)
        for index, o in enumerate([*stay, *go][::step], low):
            order[index], position[o] = o, index
        after[before[u]], before[after[u]] = after[u], before[u]
        before[u], after[u] = v, after[v]
        before[after[v]] = after[v] = u
        self._update_paths(low, high)
        return passed

    def _update_paths(self, low: int, high: int) -> None:
        """Update the longest paths after a change to ``order[low : high + 1]``."""
        duration, order = self.duration, self.order
        for view, operations in zip(self.views, (order[low:], order[high::-1]), strict=True):
            end, _, job_before, _, before, _ = view
            for o in operations:
                a, b = end[job_before[o]], end[before[o]]
                end[o] = duration[o] + (a if a > b else b)
        self.makespan = max(map(self.views[LATER].tail.__getitem__, self.firsts))

    def _critical_blocks(self, random: Random) -> list[list[int]]:
        """The blocks of a critical path. Where there are several, each fork is taken at random."""
        _, tail, _, job_after, _, after = self.views[LATER]
        makespan, none = self.makespan, self.none
        o = random.choice([o for o in self.firsts if tail[o] == makespan])
        blocks = [block := [o]]
        while True:
            j, m = job_after[o], after[o]
            if tail[m] > tail[j] or (tail[m] == tail[j] and m != j and random.random() < 0.5):
                block.append(o := m)
            elif j != none:
                blocks.append(block := [o := j])
            else:
                return blocks

    def _moves_to_the_end(self, block: list[int], direction: int) -> Iterator[Move]:
        """Yield the moves of each operation u past the block's last, v.

        The run that u passes grows by one operation at a time, and so each estimate takes O(1).
        """
        end, tail, job_before, job_after, before, after = self.views[direction]
        duration, v = self.duration, block[-1]
        beyond, v_tail = tail[after[v]], tail[v]
        # The longest paths in the run, by how they enter and leave it: by its machine, or by a job.
        work = machine_to_job = job_to_job = job_to_machine = 0.0
        o = v
        for u in block[-2::-1]:
            work += duration[o]
            a = tail[job_after[o]]
            machine_to_job = duration[o] + (a if a > machine_to_job else machine_to_job)
            ready = end[job_before[o]]
            a, b = ready + machine_to_job, ready + work
            job_to_job = a if a > job_to_job else job_to_job
            job_to_machine = b if b > job_to_machine else job_to_machine
            o = u
            rest = tail[job_after[u]]
            if v_tail <= rest - duration[job_after[u]]:  # u's job may lead to v
                continue
            free = end[before[u]]
            a, b = free + work, end[job_before[u]]
            a = a if a > job_to_machine else job_to_machine
            through_u = (a if a > b else b) + duration[u] + (rest if rest > beyond else beyond)
            a = free + machine_to_job
            a = a if a > job_to_job else job_to_job
            yield (a if a > through_u else through_u), u, v, direction


def _links(order: Ints, groups: Ints) -> tuple[list[int], list[int]]:
    """Each operation's predecessor and successor in `order`, within its own group."""
    before, after = np.full((2, len(order) + 1), len(order))
    linked = groups[order[:-1]] == groups[order[1:]]
    earlier, later = order[:-1][linked], order[1:][linked]
    before[later], after[earlier] = earlier, later
    return before.tolist(), after.tolist()
