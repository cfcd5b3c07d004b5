"""Scores and times of default fits in the working tree, beside those of a git revision.

    python benchmarks/against_revision.py REVISION

There is one data set of each kind, or a part of it. Each tree has a process of its own, on one BLAS
thread, and they take turns at each seed. A score is the mean and the range over the seeds. A time
is in CPU seconds: the best over the seeds, as other load only ever adds to it.
"""

import gc
import json
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from timeit import repeat

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from reporting import print_machine, print_table
from revisions import before_and_now
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import get_scorer

from skrnn import BiRNNSequenceTagger, RNNLanguageModel, RNNRegressor, RNNSentimentClassifier
from skrnn import datasets as data
from skrnn.metrics import span_f1_scorer
from skrnn.text import ContextualVectors

SEEDS = range(5)


def split(X, y, n_train: int, n_test: int) -> tuple[tuple, tuple]:
    assert n_train + n_test <= len(y)
    return (X[:n_train], y[:n_train]), (X[-n_test:], y[-n_test:])


def shuffled(X, y) -> tuple[list, list]:
    order = np.random.default_rng(0).permutation(len(y))
    return [X[i] for i in order], np.asarray(y)[order]


def shapes() -> tuple[np.ndarray, np.ndarray]:
    """Noisy series that hold a plateau, a rise or a fall."""
    rng, steps = np.random.default_rng(0), np.arange(128)
    y, starts = rng.integers(3, size=1100), rng.integers(16, 64, (1100, 1))
    along = (steps - starts) / 48
    forms = np.stack([np.ones_like(along), along, 1 - along])[y, range(len(y))]
    return 2 * forms * (abs(along - 0.5) < 0.5) + rng.normal(size=along.shape), y


def trend() -> list[np.ndarray]:
    weeks, rng = np.arange(1200), np.random.default_rng(0)
    series = 0.05 * weeks + 3 * np.sin(2 * np.pi * weeks / 52) + rng.normal(0, 0.3, len(weeks))
    return np.hsplit(sliding_window_view(series, 60), [52])


def tasks() -> Iterator[tuple[str, object, tuple, tuple, Callable]]:
    classifier, tagger = RNNSentimentClassifier, BiRNNSequenceTagger
    accuracy, r2 = get_scorer("accuracy"), get_scorer("r2")
    sst2, intents = shuffled(*data.fetch_sst2()), shuffled(*data.fetch_banking77())
    yield "SST-2, accuracy", classifier(), *split(*sst2, 5000, 1900), accuracy
    yield "Banking77, accuracy", classifier(), *split(*intents, 4000, 3000), accuracy
    encoder = ContextualVectors("Xenova/all-MiniLM-L6-v2")
    encoder.encode(sst2[0][:500] + sst2[0][-1000:])  # so that the encoder's own time is left out
    few = split(*sst2, 500, 1000)
    yield "SST-2 with MiniLM, accuracy", classifier(embeddings=encoder), *few, accuracy
    emotions = split(*data.fetch_goemotions()[:2], 8000, 4000)
    yield "GoEmotions, average precision", classifier(), *emotions, get_scorer("average_precision")
    tables = map(data.fetch_clothing_reviews, ("train", "test"))
    reviews = [(pd.DataFrame(table).drop(columns="Rating"), y) for table, y in tables]
    yield "clothing table, ROC AUC", classifier(), *reviews, get_scorer("roc_auc")
    pixels, digits = shuffled(*load_digits(return_X_y=True))
    numbers = split(np.array(pixels), digits, 1200, 597)
    yield "digits as a table, accuracy", classifier(input_type="features"), *numbers, accuracy
    series = split(*shapes(), 100, 1000)
    yield "series, accuracy", classifier(input_type="series"), *series, accuracy
    stars = split(*shuffled(*data.fetch_sst5()), 2000, 2000)
    yield "SST-5 as numbers, R²", RNNRegressor(), *stars, r2
    yield "forecast, R²", RNNRegressor(input_type="series"), *split(*trend(), 800, 280), r2
    names = split(*data.fetch_conll2003(), 3000, 3000)
    yield "CoNLL-2003, F1", tagger(), *names, span_f1_scorer
    slots = split(*data.fetch_restaurants8k(), 3000, 3000)
    yield "Restaurants-8k, F1", tagger(), *slots, span_f1_scorer
    lines = data.fetch_ptb()
    text = (lines[:1500], None), (lines[1500:2000], None)
    yield "Penn Treebank, perplexity", RNNLanguageModel(), *text, lambda m, X, _: m.perplexity(X)


def cpu_seconds(job: Callable, n_rounds: int) -> float:
    gc.collect()
    return min(repeat(job, timer=time.process_time, number=1, repeat=n_rounds))


def measure(model, train: tuple, test: tuple, scorer: Callable) -> list[float]:
    """The score, and the seconds to fit, to predict the test set and to predict 100 rows."""
    fit, X = cpu_seconds(lambda: model.fit(*train), 1), test[0]
    predict = model.score_samples if test[1] is None else model.predict
    rows = [X[i : i + 1] for i in range(100)]
    times = cpu_seconds(lambda: predict(X), 3), cpu_seconds(lambda: list(map(predict, rows)), 3)
    return [scorer(model, *test) * (1 if test[1] is None else 100), fit, *times]


def serve() -> None:
    """Name each task, and measure it once for each seed that is read, until an empty line."""
    warnings.simplefilter("ignore")
    for name, estimator, *task in tasks():
        print(name, flush=True)
        while seed := input():
            model = clone(estimator).set_params(random_state=int(seed))
            print(json.dumps(measure(model, *task)), flush=True)


def compare(workers: list[subprocess.Popen]) -> Iterator[list[str]]:
    for name, _ in zip(*(worker.stdout for worker in workers), strict=True):
        results = {worker: [] for worker in workers}
        for seed in SEEDS:
            for worker in workers[:: -1 if seed % 2 else 1]:
                print(seed, file=worker.stdin)
                results[worker].append(json.loads(worker.stdout.readline()))
        for worker in workers:
            print(file=worker.stdin)
        trees = [np.array(own).T for own in results.values()]
        scores = [f"{s.mean():.2f} ({s.min():.2f} to {s.max():.2f})" for s, *_ in trees]
        times = np.array([tree[1:].min(axis=1) for tree in trees])
        yield [name.strip(), *scores, *(f"{now:.3g} ({now / then:.2f}x)" for then, now in times.T)]


def main(revision: str) -> None:
    print_machine()
    with before_and_now(__file__, revision) as workers:
        header = ["data", revision, "now", "fit, s", "predict, s", "100 single rows, s"]
        print_table(header, compare(workers))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    serve() if sys.argv[1] == "--serve" else main(sys.argv[1])
