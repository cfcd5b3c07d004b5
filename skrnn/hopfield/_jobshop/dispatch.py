"""Schedule a shop by a dispatching rule, in O(n log n) however many jobs it has."""

from collections import defaultdict
from heapq import heappop, heappush

import numpy as np

from skrnn._core.arrays import Floats
from skrnn.hopfield._jobshop.shop import Shop


def dispatch(shop: Shop, priorities: Floats) -> Floats:
    """Whenever a machine is idle, start the waiting operation with the lowest priority.

    Returns the start times of this non-delay schedule, which `Shop.decode` gives at patience 0.
    """
    machines, durations = shop.machines.tolist(), shop.durations.tolist()
    starts = np.empty(len(machines))
    queues: dict[int, list[tuple[float, int]]] = defaultdict(list)
    running: list[tuple[float, int]] = []  # (end, operation)
    busy: set[int] = set()
    now, ready, freed = 0.0, shop.firsts.tolist(), set[int]()
    while True:
        for operation in ready:
            heappush(queues[machines[operation]], (float(priorities[operation]), operation))
        for machine in (freed | {machines[operation] for operation in ready}) - busy:
            if queues[machine]:
                _, operation = heappop(queues[machine])
                starts[operation] = now
                busy.add(machine)
                heappush(running, (now + durations[operation], operation))
        if not running:
            return starts
        now, ended = running[0][0], []
        while running and running[0][0] == now:
            ended.append(heappop(running)[1])
        freed = {machines[operation] for operation in ended}
        busy -= freed
        ready = [operation + 1 for operation in ended if not shop.is_last[operation]]
