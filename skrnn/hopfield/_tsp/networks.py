"""Run any of the travelling salesman networks, and read a tour from where it ends."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array

from skrnn._core.arrays import Floats, Ints
from skrnn.hopfield._restarts import has_passed, run_restarts, time_left
from skrnn.hopfield._tsp import banded, mean_field, penalty_networks
from skrnn.hopfield._tsp.costs import Costs
from skrnn.hopfield._tsp.distances import SpaceCosts

MAX_UNBANDED_CITIES = 150
MAX_UNBANDED_IRREGULAR_CITIES = 1_000
BANDED_RESTARTS = 3
UNITS_PER_BATCH = 100_000  # what stays in the processor's cache

NETWORKS = {
    "mean_field": mean_field.anneal,
    "hopfield_tank": penalty_networks.relax,
    "discrete": penalty_networks.descend,
}


class NetworkResults(NamedTuple):
    """The final state of the best of some restarts, and what they all give to local search."""

    tour: Ints
    length: float
    valid: bool
    outputs: csr_array  # (city, position)
    energies: Floats
    tours: list[Ints]
    edges: Ints  # (edge, 2): those of the tours, and others that are likely

    def merged(self, other: "NetworkResults") -> "NetworkResults":
        best = min(self, other, key=lambda results: (not results.valid, results.length))
        edges = np.unique(np.vstack([self.edges, other.edges]), axis=0)
        return best._replace(tours=self.tours + other.tours, edges=edges)


def run_network(
    method: str, costs: Costs, n_init: int | str, seed: int, deadline: float, n_jobs: int | None
) -> tuple[NetworkResults, bool]:
    """Return what the restarts found, and whether they finished in time."""
    n, in_order = len(costs), np.arange(len(costs))
    if n <= 3 or not costs.length(in_order):  # one tour in each direction, or none is shorter
        tour = min(in_order, in_order[::-1], key=costs.length)
        outputs = csr_array((np.ones(n), (tour, in_order)))
        return _decode(costs, outputs, np.array([costs.length(tour)])), True
    if _is_banded(method, costs):
        restarts, batch_size, min_seconds = BANDED_RESTARTS, 1, n / 6_000
    else:
        restarts, min_seconds = min(max(1_800 // n, 2), 12), n**3 / 2e9
        batch_size = min(max(UNITS_PER_BATCH // n**2, 1), 12)
    # A restart's set-up cannot be interrupted, so one that no machine could finish is not begun.
    if min_seconds > time_left(deadline):
        return _decode(costs, csr_array((n, n)), np.empty(0)), False
    batches = run_restarts(
        partial(run_batch, method, costs, deadline),
        restarts if isinstance(n_init, str) else n_init,
        batch_size,
        random_state=seed,
        deadline=deadline,
        n_jobs=n_jobs,
    )
    return reduce(NetworkResults.merged, batches), not has_passed(deadline)


def _is_banded(method: str, costs: Costs) -> bool:
    """Whether to use `banded`, which needs map-like costs unless all units are too many."""
    if isinstance(costs, SpaceCosts):
        return True
    if method != "mean_field" or len(costs) <= MAX_UNBANDED_CITIES:
        return False
    return len(costs) > MAX_UNBANDED_IRREGULAR_CITIES or costs.is_like_a_map


def run_batch(
    method: str, costs: Costs, deadline: float, size: int, rng: np.random.Generator
) -> NetworkResults:
    if _is_banded(method, costs):  # a batch is one restart
        v, energies, likely = banded.anneal(costs, rng, deadline)
        return _decode(costs, _with_city_0(v), energies, likely)
    states, energies = NETWORKS[method](costs.edges, size, rng, deadline)
    outputs = map(_with_city_0 if method == "mean_field" else csr_array, states)
    return reduce(NetworkResults.merged, map(partial(_decode, costs), outputs, energies))


def _with_city_0(v: Floats | csr_array) -> csr_array:
    """Mean-field annealing's free units, (position, city), as all units, (city, position)."""
    units, n = coo_array(v), v.shape[1] + 1
    cities, positions = np.r_[0, 1 + units.col], np.r_[0, 1 + units.row]
    return csr_array((np.r_[1, units.data], (cities, positions)), shape=(n, n))


def _decode(costs: Costs, outputs: csr_array, energies: Floats, *likely: Ints) -> NetworkResults:
    """Order the cities by their strongest positions, which repairs a state that is not valid."""
    on = outputs > 0.5
    valid = bool(np.all(on.sum(axis=0) == 1) and np.all(on.sum(axis=1) == 1))
    tour = np.lexsort((outputs @ np.arange(len(costs)), outputs.argmax(axis=1).ravel()))
    edges = np.vstack([*likely, np.c_[tour, np.roll(tour, -1)]])
    return NetworkResults(tour, costs.length(tour), valid, outputs, energies, [tour], edges)
