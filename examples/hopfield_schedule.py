"""Schedule a job shop, an OR-Library file or a small joinery, and print each machine's day."""

import argparse
import string

from skrnn.hopfield import HopfieldJobShopScheduler
from skrnn.io import read_jobshop

JOINERY = {
    "table": [("saw", 4), ("lathe", 6), ("bench", 5), ("paint", 3)],
    "chair": [("lathe", 5), ("saw", 2), ("bench", 7), ("paint", 2)],
    "shelf": [("saw", 5), ("paint", 4), ("bench", 2)],
    "door": [("saw", 3), ("bench", 4), ("paint", 6), ("bench", 1)],
    "bowl": [("saw", 1), ("lathe", 8), ("paint", 2)],
}
CHART_WIDTH = 72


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
    print(f"makespan {scheduler.makespan_:g}; before polishing, {scheduler.network_makespan_:g}")

    jobs = dict.fromkeys(job for job, _, _ in X)
    letters = {job: string.ascii_letters[number % 52] for number, job in enumerate(jobs)}
    scale, chart = CHART_WIDTH / scheduler.makespan_, {}
    for (job, machine, duration), start in zip(X, scheduler.start_times_, strict=True):
        left, right = round(scale * start), round(scale * (start + duration))
        chart.setdefault(machine, ["."] * CHART_WIDTH)[left:right] = letters[job] * (right - left)
    for machine, row in chart.items():
        print(f"{machine:>6} {''.join(row)}")
    print(", ".join(f"{letter}: {job}" for job, letter in letters.items()))


if __name__ == "__main__":
    main()
