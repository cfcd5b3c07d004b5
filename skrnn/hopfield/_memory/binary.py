"""The classical network: units of +1 or -1, with the energy E = -x' W x / 2.

A unit takes the sign of its field, (W x)_i, and keeps its state if that is 0. Updated one at a
time, units never raise the energy, so they settle. Updated all at once, they may instead oscillate
between two states for ever.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from skrnn._core.arrays import Bools, Floats, Ints

BLOCK = 64
FILLING_STEPS = 20


class BinaryNetwork:
    """States are (cues, units). `free` marks the units that may change; the others are clamped."""

    def __init__(self, weights: Floats, update: str, seed: int) -> None:
        self.weights = weights
        self.update = update
        self.seed = seed
        self.zero = 1e-9 * max(weights.max(), -weights.min())  # a smaller field is rounding

    def energy(self, states: Floats) -> Floats:
        return -np.vecdot(states @ self.weights, states) / 2

    def unstable(self, states: Floats) -> Bools:
        """Which units are opposed by their field."""
        return states * (states @ self.weights) < -self.zero

    def fill_unknown(self, cues: Floats, known: Bools) -> Floats:
        """Fill the unknown units from the known: they start at 0, and are graded until the end."""
        states = np.where(known, cues, 0)
        for _ in range(FILLING_STEPS):
            states = np.where(known, cues, np.clip(states @ self.weights, -1, 1))
        return np.where(states > self.zero, 1.0, -1.0)

    def settle(self, cues: Floats, free: Bools, max_sweeps: int) -> tuple[Floats, Bools]:
        """Return the final states, and which of them are still not stable."""
        states = cues.copy()
        moving = np.arange(len(states))
        cycling = np.zeros(len(states), bool)
        two_back = cues
        for order in itertools.islice(self._orders(), max_sweeps):
            old = states[moving]
            states[moving] = new = self._sweep(old, free[moving], order)
            changed, returned = (new != old).any(axis=1), (new == two_back).all(axis=1)
            cycling[moving] = changed & returned
            moving, two_back = moving[changed & ~returned], old[changed & ~returned]
            if not len(moving):
                break
        cycling[moving] = (self.unstable(states[moving]) & free[moving]).any(axis=1)
        return states, cycling

    def path(self, cue: Floats, free: Bools, max_sweeps: int) -> Floats:
        """The states that `settle` takes one cue through: one per flip or synchronous step."""
        path = [cue]
        for order in itertools.islice(self._orders(), max_sweeps):
            old = path[-1]
            new = self._sweep(old[None], free[None], order)[0]
            if np.array_equal(new, old):
                break
            if order is None:
                path.append(new)
                if len(path) > 2 and np.array_equal(new, path[-3]):
                    break
            else:
                for unit in order[new[order] != old[order]]:
                    path.append(path[-1].copy())
                    path[-1][unit] *= -1
        return np.array(path)

    def _orders(self) -> Iterator[Ints | None]:
        """Each sweep's order. All cues share it, so no result depends on its batch."""
        n, rng = len(self.weights), np.random.default_rng(self.seed)
        while True:
            if self.update == "synchronous":
                yield None
            else:
                yield rng.permutation(n) if self.update == "random" else np.arange(n)

    def _sweep(self, states: Floats, free: Bools, order: Ints | None) -> Floats:
        """Update every unit once, in the order given, or all at once if there is none."""
        if order is None:
            return np.where(self.unstable(states) & free, -states, states)
        x, free = states.T.copy(), np.ascontiguousarray(free.T)  # a unit's cues side by side
        # One large product gives the fields of a block of units. Each unit then adds the effect
        # of the block's earlier flips, which makes this exactly the one-at-a-time update.
        for start in range(0, len(order), BLOCK):
            block = order[start : start + BLOCK]
            rows = self.weights[block]
            fields = rows @ x
            if not np.any((x[block] * fields < -self.zero) & free[block]):
                continue
            within, changes = rows[:, block], np.zeros_like(fields)
            for k, unit in enumerate(block):
                field = fields[k] + within[k, :k] @ changes[:k]
                flips = (x[unit] * field < -self.zero) & free[unit]
                changes[k] = -2 * x[unit] * flips
            x[block] += changes
        return x.T
