"""HopfieldTSPSolver on TSPLIB, beside nearest neighbour with the same polishing, and LKH.

Needs SKRNN_DATA, with tsplib/ in it, and the `elkai` package.
"""

import argparse
import csv
import os
import time
from pathlib import Path

import elkai
import numpy as np
from reporting import print_machine, print_table, verdict
from threadpoolctl import threadpool_limits

from skrnn.hopfield import HopfieldTSPSolver
from skrnn.hopfield._tsp.polish import Polisher
from skrnn.hopfield._tsp.tours import nearest_neighbour_tour, tour_length
from skrnn.hopfield.tsp import KICKS_PER_CITY
from skrnn.io import read_tsplib

COLUMNS = ["network", "polished", "seconds", "NN", "NN polished", "seconds", "LKH", "seconds"]


def compare(distances, optimum, seed):
    """Return our gaps (in per cent) and seconds, nearest neighbour's, and whether ours is valid."""

    def gap(*tours):
        return 100 * (min(tour_length(distances, tour) for tour in tours) / optimum - 1)

    began = time.perf_counter()
    solver = HopfieldTSPSolver(metric="precomputed", random_state=seed).fit(distances)
    ours = [gap(solver.network_tour_), gap(solver.tour_), time.perf_counter() - began]

    began = time.perf_counter()
    rng = np.random.default_rng(seed)
    starts = rng.permutation(len(distances))[:12]
    greedy = [nearest_neighbour_tour(distances, start) for start in starts]
    polished = Polisher(distances.astype(float)).polish(
        greedy, KICKS_PER_CITY * len(distances), rng
    )
    simple = [gap(*greedy), gap(polished), time.perf_counter() - began]

    return [*ours, *simple, solver.network_valid_]


def lkh(distances, optimum):
    """LKH's gap and seconds, with elkai's defaults. It takes no seed, so it runs once."""
    matrix = elkai.DistanceMatrix(distances.tolist())
    began = time.perf_counter()
    tour = np.array(matrix.solve_tsp()[:-1])
    return 100 * (tour_length(distances, tour) / optimum - 1), time.perf_counter() - began


def textbook_networks(instances):
    for method in ("hopfield_tank", "discrete"):
        began = time.perf_counter()
        solver = HopfieldTSPSolver(method=method, metric="precomputed", random_state=0)
        results = []
        for distances, optimum in instances:
            solver.fit(distances)
            lengths = np.array([solver.network_tour_length_, solver.tour_length_])
            results.append([*(100 * (lengths / optimum - 1)), solver.network_valid_])
        alone, polished, valid = np.mean(results, axis=0)
        seconds = time.perf_counter() - began
        yield method, f"{alone:.1f}", f"{polished:.2f}", f"{valid:.0%}", f"{seconds:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="runs to average over")
    parser.add_argument("--textbook", action="store_true", help="measure the other two methods")
    options = parser.parse_args()
    folder = Path(os.environ["SKRNN_DATA"], "tsplib")
    with (folder / "optima.tsv").open() as file:
        optima = {row["name"]: int(row["optimum"]) for row in csv.DictReader(file, delimiter="\t")}
    paths = {name: next(folder.glob(f"{name}.*tsp")) for name in optima}
    instances = {name: (read_tsplib(paths[name]).distances, optima[name]) for name in optima}
    small = [
        name for name in optima if paths[name].suffix == ".tsp" and len(instances[name][0]) <= 100
    ]
    print_machine()
    if options.textbook:
        rows = textbook_networks([instances[name] for name in small])
        print_table(["method", "network", "polished", "valid", "seconds"], rows)
        return

    results = {}
    for name, instance in instances.items():
        *figures, valid = np.mean(
            [compare(*instance, seed) for seed in range(options.seeds)], axis=0
        )
        results[name] = [*figures, *lkh(*instance), valid]
    summary = np.mean([results[name] for name in small], axis=0)
    summary[[2, 5, 7]] *= len(small)
    results[f"{len(small)} symmetric, up to 100 cities"] = summary
    print_table(
        ["instance", *COLUMNS, "valid"],
        (
            [name, *(f"{x:.2f}" for x in row[:-1]), f"{row[-1]:.0%}"]
            for name, row in results.items()
        ),
    )
    targets = [
        ("up to 100 cities, network alone (%)", summary[0], 3),
        ("up to 100 cities, polished (%)", summary[1], 0.5),
        ("up to 100 cities, time over LKH's", summary[2] / summary[7], 3),
        ("pcb442, network alone (%)", results["pcb442"][0], 15),
        ("pcb442, polished (%)", results["pcb442"][1], 3),
        ("ftv33, polished (%)", results["ftv33"][1], 4),
    ]
    print_table(
        ["target", "measured", "at most", ""],
        ([name, f"{value:.2f}", most, verdict(value <= most)] for name, value, most in targets),
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
