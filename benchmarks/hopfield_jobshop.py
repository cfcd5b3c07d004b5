"""HopfieldJobShopScheduler beside other starts for its polishing, and beside OR-Tools CP-SAT.

Needs SKRNN_DATA, with jobshop/ in it, and the `ortools` package. The parts are

    small   the defaults on the classic small shops, and the network alone beside dispatching rules
    large   15 x 15 to 100 x 20, each method with the same time
    limits  how closely max_time is kept on the largest shops
"""

import argparse
import threading
import time
import warnings

import numpy as np
from local_data import local_file, read_optima
from ortools.sat.python import cp_model
from reporting import print_machine, print_table, print_targets
from threadpoolctl import threadpool_limits
from timing import cpu_timed

from skrnn.hopfield import HopfieldJobShopScheduler
from skrnn.hopfield._jobshop.network import decoder_patience
from skrnn.hopfield._jobshop.polish import POPULATION, polish_schedules
from skrnn.hopfield._jobshop.shop import Shop
from skrnn.io import read_jobshop

SMALL = ["ft06", "ft10", "la01", "la02", "la03", "la04", "la05"]
LARGE = ["ta01", "ta51", "30x20", "100x20"]
TARGETS = {"ta01": 1265, "ta51": 2810}
# No one set-up is the strongest at every size, so each gets the whole time and the best counts.
# In equal CPU time these two beat the defaults, on 1, 2 or 8 workers.
CP_SAT_SET_UPS = {
    "tree search": {
        "num_workers": 1,
        "linearization_level": 0,
        "use_dynamic_precedence_in_disjunctive": True,
        "max_size_to_create_precedence_literals_in_disjunctive": 0,
    },
    "LNS": {"num_workers": 1, "interleave_search": True, "use_lns_only": True},
}


def load(name):
    """A published shop, or for a name such as "30x20" one drawn as Taillard drew his."""
    if "x" not in name:
        return read_jobshop(local_file(f"jobshop/{name}"))
    jobs, machines = map(int, name.split("x"))
    rng = np.random.default_rng(1993)
    routes = np.concatenate([rng.permutation(machines) for _ in range(jobs)])
    durations = rng.integers(1, 100, len(routes))
    return np.column_stack([np.arange(len(routes)) // machines, routes, durations])


def as_shop(X):
    return Shop(X[:, 0], X[:, 1], X[:, 2].astype(float))


def best_rule(shop):
    """Shortest or longest operation, most or least work left, most operations left."""
    operations_left = Shop(shop.jobs, shop.machines, np.ones(len(shop.jobs))).work_left
    rules = [shop.durations, -shop.durations, -shop.work_left, shop.work_left, -operations_left]
    starts = np.concatenate([shop.decode(np.array(rules), wait) for wait in (0, 1)])
    return min(starts, key=shop.makespan)


def best_of_random_priorities(shop, seconds, rng):
    deadline, best = time.process_time() + seconds, np.inf
    while best == np.inf or time.process_time() < deadline:
        starts = shop.decode(rng.random((500, len(shop.jobs))), decoder_patience(shop))
        best = min(best, shop.makespan(starts).min())
    return best


def greedy_starts(shop, rng):
    """Most work remaining: as it is, and with enough noise to fill the polishing's population."""
    noise = rng.normal(0, shop.durations.mean(), (POPULATION - 1, len(shop.jobs)))
    return [shop.greedy, *shop.decode(noise - shop.work_left, patience=0)]


def random_starts(shop, rng):
    return list(shop.decode(rng.random((POPULATION, len(shop.jobs))), patience=0))


def polish_from(make_starts, shop, seconds, seed):
    """The scheduler's polishing, with the network's time as well as its own."""
    deadline = time.time() + seconds
    starts = make_starts(shop, np.random.default_rng(seed))
    return shop.makespan(polish_schedules(shop, starts, seed, deadline))


def cp_sat(X, seconds, parameters):
    """The makespan after so much CPU time, over all threads, from the best rule's schedule."""
    shop = as_shop(X)
    hint = best_rule(shop)
    model, horizon = cp_model.CpModel(), int(shop.makespan(hint))
    makespan = model.new_int_var(int(shop.lower_bound), horizon, "")
    model.add_hint(makespan, horizon)
    starts = [model.new_int_var(0, horizon, "") for _ in X]
    on_machine = {}
    for row, (job, machine, duration) in enumerate(X.tolist()):
        model.add_hint(starts[row], int(hint[row]))
        interval = model.new_fixed_size_interval_var(starts[row], duration, "")
        on_machine.setdefault(machine, []).append(interval)
        continues = row + 1 < len(X) and X[row + 1, 0] == job
        model.add(starts[row] + duration <= (starts[row + 1] if continues else makespan))
    for intervals in on_machine.values():
        model.add_no_overlap(intervals)
    model.minimize(makespan)
    solver, statuses = cp_model.CpSolver(), []
    for name, value in parameters.items():
        setattr(solver.parameters, name, value)
    deadline = time.process_time() + seconds
    thread = threading.Thread(target=lambda: statuses.append(solver.solve(model)))
    thread.start()
    while thread.is_alive():
        thread.join(0.02)
        if time.process_time() > deadline:
            solver.stop_search()
    solved = statuses[0] in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return solver.objective_value if solved else horizon


def small_shop(X, seed):
    """Four makespans, and the seconds that the second took."""
    shop = as_shop(X)
    alone, alone_seconds = cpu_timed(
        HopfieldJobShopScheduler(polish=False, random_state=seed).fit, X
    )
    polished, seconds = cpu_timed(HopfieldJobShopScheduler(random_state=seed).fit, X)
    random = best_of_random_priorities(shop, alone_seconds, np.random.default_rng(seed))
    return alone.makespan_, polished.makespan_, shop.makespan(best_rule(shop)), random, seconds


def small_shops(options):
    optima, means, rows = read_optima("jobshop"), {}, []
    for name in SMALL:
        X = load(name)
        *means[name], seconds = np.mean([small_shop(X, seed) for seed in range(options.seeds)], 0)
        exact, exact_seconds = cpu_timed(cp_sat, X, options.seconds, CP_SAT_SET_UPS["tree search"])
        figures = [f"{x:.1f}" for x in (*means[name], exact)]
        rows.append([name, optima[name], *figures, f"{seconds:.2f}", f"{exact_seconds:.2f}"])
    gaps = np.mean([100 * (np.array(means[name]) / optima[name] - 1) for name in SMALL[2:]], 0)
    rows.append(["la01-la05, mean gap", "", *(f"{gap:.2f}%" for gap in gaps), "", "", ""])
    header = ["network", "polished", "best rule", "random", "CP-SAT", "polished s", "CP-SAT s"]
    print_table(["shop", "optimum", *header], rows)
    yield "the network alone: ft06 at most 57", means["ft06"][0] <= 57
    yield "the network alone: la01-la05 within 3%", gaps[0] <= 3
    yield "the network alone: la01-la05 better than the best rule", gaps[0] < gaps[2]
    yield "the network alone: la01-la05 better than random priorities", gaps[0] < gaps[3]


def large_shop(X, seconds, seed):
    """The network's own makespan, and (makespan, seconds) for each start of the polishing."""
    fitted, spent = cpu_timed(HopfieldJobShopScheduler(max_time=seconds, random_state=seed).fit, X)
    controls = [
        cpu_timed(polish_from, starts, as_shop(X), seconds, seed)
        for starts in (greedy_starts, random_starts)
    ]
    return fitted.network_makespan_, [(fitted.makespan_, spent), *controls]


def describe(runs):
    """The mean makespan, its standard error, and the mean seconds."""
    makespans, seconds = runs.T
    error = f" ± {makespans.std(ddof=1) / len(runs) ** 0.5:.1f}" if len(runs) > 1 else ""
    return f"{makespans.mean():.1f}{error} ({seconds.mean():.1f} s)"


def large_shops(options):
    optima, targets = read_optima("jobshop"), []

    def row(name):
        X = load(name)
        results = [large_shop(X, options.seconds, seed) for seed in range(options.seeds)]
        alone, runs = (np.array(part) for part in zip(*results, strict=True))
        ours, *controls = runs[..., 0].mean(axis=0)
        worst = runs[:, 0, 0].max()
        if name in TARGETS:
            targets.append((f"{name} at most {TARGETS[name]}, every seed", worst <= TARGETS[name]))
        targets.append((f"{name} shorter than from greedy or random starts", ours < min(controls)))
        if (runs[:, 0, 0] == as_shop(X).lower_bound).all():
            seconds, *others = runs[..., 1].mean(axis=0)
            targets.append((f"{name} optimal sooner than from those", seconds < min(others)))
        exact = {
            set_up: cp_sat(X, options.seconds, parameters)
            for set_up, parameters in CP_SAT_SET_UPS.items()
            if not options.no_cp_sat
        }
        best = min(exact, key=exact.get, default=None)
        return [
            *(name, optima.get(name, f"at least {as_shop(X).lower_bound:.0f}")),
            *(f"{alone.mean():.1f}", describe(runs[:, 0]), f"{worst:.0f}"),
            *(describe(runs[:, 1]), describe(runs[:, 2])),
            f"{exact[best]:.0f} ({best})" if exact else "",
        ]

    header = ["network", "polished", "worst seed", "from greedy", "from random", "CP-SAT"]
    print_table([f"shop, in {options.seconds:g} s", "optimum", *header], map(row, options.shops))
    return targets


def time_limits(options):
    rows = []
    for name, max_time in [("100x20", 10), ("100x100", 1), ("500x20", 1)]:
        scheduler, began = HopfieldJobShopScheduler(max_time=max_time, random_state=0), time.time()
        with warnings.catch_warnings(record=True) as unfinished:
            warnings.simplefilter("always")
            scheduler.fit(load(name))
        seconds = time.time() - began
        figures = f"{seconds:.2f}", f"{scheduler.makespan_:.0f}", "no" if unfinished else "yes"
        rows.append([name, max_time, *figures])
        yield f"{name} keeps to max_time={max_time}", seconds < max_time + 0.2
        if max_time == 10:
            yield f"the network finishes {name} in that time", not unfinished
    print_table(["shop", "max_time", "s", "makespan", "network finished"], rows)


def main():
    parts = {"small": small_shops, "large": large_shops, "limits": time_limits}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--shops", nargs="+", default=LARGE, help="large ones: names, or as 20x15")
    parser.add_argument("--seeds", type=int, default=3, help="runs to average over")
    parser.add_argument("--seconds", type=float, default=10, help="for each method on a large shop")
    parser.add_argument("--no-cp-sat", action="store_true", help="leave it out on the large shops")
    options = parser.parse_args()
    print_machine()
    print_targets(target for part in options.parts for target in parts[part](options))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
