"""Fit and prediction times of the working tree, beside those of a git revision.

    python benchmarks/against_revision.py REVISION

Each tree has a process of its own, on one BLAS thread. They take turns at each job, and the best
of the rounds counts.
"""

import gc
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from timeit import timeit

from local_data import imdb
from reporting import print_machine, print_table
from revisions import before_and_now
from sklearn.base import clone

import skrnn
from skrnn import datasets

ROUNDS = 11


def jobs() -> Iterator[tuple[str, Callable[[], object]]]:
    once = {"max_iter": 1, "random_state": 0}
    classifier, (reviews, stars) = skrnn.RNNSentimentClassifier(**once), imdb("train")
    sentences, labels = datasets.fetch_sst2()
    tokens, tags = datasets.fetch_conll2003()
    lines = datasets.fetch_ptb()
    tasks = {
        "classifier, SST-2": (classifier, sentences[:3000], labels[:3000]),
        "classifier, IMDB": (classifier, reviews[::100], stars[::100]),
        "classifier, TREC-50": (classifier, *datasets.fetch_trec(fine=True)),
        "regressor, SST-2": (skrnn.RNNRegressor(**once), sentences[:3000], labels[:3000]),
        "tagger, CoNLL-2003": (skrnn.BiRNNSequenceTagger(**once), tokens[:3000], tags[:3000]),
        "RNN language model": (skrnn.RNNLanguageModel(**once), lines[:1000], None),
        "5-grams": (skrnn.NGramLanguageModel(order=5), lines, None),
    }
    for name, (estimator, X, y) in tasks.items():
        model = clone(estimator).fit(X, y)
        predict = model.score_samples if y is None else model.predict
        yield f"{name}: fit", partial(clone(estimator).fit, X, y)
        yield f"{name}: predict", partial(predict, X)
        yield f"{name}: 100 single rows", partial(one_by_one, predict, X[:100])


def one_by_one(predict: Callable, X: list) -> None:
    for row in X:
        predict([row])


def serve() -> None:
    """Name each job, and time it once for each line read, until an empty one."""
    warnings.simplefilter("ignore")
    for name, job in jobs():
        print(name, flush=True)
        while input():
            gc.collect()
            print(timeit(job, number=1), flush=True)


def compare(workers: list[subprocess.Popen]) -> Iterator[list[str]]:
    for name, _ in zip(*(worker.stdout for worker in workers), strict=True):
        times = {worker: [] for worker in workers}
        for turn in range(ROUNDS):
            for worker in workers[:: -1 if turn % 2 else 1]:
                print("again", file=worker.stdin)
                times[worker].append(float(worker.stdout.readline()))
        for worker in workers:
            print(file=worker.stdin)
        before, now = map(min, times.values())
        yield [name.strip(), f"{before:.3f}", f"{now:.3f}", f"{now / before:.2f}"]


def main(revision: str) -> None:
    print_machine()
    with before_and_now(__file__, revision) as workers:
        print_table(["job", f"{revision}, s", "now, s", "ratio"], compare(workers))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    serve() if sys.argv[1] == "--serve" else main(sys.argv[1])
