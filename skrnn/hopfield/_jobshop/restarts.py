"""Decide how often the network runs, and collect the schedules that it finds."""

import math
from functools import partial

import numpy as np

from skrnn._core.arrays import Floats
from skrnn.hopfield._deadlines import Deadlines, has_passed, time_left
from skrnn.hopfield._jobshop.dispatch import dispatch
from skrnn.hopfield._jobshop.network import anneal, count_slots, initial_priorities
from skrnn.hopfield._jobshop.shop import Shop
from skrnn.hopfield._restarts import run_restarts

UNITS_PER_BATCH = 60_000  # what stays in the processor's cache
# An upper bound on a restart's speed. A restart that could not finish even at this speed is not
# started, because its set-up and its first step cannot be interrupted.
OPERATIONS_PER_SECOND = 4_000
FRACTION_BEFORE_POLISHING = 0.12  # of the time; after it, "auto" begins no further batch


class Restarts:
    """`found` holds each restart's best schedule, and `finished` whether enough ran to the end."""

    def __init__(
        self, shop: Shop, upper_bound: float, deadlines: Deadlines, seed: int, n_jobs: int | None
    ) -> None:
        self.shop, self.deadlines, self.n_jobs = shop, deadlines, n_jobs
        self.run_batch = partial(anneal, shop, upper_bound, deadlines=deadlines)
        self.random_state = np.random.RandomState(seed)
        self.found: list[Floats] = []
        self.finished = self.solved = False

    def run(self, n_init: int | str, polish: bool) -> None:
        n, deadline = len(self.shop.jobs), self.deadlines.network
        n_default = min(max(3_600 // n, 2), 64)
        if n / OPERATIONS_PER_SECOND > time_left(deadline):
            self.found = [dispatch(self.shop, initial_priorities(self.shop))]
        elif not isinstance(n_init, str):
            self._run_until(deadline, n_init)
            self.finished &= self.solved or not has_passed(deadline)
        elif deadline == math.inf:
            self._run_until(deadline, n_default)
        elif polish:
            for_polishing = (1 - FRACTION_BEFORE_POLISHING) * time_left(self.deadlines.final)
            self._run_until(self.deadlines.final - for_polishing, n_default)
        else:
            self._run_until(deadline, n_default)
            while not self.solved and not has_passed(deadline):
                self.found = [min(self.found, key=self.shop.makespan)]
                self._run_until(deadline, n_default)

    def _run_until(self, last_start: float, n_init: int) -> None:
        units = len(self.shop.jobs) * count_slots(self.shop)
        for batch in run_restarts(
            self.run_batch,
            n_init,
            batch_size=min(max(UNITS_PER_BATCH // units, 1), 16),
            random_state=self.random_state,
            deadline=last_start,
            n_jobs=self.n_jobs,
            is_solved=lambda: self.solved,
        ):
            if not self.solved:  # whether later batches ran depends on n_jobs
                self.found.extend(batch)
                self.solved = self.shop.meets_bound(self.shop.makespans(batch).min())
                self.finished |= not has_passed(self.deadlines.network)
