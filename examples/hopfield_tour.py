"""
A travelling salesman's tour
============================

Find a short tour of a TSPLIB instance. Name a file on the command line, or leave it out to use
berlin52.
"""

import argparse

import matplotlib.pyplot as plt

from skrnn import HopfieldTSPSolver
from skrnn.datasets import fetch_tsplib
from skrnn.io import read_tsplib
from skrnn.plot import plot_tour


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", help="a .tsp or .atsp file")
    parser.add_argument("--quick", action="store_true", help="make only two restarts")
    options = parser.parse_args()
    instance = read_tsplib(options.path) if options.path else fetch_tsplib("berlin52")

    n_init = 2 if options.quick else "auto"
    solver = HopfieldTSPSolver(metric="precomputed", n_init=n_init, random_state=0)
    solver.fit(instance.distances)
    state = "a valid tour" if solver.network_valid_ else "after repair"
    print(f"{instance.name}: {len(solver.tour_)} cities")
    print(f"network:  {solver.network_tour_length_:.0f} ({state})")
    print(f"polished: {solver.tour_length_:.0f}")
    print("tour:", *solver.tour_)

    if instance.coordinates is not None:
        plot_tour(solver, instance.coordinates[:, :2])
        plt.savefig("hopfield_tour.png", dpi=110)


if __name__ == "__main__":
    main()
