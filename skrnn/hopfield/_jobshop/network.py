"""A job shop as an energy, minimised by mean-field annealing.

``v[o, t]`` is the probability that operation o starts in time slot t; each operation's units sum
to one. In units of the mean duration,

    E = expected overlap of each pair of operations on one machine
        + PRECEDENCE * expected time by which each operation overruns the start of its job's next

No term measures the makespan. Instead a restart has only the slots before its own horizon, and
fits the work into those. Its state is therefore seldom feasible as it stands, and is read as an
order: the operations' mean midpoints are the priorities for `Shop.decode`.

Both terms depend only on differences of start times, so the field is a convolution, done by FFT.
"""

import math

import numpy as np
from scipy import fft, sparse

from skrnn._core.arrays import Floats
from skrnn.hopfield._deadlines import Deadlines, has_passed
from skrnn.hopfield._graded import FASTEST_RATE, next_rate
from skrnn.hopfield._jobshop.dispatch import dispatch
from skrnn.hopfield._jobshop.shop import Shop

PRECEDENCE = 0.55
SLOTS_PER_DURATION = 2.7
SLOTS = (16, 512)
HORIZONS = (-0.2, 0.6)  # 0 is the lower bound, and 1 the upper: a dispatching rule's makespan
TEMPERATURES = np.geomspace(0.3, 0.08, 30)
STEPS_PER_TEMPERATURE = 5
# Each temperature draws a new random bias for each operation, early or late, to vary the order.
NOISE = 0.18
PATIENCE = 0.4


def initial_priorities(shop: Shop) -> Floats:
    """The mean midpoints, less a constant, while every allowed start is still equally likely."""
    return (shop.work_before - shop.work_left + shop.durations) / 2


class ShopNetwork:
    def __init__(self, shop: Shop, upper_bound: float) -> None:
        self.shop = shop
        self.unit = unit = shop.durations.mean()
        slack = max(upper_bound - shop.lower_bound, 0)  # rounding can make equal bounds cross
        self.horizons = (shop.lower_bound + slack * np.array(HORIZONS)) / unit

        slots = fft.next_fast_len(int(np.clip(SLOTS_PER_DURATION * self.horizons[1], *SLOTS)), True)
        self.width = self.horizons[1] / slots
        self.times = self.width * np.arange(slots)

        durations = shop.durations[:, None] / unit
        busy = np.clip((durations - self.times) / self.width, 0, 1)
        self.busy = fft.rfft(math.sqrt(self.width) * busy, 2 * slots).astype(np.complex64)
        gaps = self.width * np.r_[:slots, -slots:0]
        overrun = np.maximum(durations - gaps, 0) * ~shop.is_last[:, None]
        self.overrun = fft.rfft(PRECEDENCE * overrun[:-1]).astype(np.complex64)
        n = len(shop.machines)
        self.uses = sparse.csr_array((np.ones(n, np.float32), (shop.machines, np.arange(n))))

    def field(self, v: Floats) -> Floats:
        """Minus the gradient of the energy. `v` is (restart, operation, slot)."""
        slots = len(self.times)
        starts = fft.rfft(v, 2 * slots)
        busy = starts * self.busy
        loads = np.stack([self.uses @ one for one in busy.view(np.float32)]).view(np.complex64)
        cost = (loads[:, self.shop.machines] - busy) * self.busy.conj()
        cost[:, 1:] += starts[:, :-1] * self.overrun
        cost[:, :-1] += starts[:, 1:] * self.overrun.conj()
        return -fft.irfft(cost)[..., :slots]

    def anneal(self, restarts: int, rng: np.random.Generator, deadlines: Deadlines) -> Floats:
        """Return the start times of the best schedule that each restart passed through."""
        shop, times = self.shop, self.times.astype(np.float32)
        shortest, longest = self.horizons
        mask = self._slot_mask(rng.uniform(shortest, longest, (restarts, 1, 1)))
        u = np.zeros_like(mask)
        v = _softmax(mask)
        field = self.field(v)
        rate = np.full((restarts, 1, 1), FASTEST_RATE, np.float32)
        midpoints = []
        for temperature in TEMPERATURES.tolist():
            bias = NOISE * rng.standard_normal((*v.shape[:2], 1), np.float32) * times
            for _ in range(STEPS_PER_TEMPERATURE):
                if has_passed(deadlines.network):
                    break
                u += rate * (field + bias - u)
                new_v = _softmax(u / temperature + mask)
                new_field = self.field(new_v)
                rate = next_rate(rate, v, new_v, new_field - field, temperature)
                v, field = new_v, new_field
            midpoints.append(v @ times + shop.durations / self.unit / 2)
            if has_passed(deadlines.network):
                break
        try:
            starts = shop.decode(np.concatenate(midpoints), PATIENCE, deadlines.final)
        except TimeoutError:  # there is only time to read the last state, by the quicker decoder
            return np.array([dispatch(shop, priorities) for priorities in midpoints[-1]])
        starts = starts.reshape(-1, *v.shape[:2])
        return starts[shop.makespans(starts).argmin(axis=0), np.arange(restarts)]

    def _slot_mask(self, horizons: Floats) -> Floats:
        """-inf where a start leaves no room for the rest of the job, before or after; else 0."""
        earliest = np.rint(self.shop.work_before[:, None] / self.unit / self.width)
        earliest = np.minimum(earliest, len(self.times) - 1)
        latest = np.rint((horizons - self.shop.work_left[:, None] / self.unit) / self.width)
        slots = np.arange(len(self.times))
        allowed = (earliest <= slots) & (slots <= np.maximum(earliest, latest))
        return np.where(allowed, np.float32(0), np.float32(-np.inf))


def _softmax(exponents: Floats) -> Floats:
    # Unlike SciPy's, this stops short of float32's denormal numbers, which are slow.
    v = np.exp(np.maximum(exponents - exponents.max(axis=-1, keepdims=True), -40))
    return v / v.sum(axis=-1, keepdims=True)
