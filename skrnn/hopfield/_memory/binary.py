"""The classical network: units of +1 or -1, with the energy E = -x' W x / 2.

A unit takes the sign of its field, (W x)_i, and keeps its state if that is 0. Updated one at a
time, units never raise the energy, so they settle. Updated all at once, they may instead oscillate
between two states for ever.
"""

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

    def settle(
        self, cues: Floats, free: Bools, max_sweeps: int, path: list[Floats] | None = None
    ) -> tuple[Floats, Bools]:
        """Return the final states, and which are not stable. `path` gains a lone cue's steps."""
        states, two_back = cues.copy(), cues
        moving, cycling = np.arange(len(states)), np.zeros(len(states), bool)
        n, rng = len(self.weights), np.random.default_rng(self.seed)
        for _ in range(max_sweeps):
            # All cues share the order, so no result depends on its batch.
            order = rng.permutation(n) if self.update == "random" else np.arange(n)
            old = states[moving]
            states[moving] = new = self._sweep(old, free[moving], order)
            if path is not None:
                for units in [order] if self.update == "synchronous" else order:
                    if np.any(new[0, units] != old[0, units]):
                        path.append(path[-1].copy())
                        path[-1][units] = new[0, units]
            changed, returned = (new != old).any(axis=1), (new == two_back).all(axis=1)
            cycling[moving] = changed & returned
            moving, two_back = moving[changed & ~returned], old[changed & ~returned]
            if not len(moving):
                break
        cycling[moving] = (self.unstable(states[moving]) & free[moving]).any(axis=1)
        return states, cycling

    def _sweep(self, states: Floats, free: Bools, order: Ints) -> Floats:
        if self.update == "synchronous":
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
