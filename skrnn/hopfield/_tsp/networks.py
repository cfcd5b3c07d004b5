"""Run any of the travelling salesman networks, and read a tour from where it ends."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._tsp import banded, mean_field, penalty_networks
from skrnn.hopfield._tsp.costs import Costs, MatrixCosts

MAX_UNBANDED_CITIES = 150
MAX_UNBANDED_IRREGULAR_CITIES = 1_000
BANDED_RESTARTS = 3
UNITS_PER_BATCH = 100_000  # what stays in the processor's cache

NETWORKS = {
    "mean_field": mean_field.anneal,
    "hopfield_tank": penalty_networks.relax,
    "discrete": penalty_networks.descend,
}


class Restart(NamedTuple):
    """The final state of one run of a network."""

    tour: Ints
    length: float
    valid: bool
    outputs: csr_array  # (city, position)
    energies: Floats

    def rank(self) -> tuple[bool, float]:
        return not self.valid, self.length


class NetworkResults(NamedTuple):
    """The results of some restarts, which are the input to local search."""

    best: Restart
    tours: list[Ints]
    likely_edges: Ints = np.empty((0, 2), np.intp)

    def merged(self, other: "NetworkResults") -> "NetworkResults":
        best = min(self.best, other.best, key=Restart.rank)
        edges = np.unique(np.vstack([self.likely_edges, other.likely_edges]), axis=0)
        return NetworkResults(best, self.tours + other.tours, edges)

    def suggested_edges(self) -> Ints:
        """The likely edges, and those of the tours."""
        return np.vstack([self.likely_edges, *(np.c_[t, np.roll(t, -1)] for t in self.tours)])


class RestartPlan(NamedTuple):
    restarts: int  # for n_init="auto"
    batch_size: int
    min_seconds: float  # no machine runs a restart in less


def is_banded(method: str, costs: Costs) -> bool:
    """Whether to use `banded`, which needs map-like costs unless all units are too many."""
    if not isinstance(costs, MatrixCosts):
        return True
    if method != "mean_field" or len(costs) <= MAX_UNBANDED_CITIES:
        return False
    return len(costs) > MAX_UNBANDED_IRREGULAR_CITIES or costs.is_like_a_map


def plan_restarts(method: str, costs: Costs) -> RestartPlan:
    n = len(costs)
    if is_banded(method, costs):
        return RestartPlan(BANDED_RESTARTS, 1, n / 6_000)
    batch_size = min(max(UNITS_PER_BATCH // n**2, 1), 12)
    return RestartPlan(min(max(1_800 // n, 2), 12), batch_size, n**3 / 2e9)


def run_batch(
    method: str, costs: Costs, deadline: float, size: int, rng: np.random.Generator
) -> NetworkResults:
    """Run `size` restarts, which is at most the batch size from `plan_restarts`."""
    if isinstance(costs, MatrixCosts) and not is_banded(method, costs):
        runs = zip(*NETWORKS[method](costs.matrix, size, rng, deadline), strict=True)
        restarts = [_decode(costs, csr_array(outputs), energies) for outputs, energies in runs]
        return NetworkResults(min(restarts, key=Restart.rank), [each.tour for each in restarts])
    outputs, energies, likely_edges = banded.anneal(costs, rng, deadline)
    restart = _decode(costs, outputs, energies)
    return NetworkResults(restart, [restart.tour], likely_edges)


def trivial_results(costs: Costs) -> NetworkResults:
    """Up to three cities have only one tour in each direction, and zero-cost tours all tie."""
    forwards = np.arange(len(costs))
    tour = min(forwards, forwards[::-1], key=costs.length)
    outputs, length = csr_array((np.ones(len(tour)), (tour, forwards))), costs.length(tour)
    return NetworkResults(Restart(tour, length, True, outputs, np.array([length])), [tour])


def skipped_results(costs: Costs) -> NetworkResults:
    """A network that has not run: every unit is off, and the cities stay in their given order."""
    tour, outputs = np.arange(len(costs)), csr_array((len(costs), len(costs)))
    return NetworkResults(Restart(tour, costs.length(tour), False, outputs, np.empty(0)), [tour])


def _decode(costs: Costs, outputs: csr_array, energies: Floats) -> Restart:
    """Order the cities by their strongest positions, which repairs a state that is not valid."""
    on = outputs > 0.5
    valid = bool(np.all(on.sum(axis=0) == 1) and np.all(on.sum(axis=1) == 1))
    tour = np.lexsort((outputs @ np.arange(len(costs)), outputs.argmax(axis=1).ravel()))
    return Restart(tour, costs.length(tour), valid, outputs, energies)
