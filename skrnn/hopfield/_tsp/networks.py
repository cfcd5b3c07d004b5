"""Run any of the travelling salesman networks, and read a tour from where it ends."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._tsp import mean_field, penalty_networks
from skrnn.hopfield._tsp.tours import tour_length

Network = Callable[[Floats, int, np.random.Generator, float], tuple[Floats, Floats]]
NETWORKS: dict[str, Network] = {
    "mean_field": mean_field.anneal,
    "hopfield_tank": penalty_networks.relax,
    "discrete": penalty_networks.descend,
}


class Restart(NamedTuple):
    """Where one run of a network ended."""

    tour: Ints
    length: float
    valid: bool
    outputs: Floats
    energies: Floats

    def rank(self) -> tuple[bool, float]:
        return not self.valid, self.length


def run_batch(
    method: str, costs: Floats, deadline: float, size: int, rng: np.random.Generator
) -> tuple[Restart, list[Ints]]:
    """Return the best of `size` restarts, and the tours of them all."""
    outputs, energies = NETWORKS[method](costs, size, rng, deadline)
    restarts = [_read_off(costs, *run) for run in zip(outputs, energies, strict=True)]
    return min(restarts, key=Restart.rank), [restart.tour for restart in restarts]


def trivial_restart(costs: Floats) -> Restart:
    """Up to three cities can only be toured one way or the other, and free tours are all alike."""
    forwards = np.arange(len(costs))
    tour = min(forwards, forwards[::-1], key=functools.partial(tour_length, costs))
    length = tour_length(costs, tour)
    return Restart(tour, length, True, np.eye(len(tour))[:, tour], np.array([length]))


def idle_restart(costs: Floats) -> Restart:
    """A network that has not run: every unit is off, and the cities stay in their given order."""
    tour, outputs = np.arange(len(costs)), np.broadcast_to(0.0, costs.shape)
    return Restart(tour, tour_length(costs, tour), False, outputs, np.empty(0))


def _read_off(costs: Floats, outputs: Floats, energies: Floats) -> Restart:
    """Order the cities by their strongest positions, which repairs a state that is not valid."""
    on = outputs > 0.5
    valid = bool(np.all(on.sum(axis=0) == 1) and np.all(on.sum(axis=1) == 1))
    tour = np.lexsort((outputs @ np.arange(len(costs)), outputs.argmax(axis=1)))
    return Restart(tour, tour_length(costs, tour), valid, outputs, energies)
