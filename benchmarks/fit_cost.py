"""The time of a default fit and the size of its file, beside those of a git revision.

    python benchmarks/fit_cost.py REVISION

Each tree has a process of its own, on one BLAS thread, and they take turns. A time is the best CPU
time of two fits. The small fits are held to the revision's time on all of SST-2.
"""

import io
import json
import subprocess
import sys
import warnings
from collections.abc import Iterator
from functools import partial

import joblib
import numpy as np
import pandas as pd
from local_data import imdb
from reporting import print_machine, print_table, print_targets
from revisions import before_and_now
from timing import cpu_timed

from skrnn import BiRNNSequenceTagger, RNNRegressor, RNNSentimentClassifier
from skrnn import datasets as data

MAX_TIME, MAX_SIZE, MAX_REGRESSOR_TIME = 1.15, 0.75, 1.5


def some(fetch, n: int) -> tuple[list, list]:
    X, y = fetch()
    rows = np.random.default_rng(0).permutation(len(y))[:n]
    return [X[i] for i in rows], [y[i] for i in rows]


def clothing() -> tuple[pd.DataFrame, np.ndarray]:
    table, y = data.fetch_clothing_reviews()
    return pd.DataFrame(table), y


CLASSIFIERS = {
    "SST-2": data.fetch_sst2,
    "SST-5": data.fetch_sst5,
    "TREC": data.fetch_trec,
    "SMS": data.fetch_sms_spam,
    "Banking77": data.fetch_banking77,
    "GoEmotions": lambda: data.fetch_goemotions()[:2],
    "clothing table": clothing,
    "IMDB": partial(imdb, "train"),
}
FULL = {name: (RNNSentimentClassifier, load) for name, load in CLASSIFIERS.items()} | {
    "CoNLL-2003": (BiRNNSequenceTagger, data.fetch_conll2003),
    "SST-5 as numbers": (RNNRegressor, data.fetch_sst5),
}
SMALL = {
    f"{name}, {n:,} rows": (RNNSentimentClassifier, partial(some, CLASSIFIERS[name], n))
    for name in ("SST-2", "Banking77")
    for n in (500, 1100, 2000)
} | {
    "SST-5 as numbers, 2,000 rows": (RNNRegressor, partial(some, data.fetch_sst5, 2000)),
    "CoNLL-2003, 200 sentences": (BiRNNSequenceTagger, partial(some, data.fetch_conll2003, 200)),
}


def serve() -> None:
    """For each task's name that is read, print the seconds of one fit and the MB of its file."""
    warnings.simplefilter("ignore")
    for name in sys.stdin:
        (estimator, load), file = (FULL | SMALL)[name.strip()], io.BytesIO()
        model, seconds = cpu_timed(estimator(random_state=0).fit, *load())
        joblib.dump(model, file)
        print(json.dumps([seconds, file.tell() / 1e6]), flush=True)


def measure(name: str, workers: list[subprocess.Popen]) -> np.ndarray:
    """The seconds and the MB, for each worker."""

    def once(worker: subprocess.Popen) -> list[float]:
        print(name, file=worker.stdin)
        return json.loads(worker.stdout.readline())

    return np.min([list(map(once, workers)) for _ in range(1 if name == "IMDB" else 2)], axis=0)


def main(revision: str) -> None:
    costs = {}

    def rows(workers: list[subprocess.Popen]) -> Iterator[list[str]]:
        for name in FULL:
            costs[name] = measure(name, workers)
            yield [name, *(f"{now:.1f} ({now / then:.2f}x)" for then, now in costs[name].T)]
        for name in SMALL:
            costs[name] = measure(name, workers[1:])
            yield [name, *(f"{figure:.1f}" for figure in costs[name][0])]

    print_machine()
    with before_and_now(__file__, revision) as workers:
        print_table(["data", "fit, CPU s", "file, MB"], rows(workers))
    slowest = max(costs[name][1, 0] / costs[name][0, 0] for name in FULL)
    largest = max(costs[name][1, 1] / costs[name][0, 1] for name in CLASSIFIERS)
    small = max(costs[name][0, 0] for name in SMALL) / costs["SST-2"][0, 0]
    regressor = costs["SST-5 as numbers"][1, 0] / costs["SST-5"][1, 0]
    limits = {
        "the time of a full fit": (slowest, MAX_TIME),
        "the size of a classifier": (largest, MAX_SIZE),
        "the time of a small fit, over the revision's on SST-2": (small, 1),
        "the regressor's time, over the classifier's": (regressor, MAX_REGRESSOR_TIME),
    }
    print_targets(
        (f"{name}: {ratio:.2f}x, at most {limit}x", ratio <= limit)
        for name, (ratio, limit) in limits.items()
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    serve() if sys.argv[1] == "--serve" else main(sys.argv[1])
