"""Test accuracy under the default parameters, beside the linear peers and fastText.

Name data sets on the command line to run only those. Times are CPU seconds a fit.
"""

import sys
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from linear_peers import NBSVM, FastText, tfidf_defaults, tfidf_tuned
from local_data import glove_path, imdb
from peak_memory import peak_bytes
from reporting import print_machine, print_table, verdict
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import train_test_split

from skrnn import RNNSentimentClassifier
from skrnn.datasets import fetch_mr, fetch_sms_spam, fetch_sst2, fetch_sst5, fetch_trec


def published(fetch) -> tuple:
    return *fetch("train"), *fetch("test")


def split(fetch) -> tuple:
    X, y = fetch()
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.2, random_state=0, stratify=y)
    return X, y, X_test, y_test


TASKS = {
    "IMDB": (partial(published, imdb), 91.5),
    "SST-2": (partial(published, fetch_sst2), 83.0),
    "SST-2+GloVe": (partial(published, fetch_sst2), 85.5),
    "MR": (partial(split, fetch_mr), 79.0),
    "SST-5": (partial(published, fetch_sst5), 44.0),
    "TREC": (partial(published, fetch_trec), 90.5),
    "SMS": (partial(split, fetch_sms_spam), 98.5),
    "TREC-50": (partial(published, partial(fetch_trec, fine=True)), None),
}


def measure(models: list, data: tuple, scoring: str) -> tuple[float, float]:
    """The mean score, in per cent, and the mean seconds of a fit."""
    scores, seconds = [], 0.0
    for model in map(clone, models):
        start = time.process_time()
        model.fit(*data[:2])
        seconds += time.process_time() - start
        scores.append(get_scorer(scoring)(model, *data[2:]))
    return 100 * np.mean(scores), seconds / len(models)


def rows(name: str) -> Iterator[list[str]]:
    load, target = TASKS[name]
    options, scoring = {}, "accuracy"
    peers = {
        "TF-IDF, defaults": tfidf_defaults(),
        "TF-IDF, tuned": tfidf_tuned(),
        "NBSVM": NBSVM(),
        "fastText": FastText(),
    }
    if name == "SST-2+GloVe":
        options, peers = {"embeddings": glove_path()}, {}
    if name == "TREC-50":
        options, scoring = {"class_weight": "balanced"}, "f1_macro"
        peers = {"TF-IDF, tuned": tfidf_tuned(**options)}
    data, seeds = load(), range(1 if name == "IMDB" else 3)

    def ours(**more) -> list[RNNSentimentClassifier]:
        return [RNNSentimentClassifier(**options, **more, random_state=seed) for seed in seeds]

    score, seconds = measure(ours(), data, scoring)
    note = f"{target} {verdict(score >= target)}" if target else "macro F1"
    if name == "IMDB":  # which runs first, so that the process's peak is its own
        note += f"; peak memory {peak_bytes() / 1e9:.2f} GB"
    yield [name, "skrnn", f"{score:.2f}", f"{seconds:.0f}", note]
    others = {label: [peer] for label, peer in peers.items()}
    for label, models in (others | {"skrnn, no lexicon": ours(learned_lexicon=False)}).items():
        score, seconds = measure(models, data, scoring)
        yield [name, label, f"{score:.2f}", f"{seconds:.0f}", ""]


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(TASKS):
        sys.exit(f"Unknown data sets {sorted(unknown)}; choose from {', '.join(TASKS)}.")
    print_machine()
    names = [name for name in TASKS if name in (sys.argv[1:] or TASKS)]
    header = ["data", "model", "score", "seconds", "target"]
    print_table(header, (row for name in names for row in rows(name)))


if __name__ == "__main__":
    main()
