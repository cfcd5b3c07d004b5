"""HopfieldMemory: each rule's capacity beside theory, and recall speed beside `hopfieldnetwork`."""

import math
import warnings

import numpy as np
from hopfieldnetwork import HopfieldNetwork
from reporting import print_machine, print_table, verdict
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits
from timing import cpu_timed

from skrnn.hopfield import HopfieldMemory

UNITS = 400
TRIALS = 5


def random_patterns(rng, count, units):
    return rng.choice([-1, 1], (count, units))


def flip(rng, patterns, share):
    places = rng.permuted(np.broadcast_to(np.arange(patterns.shape[1]), patterns.shape), axis=1)
    return np.where(places < round(share * patterns.shape[1]), -patterns, patterns)


def capacity(rule, noise, wrong_bits, share):
    """The most patterns of which `share` come back with at most `wrong_bits` of their bits wrong.

    Found by bisection; the median of several sets of patterns.
    """
    found = []
    for trial in range(TRIALS):
        rng = np.random.default_rng(trial)
        pool = random_patterns(rng, UNITS, UNITS)
        cues = flip(rng, pool, noise)
        held, failed = 1, UNITS + 1
        while failed - held > 1:
            count = (held + failed) // 2
            memory = HopfieldMemory(rule=rule, random_state=trial).fit(pool[:count])
            errors = np.mean(memory.predict(cues[:count]) != pool[:count], axis=1)
            held, failed = (
                (count, failed) if np.mean(errors <= wrong_bits) >= share else (held, count)
            )
        found.append(held)
    return int(np.median(found))


def capacities():
    n, log = UNITS, math.log(UNITS)
    cases = [
        ("hebb", "all are stable", (0, 0, 1), "n / (4 ln n)", n / (4 * log)),
        ("hebb", "90% are stable", (0, 0, 0.9), "n / (2 ln n)", n / (2 * log)),
        ("hebb", "90% stay within 3% of their bits", (0, 0.03, 0.9), "0.138 n", 0.138 * n),
        ("storkey", "all are stable", (0, 0, 1), "n / sqrt(2 ln n)", n / math.sqrt(2 * log)),
        ("pseudo_inverse", "all are stable", (0, 0, 1), "n", n),
        ("pseudo_inverse", "90% return from 10% noise", (0.1, 0, 0.9), "n / 2", n / 2),
    ]
    for rule, criterion, settings, formula, theory in cases:
        yield rule, criterion, capacity(rule, *settings), f"{formula} = {theory:.0f}"


def dense_recall(count):
    rng = np.random.default_rng(0)
    patterns = random_patterns(rng, count, 100)
    memory = HopfieldMemory(rule="dense").fit(patterns)
    return np.all(memory.predict(flip(rng, patterns[:1000], 0.1)) == patterns[:1000], axis=1).mean()


def stable_digits():
    """The fewest fixed points in any of 100 random sets of 20 binarised digits."""
    digits, rng = load_digits().data > 8, np.random.default_rng(0)
    sets = (rng.choice(digits, 20, replace=False) for _ in range(100))
    return min(np.all(HopfieldMemory().fit(X).predict(X) == X, axis=1).sum() for X in sets)


class Peer:
    """`hopfieldnetwork`, which has Hebb's rule alone, with asynchronous updates as ours are."""

    def fit(self, patterns):
        self.network = HopfieldNetwork(N=patterns.shape[1])
        for pattern in patterns:
            self.network.train_pattern(pattern)

    def predict(self, cues):
        return np.array([self.recall(cue) for cue in cues])

    def recall(self, cue):
        self.network.set_initial_neurons_state(cue.astype(float))
        self.network.update_neurons(0, "async", run_max=True)
        return self.network.S


def recall_speeds():
    """Cues per second, the share recalled exactly, and the seconds to store the patterns."""
    rng = np.random.default_rng(0)
    patterns = random_patterns(rng, 50, 1000)
    wanted = np.tile(patterns, (20, 1))
    cues = flip(rng, wanted, 0.15)
    contenders = {
        "hopfieldnetwork": Peer(),
        'rule="hebb"': HopfieldMemory(rule="hebb", random_state=0),
        "default rule": HopfieldMemory(random_state=0),
    }
    for name, memory in contenders.items():
        _, storing = cpu_timed(memory.fit, patterns)
        recalled, seconds = cpu_timed(memory.predict, cues)
        yield name, len(cues) / seconds, np.all(recalled == wanted, axis=1).mean(), storing


def main():
    print_machine()
    print_table(["rule", "criterion", f"patterns in {UNITS} units", "theory"], capacities())
    dense = {count: dense_recall(count) for count in (1_000, 100_000)}
    print_table(
        ["100-bit patterns in the dense network", "recalled from 10% noise"],
        ([f"{count:,}", f"{share:.1%}"] for count, share in dense.items()),
    )
    speeds = list(recall_speeds())
    print_table(
        ["recall", "cues per second", "exact", "fit, s"],
        ([name, f"{rate:,.0f}", f"{exact:.1%}", f"{s:.3f}"] for name, rate, exact, s in speeds),
    )
    targets = [
        ("digits of 20 that are fixed points", stable_digits(), 20),
        ("dense recall of 1,000 patterns (%)", 100 * dense[1_000], 95),
        ("speed over hopfieldnetwork's, same rule", speeds[1][1] / speeds[0][1], 20),
    ]
    print_table(
        ["target", "measured", "at least", ""],
        ([name, f"{value:.0f}", least, verdict(value >= least)] for name, value, least in targets),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # overloading the network is the experiment
    with threadpool_limits(1):
        main()
