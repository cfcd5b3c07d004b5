"""Test accuracy and fit time under the default parameters, beside the linear peers and fastText.

Name data sets on the command line to run only those. Each linear peer first chooses its C on the
dev split, or on a fifth of the training rows where there is none. A time is the CPU seconds of one
fit after that, on one core. skrnn and the peer that it is timed against take turns.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from linear_peers import FastText, nbsvm, svm, tfidf_bigrams, tfidf_defaults, with_best_c
from local_data import glove_path, imdb
from peak_memory import peak_bytes
from reporting import print_machine, print_table, verdict
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from skrnn import RNNSentimentClassifier
from skrnn.datasets import (
    fetch_banking77,
    fetch_mr,
    fetch_sms_spam,
    fetch_sst2,
    fetch_sst5,
    fetch_trec,
)


def fifth(X: list, y: np.ndarray) -> tuple[tuple, tuple]:
    X, X_rest, y, y_rest = train_test_split(X, y, test_size=0.2, random_state=0, stratify=y)
    return (X, y), (X_rest, y_rest)


def split(fetch: Callable, subset: str) -> tuple:
    return fifth(*fetch())[subset == "test"]


def ten_per_class(subset: str) -> tuple:
    X, y = fetch_banking77(subset)
    if subset == "test":
        return X, y
    rng = np.random.default_rng(0)
    rows = np.hstack([rng.permutation(np.flatnonzero(y == label))[:10] for label in np.unique(y)])
    return [X[i] for i in rows], y[rows]


class Task(NamedTuple):
    load: Callable[[str], tuple]
    target: float
    time_limit: float | None = None
    """As a multiple of the time of the peer that `timed_against` names."""
    timed_against: str = "SVM"
    has_dev: bool = False


TASKS = {
    "IMDB": Task(imdb, 92.2, 2, "fastText"),
    "SST-2": Task(fetch_sst2, 84.5, 2, has_dev=True),
    "SST-2+GloVe": Task(fetch_sst2, 85.5, has_dev=True),
    "MR": Task(partial(split, fetch_mr), 79.7, 2),
    "SST-5": Task(fetch_sst5, 45.2, has_dev=True),
    "TREC": Task(fetch_trec, 91.0, 2),
    "SMS": Task(partial(split, fetch_sms_spam), 98.8),
    "Banking77": Task(fetch_banking77, 92.2, 3),
    "Banking77-10": Task(ten_per_class, 73),
    "TREC-50": Task(partial(fetch_trec, fine=True), 64.5),
}


def measure(model, train: tuple, test: tuple, scoring: str) -> tuple[float, float]:
    """The score, in per cent, and the seconds of the fit."""
    model, start = clone(model), time.process_time()
    model.fit(*train)
    seconds = time.process_time() - start
    return 100 * get_scorer(scoring)(model, *test), seconds


def rows(name: str) -> Iterator[list[str]]:
    task, options, scoring = TASKS[name], {}, "accuracy"
    if name == "TREC-50":
        options, scoring = {"class_weight": "balanced"}, "f1_macro"
    train, test = task.load("train"), task.load("test")
    tuning = (train, task.load("dev")) if task.has_dev else fifth(*train)
    run, seeds = (
        partial(measure, train=train, test=test, scoring=scoring),
        range(1 if name == "IMDB" else 3),
    )
    peers = {"SVM": svm, "TF-IDF": tfidf_defaults, "TF-IDF, bigrams": tfidf_bigrams, "NBSVM": nbsvm}
    ours = partial(RNNSentimentClassifier, **options)
    if name == "SST-2+GloVe":
        ours, peers = partial(ours, embeddings=glove_path()), {"SVM": svm}

    def peer(label: str):
        if label == "fastText":
            return FastText()
        return with_best_c(peers[label](**options), *tuning, scoring)

    rival, turns, note = peer(task.timed_against), [], ""
    for seed in seeds:
        own = run(ours(random_state=seed))
        if name == "IMDB":  # which runs first, so that the process's peak is its own
            note = f"; peak memory {peak_bytes() / 1e9:.2f} GB"
        turns.append([own, run(rival)])
    (score, seconds), of_rival = np.mean(turns, axis=0)
    note = f"{task.target} {verdict(score >= task.target)}{note}"
    if task.time_limit:
        ratio = seconds / of_rival[1]
        note += f"; time {ratio:.2f}x; {task.time_limit}x {verdict(ratio <= task.time_limit)}"
    yield [name, "skrnn", f"{score:.2f}", f"{seconds:.1f}", note]

    def row(label: str, result: tuple) -> list[str]:
        return [name, label, f"{result[0]:.2f}", f"{result[1]:.1f}", ""]

    one_unit = [run(ours(hidden_size=1, random_state=seed)) for seed in seeds]
    yield row("skrnn, one unit", np.mean(one_unit, axis=0))
    yield row(task.timed_against, of_rival)
    for label in [*peers, *["fastText"] * (len(peers) > 1)]:
        if label != task.timed_against:
            yield row(label, run(peer(label)))


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(TASKS):
        sys.exit(f"Unknown data sets {sorted(unknown)}; choose from {', '.join(TASKS)}.")
    print_machine()
    names = [name for name in TASKS if name in (sys.argv[1:] or TASKS)]
    header = ["data", "model", "score", "seconds", "targets"]
    with threadpool_limits(1):
        print_table(header, (row for name in names for row in rows(name)))


if __name__ == "__main__":
    main()
