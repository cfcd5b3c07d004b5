"""
Job-shop scheduling
===================

Schedule a job shop and draw its Gantt chart. Name a file in OR-Library's format on the command
line, or leave it out to schedule a small joinery.
"""

import argparse

import matplotlib.pyplot as plt

from skrnn import HopfieldJobShopScheduler
from skrnn.io import read_jobshop
from skrnn.plot import plot_schedule

JOINERY = {
    "table": [("saw", 4), ("lathe", 6), ("bench", 5), ("paint", 3)],
    "chair": [("lathe", 5), ("saw", 2), ("bench", 7), ("paint", 2)],
    "shelf": [("saw", 5), ("paint", 4), ("bench", 2)],
    "door": [("saw", 3), ("bench", 4), ("paint", 6), ("bench", 1)],
    "bowl": [("saw", 1), ("lathe", 8), ("paint", 2)],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", nargs="?", help="a job shop in OR-Library's format")
    parser.add_argument("--quick", action="store_true", help="make only four restarts")
    options = parser.parse_args()
    if options.path:
        X = read_jobshop(options.path).tolist()
    else:
        X = [(job, *step) for job, steps in JOINERY.items() for step in steps]

    n_init = 4 if options.quick else "auto"
    scheduler = HopfieldJobShopScheduler(n_init=n_init, random_state=0).fit(X)
    print(f"makespan {scheduler.makespan_:g}; before local search, {scheduler.network_makespan_:g}")

    plot_schedule(X, scheduler.start_times_)
    plt.savefig("hopfield_schedule.png", dpi=110)


if __name__ == "__main__":
    main()
