"""Decide how often the network runs, and collect the schedules that it finds."""

import math
import sys
from functools import partial

from skrnn._core.arrays import Floats
from skrnn.hopfield._jobshop.network import anneal, count_slots, initial_priorities
from skrnn.hopfield._jobshop.polish import POPULATION
from skrnn.hopfield._jobshop.shop import Shop
from skrnn.hopfield._restarts import Deadlines, has_passed, partway, run_restarts, time_left

UNITS_PER_BATCH = 60_000  # what stays in the processor's cache
# An upper bound on a restart's speed. A restart that could not finish even at this speed is not
# started, because its set-up and its first step cannot be interrupted.
OPERATIONS_PER_SECOND = 4_000
FRACTION_BEFORE_POLISHING = 0.12  # of the time; after it, "auto" begins no further batch


def run_network(
    shop: Shop, n_init: int | str, polish: bool, seed: int, deadlines: Deadlines, n_jobs: int | None
) -> tuple[list[Floats], bool]:
    """Return the best restarts' schedules, the shortest first, and whether enough finished."""
    n, last_start = len(shop.jobs), deadlines.network
    if n / OPERATIONS_PER_SECOND > time_left(last_start):
        return list(shop.decode(initial_priorities(shop)[None], patience=0)), False
    fits_time = n_init == "auto" and last_start < math.inf
    if fits_time and polish:
        last_start = partway(deadlines.final, FRACTION_BEFORE_POLISHING)
    restarts = min(max(3_600 // n, 2), 64) if isinstance(n_init, str) else n_init
    found, finished, solved = list[Floats](), False, False
    batches = run_restarts(
        partial(anneal, shop, deadlines=deadlines),
        sys.maxsize if fits_time and not polish else restarts,
        batch_size=min(max(UNITS_PER_BATCH // (n * count_slots(shop)), 1), 16, restarts),
        random_state=seed,
        deadline=last_start,
        n_jobs=n_jobs,
        is_solved=lambda: solved,
    )
    for batch in batches:
        if not solved:  # whether later batches ran depends on n_jobs
            found = sorted([*found, *batch], key=shop.makespan)[:POPULATION]
            solved = shop.meets_bound(shop.makespan(found[0]))
            # "auto" needs only its first batch to finish, and a number of restarts all of them.
            finished = (finished and n_init == "auto") or not has_passed(deadlines.network)
    return found, finished
