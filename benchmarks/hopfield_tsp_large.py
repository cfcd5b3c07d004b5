"""HopfieldTSPSolver from 442 to 10,000 cities, beside other starts for its polishing, and LKH.

Each other start is polished for the whole time that the solver took, its network's included. It is
tried with one tour and with as many as the network has restarts, and the better mean counts.

Needs SKRNN_DATA, with tsplib/ in it, and the `elkai` package.
"""

import argparse
import multiprocessing
import sys
import time

import numpy as np
from local_data import read_optima
from peak_memory import peak_bytes
from reporting import print_machine, print_table, print_targets
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array
from scipy.sparse.csgraph import depth_first_order
from threadpoolctl import threadpool_limits
from tsp_instances import distances_of, gap, lkh

from skrnn.hopfield import HopfieldTSPSolver
from skrnn.hopfield._tsp.costs import Costs
from skrnn.hopfield._tsp.networks import BANDED_RESTARTS
from skrnn.hopfield._tsp.polish import Polisher

NAMES = ["pcb442", "pr1002", "u2152"]


def nearest_neighbour(matrix, rng):
    cities = rng.permutation(len(matrix))
    return cities[Costs(matrix[np.ix_(cities, cities)]).nearest_neighbour_tour()]


def greedy_edges(matrix, rng):
    """Take the shortest legs that keep the cities in paths. Slight noise varies the result."""
    n = len(matrix)
    degrees, paths, legs = np.zeros(n, int), DisjointSet(range(n)), []
    while paths.n_subsets > 1:
        ends = np.flatnonzero(degrees < 2)
        count = min(8, len(ends) - 1)
        others = ends[matrix[np.ix_(ends, ends)].argpartition(count)[:, : count + 1]]
        pairs = np.c_[ends.repeat(count + 1), others.ravel()]
        lengths = matrix[tuple(pairs.T)] * rng.uniform(1, 1.05, len(pairs))
        for a, b in pairs[lengths.argsort()].tolist():
            if degrees[a] < 2 and degrees[b] < 2 and paths.merge(a, b):
                degrees[[a, b]] += 1
                legs.append((a, b))
    path = coo_array((np.ones(n - 1), np.transpose(legs)), (n, n)).tocsr()
    return depth_first_order(path, degrees.argmin(), directed=False)[0]


def random_order(matrix, rng):
    return rng.permutation(len(matrix))


STARTS = {"nearest neighbour": nearest_neighbour, "greedy": greedy_edges, "random": random_order}


def polish_from(start, count, distances, seconds, seed):
    """The solver's polishing, which tries these tours' legs as it does those of the network's."""
    deadline, rng = time.time() + seconds, np.random.default_rng(seed)
    matrix = distances.astype(float)
    tours = [start(matrix, rng) for _ in range(count)]
    legs = np.vstack([np.c_[tour, np.roll(tour, -1)] for tour in tours])
    suggested = legs[:0] if start is random_order else legs
    return Polisher(Costs(matrix), suggested, deadline).polish(tours, sys.maxsize, rng)


def compare(distances, optimum, seed):
    """The solver's two gaps and its seconds, and then the gap from each start and count."""
    began = time.time()
    solver = HopfieldTSPSolver(metric="precomputed", random_state=seed).fit(distances)
    seconds = time.time() - began
    tours = [solver.network_tour_, solver.tour_]
    for start in STARTS.values():
        tours += [polish_from(start, n, distances, seconds, seed) for n in (1, BANDED_RESTARTS)]
    alone, polished, *others = (gap(distances, tour, optimum) for tour in tours)
    return alone, polished, seconds, *others


def library_instances(options):
    results = {}

    def row(name):
        distances, optimum = distances_of(name), read_optima("tsplib")[name]
        means = np.mean([compare(distances, optimum, seed) for seed in range(options.seeds)], 0)
        results[name] = np.r_[means[:3], means[3:].reshape(-1, 2).min(axis=1)]
        return [name, *(f"{x:.2f}" for x in (*results[name], *lkh(distances, optimum, runs=1)))]

    header = ["network", "polished", "s", *(f"from {start}" for start in STARTS), "LKH", "s"]
    print_table(["TSPLIB", *header], map(row, NAMES))
    alone, polished, seconds = results["pr1002"][:3]
    yield "pr1002: the network alone within 7%", alone <= 7
    yield "pr1002: polished within 1%, in at most 8 s", polished <= 1 and seconds <= 8
    yield "u2152: polished within 2.5%", results["u2152"][1] <= 2.5
    for name, (_, polished, _, *others) in results.items():
        for start, other in zip(STARTS, others, strict=True):
            yield f"{name}: shorter than from {start}", polished < other


def tour_square(n):
    """The two gaps, seconds and megabytes.

    The optimum is unknown. Gaps are from 0.712 sqrt(n), its limit for many cities in a unit square
    (Percus and Martin, 1996). The square's edges lengthen a tour, so the true gaps are smaller.
    """
    cities = np.random.default_rng(0).random((n, 2))
    began = time.time()
    with threadpool_limits(1):
        solver = HopfieldTSPSolver(random_state=0).fit(cities)
    lengths = np.array([solver.network_tour_length_, solver.tour_length_])
    return *100 * (lengths / (0.712 * n**0.5) - 1), time.time() - began, peak_bytes() / 1e6


def random_cities(options):
    results = {}
    for n in options.cities:
        # A process that the fork server starts does not inherit this one's peak memory.
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            results[n] = pool.apply(tour_square, [n])
    rows = ([f"{n:,}", *(f"{x:.1f}" for x in row)] for n, row in results.items())
    print_table(["random cities", "network", "polished", "s", "MB"], rows)
    if 10_000 in results:
        *_, seconds, megabytes = results[10_000]
        yield "10,000 cities in two minutes and 1 GB", seconds <= 120 and megabytes <= 1000


def main():
    parts = {"library": library_instances, "random": random_cities}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seeds", type=int, default=3, help="runs to average over")
    parser.add_argument("--cities", type=int, nargs="+", default=[10_000], help="random ones")
    options = parser.parse_args()
    print_machine()
    print_targets(target for part in options.parts for target in parts[part](options))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
