"""Divide the restarts, or the time, between annealing and simulated bifurcation.

Bifurcation is far better on cuts and spin glasses, and annealing under penalties. Nothing in Q
tells reliably which will win, so both are tried.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from skrnn._core.arrays import Floats
from skrnn.hopfield._qubo.annealing import Annealing
from skrnn.hopfield._qubo.bifurcation import Bifurcation
from skrnn.hopfield._qubo.network import QuboNetwork
from skrnn.hopfield._restarts import Budget, has_passed, partway

# Fractions of the time that remains when each phase begins.
TRIAL_FRACTION = 0.05
LONG_RUN_FRACTION = 0.7
COOLING_FRACTION = 0.9  # of a run's time; the rest is for descending

REHEAT_SWEEPS = 500
REHEAT_STARTS = (0.05, 0.4)
NARROW_BATCH = 16  # a product with fewer columns is hardly quicker, unless it has only one
CACHED_UNITS = 32_768
MAX_BATCH = 128
MAX_UNITS = 1_000_000

Dynamics = Annealing | Bifurcation


class LocalMinimum(NamedTuple):
    """A state that no single flip improves, and the total sweeps spent on finding it."""

    x: Floats
    energy: float
    sweeps: int


class QuboSearch:
    def __init__(self, network: QuboNetwork, deadline: float) -> None:
        self.network, self.deadline = network, deadline
        self.dynamics: list[Dynamics] = [Annealing(network)]
        if not has_passed(deadline):
            self.dynamics.append(Bifurcation(network, partway(self.deadline, 0.1)))
        n = network.n_units
        self.batch_size = min(max(CACHED_UNITS // n, NARROW_BATCH), MAX_BATCH, MAX_UNITS // n or 1)

    def run_both(self, n_sweeps: int, restarts: int, rng: np.random.Generator) -> LocalMinimum:
        """Make the restarts with each algorithm. A sweep counts once, when both have made it."""
        results = []
        for dynamics, fraction in zip(self.dynamics, [0.7, 1], strict=False):
            x, deadline = self._random(restarts, rng), partway(self.deadline, fraction)
            results.append(self._run(dynamics, x, deadline, rng, n_sweeps))
        return self.combine(results)._replace(sweeps=min(result.sweeps for result in results))

    def race(self, restarts: int | None, rng: np.random.Generator) -> LocalMinimum:
        """Use all the time: try both algorithms, run the better slowly, then reheat its best."""
        n = self.network.n_units
        width = min(restarts or (NARROW_BATCH if n <= 1000 else 1), self.batch_size)
        trials: dict[Dynamics, LocalMinimum] = {}
        for dynamics in self.dynamics:
            if not (trials and has_passed(self.deadline)):
                x, deadline = self._random(width, rng), partway(self.deadline, TRIAL_FRACTION)
                trials[dynamics] = self._run(dynamics, x, deadline, rng)
        # If they tie, the quicker one wins.
        winner = min(trials, key=lambda d: (trials[d].energy, -trials[d].sweeps))
        best = self.combine(trials.values())
        if has_passed(self.deadline):
            return best

        affordable = trials[winner].sweeps * LONG_RUN_FRACTION / TRIAL_FRACTION
        width = min(restarts or _restarts_worth_making(affordable, n), self.batch_size)
        x = self._random(width, rng)
        long_run = self._run(winner, x, partway(self.deadline, LONG_RUN_FRACTION), rng)
        best = self.combine([best, long_run])

        while not has_passed(self.deadline):
            x, start = np.tile(best.x[:, None], width), rng.uniform(*REHEAT_STARTS)
            reheated = self._run(winner, x, self.deadline, rng, REHEAT_SWEEPS, start)
            best = self.combine([reheated, best])
        return best

    def combine(self, results: Iterable[LocalMinimum], deadline: float = math.inf) -> LocalMinimum:
        """The best result, improved by crossover with the others while there is time."""
        results, deadline = iter(results), min(deadline, self.deadline)
        best = next(results)
        for other in results:
            sweeps = best.sweeps + other.sweeps
            best, other = (best, other) if best.energy <= other.energy else (other, best)
            # In a dense network, the units that differ are all one cluster.
            if sparse.issparse(self.network.weights) and not has_passed(deadline):
                child = self._descend(crossover(self.network, best.x, other.x))
                best = child if child.energy <= best.energy else best
            best = best._replace(sweeps=sweeps)
        return best

    def _run(
        self,
        dynamics: Dynamics,
        x: Floats,
        deadline: float,
        rng: np.random.Generator,
        n_sweeps: float = math.inf,
        start: float = 0,
    ) -> LocalMinimum:
        """Cool a batch from `start` (0 is hot) to 1, descend from each state, and combine them."""
        budget = Budget(n_sweeps, partway(deadline, COOLING_FRACTION))
        x = dynamics.run(x, (start + (1 - start) * spent for spent in budget), rng)
        minima = []
        for restart in np.argsort(self.network.energy(x), kind="stable"):
            minima.append(self._descend(x[:, restart]))
            if has_passed(deadline):
                break
        best = self.combine(sorted(minima, key=lambda result: result.energy), deadline)
        best_x = self.network.descend_by_pairs(best.x, self.deadline)
        return LocalMinimum(best_x, float(self.network.energy(best_x)), budget.steps * x.shape[1])

    def _descend(self, x: Floats) -> LocalMinimum:
        x = self.network.descend(x)
        return LocalMinimum(x, float(self.network.energy(x)), sweeps=0)

    def _random(self, restarts: int, rng: np.random.Generator) -> Floats:
        return rng.integers(2, size=(self.network.n_units, restarts)).astype(float)


def _restarts_worth_making(sweeps: float, n_units: int) -> int:
    """A large network gains more from one slow run than from the best of several quick ones."""
    restarts = sweeps / max(n_units**2 / 1000, n_units)
    return 1 if restarts < 4 else NARROW_BATCH * math.ceil(restarts / NARROW_BATCH)


def crossover(network: QuboNetwork, x: Floats, other: Floats) -> Floats:
    """Combine two states into one that is no worse than either, but may not be a local minimum.

    The units in which they differ fall into clusters with no weights between them. So each cluster
    can be taken from the state where it is better. With the field f and the changes d = 1 - 2 x,
    flipping a cluster lowers the energy by the sum over its units of
    ``d_i (f_i + sum_j W_ij d_j / 2)``, where j is in the cluster too.
    """
    x, differ = x.copy(), x != other
    # A cut is the same with its sides swapped, so the opposite of `other` may be as good a parent.
    for units in (np.flatnonzero(differ), np.flatnonzero(~differ)):
        rows = network.weights[units]
        within = rows[:, units]
        # The weights are symmetric, so strong components are the same as weak ones, and quicker.
        _, cluster_of = connected_components(within, connection="strong")
        flips = 1 - 2 * x[units]
        gains = flips * (rows @ x + network.bias[units] + within @ flips / 2)
        x[units] += flips * (np.bincount(cluster_of, gains) >= 0)[cluster_of]
    return x
