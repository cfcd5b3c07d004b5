"""HopfieldJobShopScheduler beside dispatching rules, random priorities and OR-Tools CP-SAT.

Needs SKRNN_DATA, with jobshop/ in it, and the `ortools` package.
"""

import argparse
import csv
import os
import time
from pathlib import Path

import numpy as np
from ortools.sat.python import cp_model
from reporting import print_machine, print_table, verdict
from threadpoolctl import threadpool_limits

from skrnn.hopfield import HopfieldJobShopScheduler
from skrnn.hopfield._jobshop.network import PATIENCE
from skrnn.hopfield._jobshop.polish import polish_schedule
from skrnn.hopfield._jobshop.shop import Shop
from skrnn.io import read_jobshop

MAKESPANS = ["network", "polished", "best rule", "random", "random polished", "CP-SAT"]
SECONDS = ["network s", "polished s", "CP-SAT s"]


def best_rule(shop):
    """Shortest or longest operation, most or least work left, most operations left."""
    operations_left = Shop(shop.jobs, shop.machines, np.ones(len(shop.jobs))).work_left
    rules = [shop.durations, -shop.durations, -shop.work_left, shop.work_left, -operations_left]
    return min(shop.makespans(shop.decode(np.array(rules), wait)).min() for wait in (0, 1))


def random_priorities(shop, seconds, rng):
    """The best schedule of each thousand, shortest first, from as many as the time allows."""
    deadline, found = time.perf_counter() + seconds, []
    while time.perf_counter() < deadline:
        starts = shop.decode(rng.random((1000, len(shop.jobs))), PATIENCE)
        found.append(starts[shop.makespans(starts).argmin()])
    return sorted(found, key=shop.makespans)


def cp_sat(X, seconds):
    model, horizon = cp_model.CpModel(), int(X[:, 2].sum())
    makespan = model.new_int_var(0, horizon, "")
    starts = [model.new_int_var(0, horizon, "") for _ in X]
    on_machine = {}
    for row, (job, machine, duration) in enumerate(X.tolist()):
        interval = model.new_fixed_size_interval_var(starts[row], duration, "")
        on_machine.setdefault(machine, []).append(interval)
        continues = row + 1 < len(X) and X[row + 1, 0] == job
        model.add(starts[row] + duration <= (starts[row + 1] if continues else makespan))
    for intervals in on_machine.values():
        model.add_no_overlap(intervals)
    model.minimize(makespan)
    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds
    solver.parameters.num_workers = 1
    solver.solve(model)
    return solver.objective_value


def timed(function, *arguments):
    began = time.perf_counter()
    return function(*arguments), time.perf_counter() - began


def compare(X, seed):
    """Return the figures of MAKESPANS and SECONDS."""
    shop = Shop(X[:, 0], X[:, 1], X[:, 2].astype(float))
    alone, alone_seconds = timed(HopfieldJobShopScheduler(polish=False, random_state=seed).fit, X)
    polished, seconds = timed(HopfieldJobShopScheduler(random_state=seed).fit, X)
    random = random_priorities(shop, alone_seconds, np.random.default_rng(seed))
    # The scheduler polishes the best of each of its four batches.
    random_polished = min(shop.makespans(polish_schedule(shop, starts)) for starts in random[:4])
    exact, exact_seconds = timed(cp_sat, X, 10)
    rivals = [best_rule(shop), shop.makespans(random[0]), random_polished, exact]
    return [alone.makespan_, polished.makespan_, *rivals, alone_seconds, seconds, exact_seconds]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="runs to average over")
    seeds = range(parser.parse_args().seeds)
    folder = Path(os.environ["SKRNN_DATA"], "jobshop")
    with (folder / "optima.tsv").open() as file:
        optima = {row["name"]: int(row["optimum"]) for row in csv.DictReader(file, delimiter="\t")}
    print_machine()
    results = {
        name: np.mean([compare(read_jobshop(folder / name), seed) for seed in seeds], axis=0)
        for name in optima
    }
    split = len(MAKESPANS)
    rows = [
        [name, optima[name], *(f"{x:.1f}" for x in row[:split]), *(f"{x:.2f}" for x in row[split:])]
        for name, row in results.items()
    ]
    lawrence = [name for name in optima if name.startswith("la")]
    gaps = np.mean([100 * (results[name][:split] / optima[name] - 1) for name in lawrence], axis=0)
    rows.append(["la01-la05, mean gap", "", *(f"{gap:.2f}%" for gap in gaps), "", "", ""])
    print_table(["instance", "optimum", *MAKESPANS, *SECONDS], rows)
    targets = [
        ("ft06 at most 57", results["ft06"][0] <= 57),
        ("la01-la05 within 3%", gaps[0] <= 3),
        ("la01-la05 better than the best rule", gaps[0] < gaps[2]),
        ("la01-la05 better than random priorities", gaps[0] < gaps[3]),
    ]
    print_table(["target, before polishing", ""], ([name, verdict(met)] for name, met in targets))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
