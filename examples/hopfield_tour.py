"""Find a short tour of a TSPLIB instance: the file named, or else berlin52 from SKRNN_DATA."""

import argparse
import os
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from skrnn.hopfield import HopfieldTSPSolver
from skrnn.io import read_tsplib


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", type=Path, help="a .tsp or .atsp file")
    parser.add_argument("--quick", action="store_true", help="make only two restarts")
    options = parser.parse_args()
    path = options.path or Path(os.environ.get("SKRNN_DATA", ""), "tsplib", "berlin52.tsp")

    if options.path or path.exists():
        instance = read_tsplib(path)
        name, distances = instance.name, instance.distances
    else:
        points = np.random.default_rng(0).uniform(0, 1000, (50, 2))
        name, distances = "Random points, since no file was found", cdist(points, points)

    n_init = 2 if options.quick else "auto"
    solver = HopfieldTSPSolver(metric="precomputed", n_init=n_init, random_state=0).fit(distances)
    state = "a valid tour" if solver.network_valid_ else "after repair"
    print(f"{name}: {len(distances)} cities")
    print(f"network:  {solver.network_tour_length_:.0f} ({state})")
    print(f"polished: {solver.tour_length_:.0f}")
    if (published := path.with_suffix(".opt.tour")).exists():
        best = read_tsplib(published).tour
        print(f"optimum:  {distances[best, np.roll(best, -1)].sum()}")
    print("tour:", *solver.tour_)


if __name__ == "__main__":
    main()
