"""A job shop, and the decoder that turns priorities into a feasible schedule."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from skrnn._core.arrays import Bools, Floats, Ints
from skrnn._core.caching import cached_property
from skrnn.hopfield._restarts import has_passed


@dataclass(frozen=True)
class Shop:
    """Operations sorted by job, each job's in order. Jobs and machines are numbered from 0."""

    jobs: Ints
    machines: Ints
    durations: Floats

    @cached_property
    def is_last(self) -> Bools:
        """Whether each operation ends its job."""
        return np.diff(self.jobs, append=-1) != 0

    @cached_property
    def firsts(self) -> Ints:
        """Each job's first operation."""
        return np.flatnonzero(np.roll(self.is_last, 1))

    @cached_property
    def work_before(self) -> Floats:
        """The total duration of the earlier operations of each one's job."""
        earlier = np.cumsum(self.durations) - self.durations
        return earlier - earlier[self.firsts][self.jobs]

    @cached_property
    def work_left(self) -> Floats:
        """The total duration of each operation and the later ones of its job."""
        return np.bincount(self.jobs, self.durations)[self.jobs] - self.work_before

    @cached_property
    def lower_bound(self) -> float:
        """The longest job, or the largest machine load plus its shortest head and tail."""
        loads = np.bincount(self.machines, self.durations)
        for waits in (self.work_before, self.work_left - self.durations):
            shortest = np.full(len(loads), np.inf)
            np.minimum.at(shortest, self.machines, waits)
            loads = loads + shortest
        return float(max(loads.max(), self.work_left.max()))

    @cached_property
    def greedy(self) -> Floats:
        """The start times that the dispatching rule "most work remaining" gives."""
        return self.decode(-self.work_left[None], patience=0)[0]

    def meets_bound(self, makespan: float) -> bool:
        """Whether this is the lower bound, but for the rounding of sums, and so optimal."""
        return makespan <= self.lower_bound * (1 + 1e-12)

    def makespan(self, starts: Floats) -> Any:
        """The end of a schedule, or of each in an array of them."""
        return (starts + self.durations).max(axis=-1)

    def decode(self, priorities: Floats, patience: float, deadline: float = math.inf) -> Floats:
        """Build a schedule for each row of priorities, lowest first (Giffler and Thompson, 1960).

        Each step finds the machine with the earliest decision time, and schedules the best
        operation in its conflict set. It may idle for up to `patience` of an operation's duration:
        0 gives non-delay schedules, and 1 active ones. Returns the start times, or raises
        TimeoutError at the deadline.
        """
        rows = np.arange(len(priorities))
        column = rows[:, None]
        starts = np.empty(priorities.shape)
        waiting = np.tile(self.firsts, (len(rows), 1))  # each job's next operation
        job_free = np.zeros(waiting.shape)
        machine_free = np.zeros((len(rows), self.machines.max() + 1))
        for _ in self.durations:
            if has_passed(deadline):
                raise TimeoutError
            machines = self.machines[waiting]
            earliest = np.maximum(job_free, machine_free[column, machines])
            due = earliest + patience * self.durations[waiting]
            first = due.argmin(axis=1)[:, None]
            conflicts = (machines == machines[column, first]) & (earliest <= due[column, first])
            job = np.where(conflicts, priorities[column, waiting], np.inf).argmin(axis=1)

            operation = waiting[rows, job]
            starts[rows, operation] = start = earliest[rows, job]
            machine_free[rows, self.machines[operation]] = end = start + self.durations[operation]
            finished = self.is_last[operation]
            job_free[rows, job] = np.where(finished, np.inf, end)
            waiting[rows, job] = operation + ~finished
        return starts
