"""minimize_qubo beside D-Wave's simulated annealing, on max-cut and on constrained problems.

The annealer gets the CPU time that minimize_qubo used, and its own set-up is not counted. It is run
once for each way of splitting that time between reads and sweeps. The targets are against the split
with the smallest mean gap. That mean is over the graphs with a published best cut. Generated graphs
have none, so with --generated each takes the best of this run.

Needs the `dwave-samplers` package.
"""

import argparse

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from qubo_problems import constrained_problems, dense_graph, generated_graphs, max_cut
from reporting import print_machine, print_table, verdict
from scipy import sparse
from threadpoolctl import threadpool_limits
from timing import cpu_timed

from skrnn.datasets import fetch_gset
from skrnn.hopfield import minimize_qubo

GSET = ["G1", "G11", "G14", "G22", "G32", "G39", "G55"]
READS = {1: [1, 4, 16], 10: [1, 8]}  # the splits that are tried, for each number of seconds
CONSTRAINED_READS = [10, 100]


class Annealer:
    """D-Wave's sampler has no time limit, so the cost of a sweep is measured first."""

    def __init__(self, Q):
        terms = sparse.triu(sparse.csr_array(Q + Q.T), 1)
        self.model = dimod.BQM.from_numpy_vectors(
            Q.diagonal(), (terms.row, terms.col, terms.data), 0, "BINARY"
        )
        self.sampler = SimulatedAnnealingSampler()
        self.betas = self.sampler.sample(self.model, num_sweeps=1).info["beta_range"]
        self.set_up = self.sample(1, 1, seed=0)[1]
        sweeps, seconds = 25, 0
        while seconds < 0.1 + self.set_up / 2:
            sweeps *= 2
            seconds = self.sample(1, sweeps, seed=0)[1] - self.set_up
        self.sweeps_per_second = sweeps / seconds

    def sample(self, reads, sweeps, seed):
        options = {"num_reads": reads, "num_sweeps": sweeps, "beta_range": self.betas, "seed": seed}
        return cpu_timed(self.sampler.sample, self.model, **options)

    def minimize(self, seconds, reads, seed):
        """The lowest value and the seconds used. Each run refines the cost of a sweep."""
        sweeps = max(round(seconds * self.sweeps_per_second / reads), 1)
        samples, used = self.sample(reads, sweeps, seed)
        used = max(used - self.set_up, used / 10)
        self.sweeps_per_second = reads * sweeps / used
        return samples.record.energy.min(), used


def compare(Q, annealer, seconds, splits, seeds):
    """The mean values, and mean CPU seconds, of minimize_qubo and then of each split."""
    runs = []
    for seed in seeds:
        result, used = cpu_timed(minimize_qubo, Q, max_time=seconds, random_state=seed)
        runs.append([(result.fun, used), *(annealer.minimize(used, n, seed) for n in splits)])
    return np.mean(runs, axis=0).T


def print_cuts(graphs, reads, seeds):
    cuts, used, best = {seconds: [] for seconds in reads}, {seconds: [] for seconds in reads}, []
    for W, best_known in graphs.values():
        Q = max_cut(W)
        annealer = Annealer(Q)
        for seconds, splits in reads.items():
            values, times = compare(Q, annealer, seconds, splits, seeds)
            cuts[seconds].append(-values)
            used[seconds].append(times)
        best.append(best_known or max(found[-1].max() for found in cuts.values()))

    is_published = np.array([best_known is not None for _, best_known in graphs.values()])
    in_mean, targets = is_published | ~is_published.any(), []
    for seconds, splits in reads.items():
        found = np.array(cuts[seconds])
        gaps = 100 * np.mean(1 - found.T / best, axis=1, where=in_mean)
        rows = [
            [name, *(f"{cut:,.{len(seeds) > 1:d}f}" for cut in [top, *row])]
            for name, top, row in zip(graphs, best, found, strict=True)
        ]
        rows.append(["mean gap", "", *(f"{gap:.3f}%" for gap in gaps)])
        rows.append(["mean CPU s", "", *(f"{s:.2f}" for s in np.mean(used[seconds], axis=0))])
        print_table([f"cut in {seconds:g} s", "best", *columns(splits)], rows)
        strongest = 1 + gaps[1:].argmin()
        level = np.sum(found[:, 0] >= found[:, strongest])
        targets += [
            [f"{seconds:g} s: a smaller mean gap", "", verdict(gaps[0] < gaps[strongest])],
            [
                f"{seconds:g} s: at least its cut on three graphs in four",
                f"{level} of {len(found)}",
                verdict(level >= 0.75 * len(found)),
            ],
        ]
    print_table(["target", "", ""], targets)


def print_constrained(problems, seeds):
    def rows():
        for name, (Q, constant) in problems.items():
            values, _ = compare(Q, Annealer(Q), 1, CONSTRAINED_READS, seeds)
            yield [name, Q.shape[0], *(f"{value + constant:,.1f}" for value in values)]

    print_table(["cost and penalties in 1 s", "variables", *columns(CONSTRAINED_READS)], rows())


def columns(splits):
    return ["minimize_qubo", *(f"annealer, {n} read{'s' * (n > 1)}" for n in splits)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="runs to average over")
    parser.add_argument("--seconds", type=int, nargs="+", choices=READS, default=list(READS))
    parser.add_argument("--reads", type=int, nargs="+", help="other splits for the annealer")
    parser.add_argument("--generated", action="store_true", help="other graphs of the same kinds")
    options = parser.parse_args()
    rng, seeds = np.random.default_rng(2000), range(options.seeds)
    if options.generated:
        graphs = {name: (W, None) for name, W in generated_graphs(rng).items()}
    else:
        graphs = {name: fetch_gset(name) for name in GSET}
        graphs["dense ±1, 2,000"] = dense_graph(2000, rng), None
    print_machine()
    print_cuts(graphs, {s: options.reads or READS[s] for s in options.seconds}, seeds)
    print_constrained(constrained_problems(np.random.default_rng(2000)), seeds)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
