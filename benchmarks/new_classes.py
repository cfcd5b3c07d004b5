"""Classes added one at a time, each on its own rows, beside one fit on everything.

The first two classes of a random order are fitted together. Every later call is a warm start on at
most a chunk of one class. The peer is a linear SVM that is given the same chunks by `partial_fit`,
on TF-IDF features that were fitted on all the texts. Each seed has its own order.
"""

import time

import numpy as np
from linear_peers import svm
from reporting import print_machine, print_table, verdict
from sklearn.linear_model import SGDClassifier

from skrnn import RNNSentimentClassifier
from skrnn.datasets import fetch_banking77, fetch_trec

MAX_LOSS = 5
DATA = {
    "TREC": (fetch_trec, [None, 200, 25], range(3)),
    "Banking77": (fetch_banking77, [None, 25], range(1)),
}


def chunks(y: np.ndarray, size: int | None, seed: int) -> list[np.ndarray]:
    rng = np.random.default_rng(seed)
    classes = [rng.permutation(np.flatnonzero(y == c)) for c in rng.permutation(np.unique(y))]
    later = (np.split(rows, range(size, len(rows), size) if size else []) for rows in classes[2:])
    return [np.concatenate(classes[:2]), *(chunk for each in later for chunk in each)]


def measure(train: tuple, test: tuple, size: int | None, seed: int) -> tuple[float, float, float]:
    """skrnn's accuracy, the peer's, and skrnn's CPU seconds per call."""
    (X, y), start = train, time.process_time()
    parts, model = chunks(y, size, seed), RNNSentimentClassifier(warm_start=True, random_state=seed)
    for part in parts:
        model.fit(X[part], y[part])
    seconds = (time.process_time() - start) / len(parts)
    features, peer = svm().steps[0][1].fit(X), SGDClassifier(random_state=seed)
    for part in parts:
        peer.partial_fit(features.transform(X[part]), y[part], classes=np.unique(y))
    return 100 * model.score(*test), 100 * peer.score(features.transform(test[0]), test[1]), seconds


def rows():
    for name, (fetch, sizes, seeds) in DATA.items():
        train, test = tuple(np.array(each, object) for each in fetch()), fetch("test")
        fits = (RNNSentimentClassifier(random_state=seed).fit(*train) for seed in seeds)
        whole = 100 * np.mean([model.score(*test) for model in fits])
        for size in sizes:
            ours, peers, seconds = np.array([measure(train, test, size, s) for s in seeds]).T
            figures = ours.mean(), ours.min(), whole, peers.mean(), seconds.mean()
            met = whole - ours.mean() <= MAX_LOSS
            yield name, size or "a class", *(f"{each:.1f}" for each in figures), verdict(met)


if __name__ == "__main__":
    print_machine()
    header = [
        "data",
        "rows per call",
        "skrnn",
        "its worst order",
        "one fit",
        "SGD",
        "CPU s per call",
    ]
    print_table([*header, f"within {MAX_LOSS} points"], rows())
