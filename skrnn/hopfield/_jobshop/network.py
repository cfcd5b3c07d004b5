"""A job shop as an energy, minimised by mean-field annealing.

``v[o, t]`` is the probability that operation o starts in time slot t. It gives ``busy[o, t]``, the
probability that o is running in that slot, and ``load[m, t]``, the sum of those on machine m. With
time in units of the mean duration,

    E = expected overlap of each pair of operations on one machine
        + sum over m and t of price[m, t] * (load[m, t] - 1)

The prices are Lagrange multipliers. Each rises while its slot is overbooked, and falls towards 0
while it is not, so that the work spreads into the idle time of the busiest machines.

The order within a job needs no penalty. A job's units are normalised together, over all the ways
to run its operations in order, by the forward-backward algorithm.

No term measures the makespan. Instead a restart has only the slots before its own horizon, and
fits the work into those. Its state is therefore seldom feasible as it stands, and is read as an
order: the operations' mean midpoints are the priorities for `Shop.decode`.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from skrnn._core.arrays import Floats
from skrnn.hopfield._jobshop.shop import Shop
from skrnn.hopfield._restarts import Deadlines, has_passed

SLOTS_PER_DURATION = 2.5
SLOTS = (32, 128)
HORIZONS = (0.0, 0.35)  # 0 is the lower bound, and 1 the upper: a dispatching rule's makespan
TEMPERATURES = np.geomspace(0.4, 0.06, 20)
STEPS_PER_TEMPERATURE = 3
RATE = 0.1  # the fraction of the way to its field that a unit's input moves in a step
PRICE_RATE = 1.2
# Each temperature draws a new random bias for each operation, early or late, to vary the order.
# It is divided by the root of the number of operations: small shops gain from variety.
NOISE = 18.0
# These keep every product of weights and messages above 0, however a job is squeezed.
LOWEST_EXPONENT, LOWEST_MESSAGE = -60, 1e-60


def initial_priorities(shop: Shop) -> Floats:
    """Priorities that ignore the machines: each job is centred on the same moment."""
    return (shop.work_before - shop.work_left + shop.durations) / 2


def count_slots(shop: Shop) -> int:
    return int(np.clip(SLOTS_PER_DURATION * shop.lower_bound / shop.durations.mean(), *SLOTS))


def decoder_patience(shop: Shop) -> float:
    """The more jobs there are to keep a machine busy, the less it should wait for the best one."""
    return min(2.4 / len(shop.firsts) ** 0.5, 1.0)


def anneal(shop: Shop, restarts: int, rng: np.random.Generator, deadlines: Deadlines) -> Floats:
    """Return the start times of the best schedule that each restart passed through."""
    # Rounding can make equal bounds cross.
    slack = max(shop.makespan(shop.greedy) - shop.lower_bound, 0)
    network = ShopNetwork(shop, shop.lower_bound + slack * rng.uniform(*HORIZONS, restarts))
    u = np.zeros(network.times.shape)
    v = network.outputs(u)
    prices = np.zeros((network.uses.shape[0], u.shape[1]))
    noise = NOISE / np.sqrt(len(shop.jobs)) * np.linspace(0, 1, u.shape[1])
    midpoints = []
    for temperature in TEMPERATURES:
        bias = noise * rng.standard_normal((len(u), 1))
        for _ in range(STEPS_PER_TEMPERATURE):
            if has_passed(deadlines.network):
                break
            field, prices = network.field(v, prices)
            u += RATE * (field + bias - u)
            v = network.outputs(u / temperature)
        midpoints.append(network.midpoints(v))
        if has_passed(deadlines.network):
            break
    try:
        starts = shop.decode(np.concatenate(midpoints), decoder_patience(shop), deadlines.final)
    except TimeoutError:  # there is only time to read the last state
        return shop.decode(midpoints[-1], patience=0)
    starts = starts.reshape(len(midpoints), restarts, -1)
    return starts[shop.makespan(starts).argmin(axis=0), np.arange(restarts)]


class ShopNetwork:
    """A copy of the shop for each horizon, side by side. Arrays are (operation, slot)."""

    def __init__(self, shop: Shop, horizons: Floats) -> None:
        self.copies = copies = len(horizons)
        n, slots, unit = len(shop.jobs), count_slots(shop), shop.durations.mean()
        self.widths = np.repeat(horizons / unit / slots, n)[:, None]
        self.times = self.widths * np.arange(slots)
        self.durations = np.tile(shop.durations / unit, copies)[:, None]
        lengths = self.durations / self.widths
        self.ended = _DelayedSum(lengths, slots)

        machines = shop.machines + (shop.machines.max() + 1) * np.arange(copies)[:, None]
        self.machines = machines.ravel()
        self.uses = sparse.csr_array((np.ones(n * copies), (self.machines, np.arange(n * copies))))

        self.fits_horizon = np.clip(slots + 1 - lengths - np.arange(slots), 0, 1)
        is_last = np.tile(shop.is_last, copies)
        self.fits_horizon[~is_last] = 1
        # Every job's first operation, then every job's second, and so on, if another follows it.
        self.stages = []
        operations = np.flatnonzero(np.roll(is_last, 1))
        while len(operations := operations[~is_last[operations]]):
            self.stages.append((operations, _DelayedSum(lengths[operations], slots)))
            operations = operations + 1

    def field(self, v: Floats, prices: Floats) -> tuple[Floats, Floats]:
        """Adjust the prices to the loads. Return minus the energy's gradient, and those prices."""
        busy = self.ended.moving_sum(v)
        loads = self.uses @ busy
        prices = np.maximum(prices + PRICE_RATE * (loads - 1), 0)
        costs = (loads + prices)[self.machines] - busy
        return -self.widths * self.ended.moving_sum(costs[:, ::-1])[:, ::-1], prices

    def outputs(self, exponents: Floats) -> Floats:
        """The probability of each start, weighting a job's schedule by exp(sum of exponents)."""
        exponents = exponents - exponents.max(axis=1, keepdims=True)
        weights = np.exp(np.maximum(exponents, LOWEST_EXPONENT))
        forward, backward = weights.copy(), self.fits_horizon + LOWEST_MESSAGE
        for operations, ended in self.stages:
            forward[operations + 1] *= ended.normalised(forward[operations])
        for operations, ended in reversed(self.stages):
            rest = weights[operations + 1] * backward[operations + 1]
            backward[operations] = ended.normalised(rest[:, ::-1])[:, ::-1]
        forward *= backward
        return forward / forward.sum(axis=1, keepdims=True)

    def midpoints(self, v: Floats) -> Floats:
        """The mean time at which each operation is half done: (copy, operation)."""
        return (np.vecdot(v, self.times) + self.durations[:, 0] / 2).reshape(self.copies, -1)


class _DelayedSum:
    """``y[o, t] = sum of x[o, s] for s <= t - delays[o]``, interpolated between whole delays."""

    def __init__(self, delays: Floats, slots: int) -> None:
        whole = delays.astype(np.intp)
        self.fractions = delays - whole
        margin = whole.max() + 1
        padded = np.zeros((len(delays), margin + slots))
        self.sums = padded[:, margin:]
        self.shifts = sliding_window_view(padded, slots + 1, axis=1)
        self.chosen = np.arange(len(delays)), margin - 1 - whole[:, 0]

    def __call__(self, x: Floats) -> Floats:
        np.cumsum(x, axis=1, out=self.sums)
        shifted = self.shifts[self.chosen]
        return (1 - self.fractions) * shifted[:, 1:] + self.fractions * shifted[:, :-1]

    def moving_sum(self, x: Floats) -> Floats:
        """``y[o, t] = sum of x[o, s] for t - delays[o] < s <= t``."""
        delayed = self(x)
        return self.sums - delayed

    def normalised(self, x: Floats) -> Floats:
        """The sum as a fraction of the row's total, and never quite 0."""
        return self(x) / self.sums[:, -1:] + LOWEST_MESSAGE
