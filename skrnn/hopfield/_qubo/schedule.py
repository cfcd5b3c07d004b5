"""A cooling schedule that reaches its lowest temperature however little time there is."""

import math
from collections.abc import Iterator

from skrnn.hopfield._deadlines import time_left


class CoolingSchedule:
    """An iterable of each sweep's progress, from `start` (0 is the hottest) to 1 (the coldest).

    That takes `n_sweeps`, or lasts until the deadline if it comes first. Either may be infinite.
    """

    def __init__(self, n_sweeps: float, deadline: float, start: float = 0) -> None:
        self.n_sweeps, self.deadline, self.start = n_sweeps, deadline, start
        self.sweeps_made = 0

    def __iter__(self) -> Iterator[float]:
        seconds, done = time_left(self.deadline), 0.0
        while done < 1 and seconds > 0:
            done = (self.sweeps_made + 1) / self.n_sweeps
            if self.sweeps_made and seconds < math.inf:
                elapsed = seconds - time_left(self.deadline)
                elapsed_after_this_sweep = elapsed + elapsed / self.sweeps_made
                done = min(max(done, elapsed_after_this_sweep / seconds), 1)
            yield self.start + (1 - self.start) * done
            self.sweeps_made += 1
