"""Classes added one at a time, each on its own rows, beside one fit on everything.

The first two classes of a random order are fitted together. Every later call is a warm start on at
most a chunk of one class. The peer is a linear SVM that is given the same chunks by `partial_fit`.
"""

import time

import numpy as np
from linear_peers import svm
from reporting import print_machine, print_table, verdict
from sklearn.linear_model import SGDClassifier

from skrnn import RNNSentimentClassifier
from skrnn.datasets import fetch_banking77, fetch_trec

MAX_LOSS = 5
DATA = {"TREC": (fetch_trec, [None, 200, 25]), "Banking77": (fetch_banking77, [None, 25])}


def chunks(y: np.ndarray, size: int | None, seed: int) -> list[np.ndarray]:
    rng = np.random.default_rng(seed)
    classes = [rng.permutation(np.flatnonzero(y == c)) for c in rng.permutation(np.unique(y))]
    later = (np.split(rows, range(size, len(rows), size) if size else []) for rows in classes[2:])
    return [np.concatenate(classes[:2]), *(chunk for each in later for chunk in each)]


def rows(seed: int = 0):
    for name, (fetch, sizes) in DATA.items():
        (X, y), test = (np.array(each, object) for each in fetch()), fetch("test")
        whole = 100 * RNNSentimentClassifier(random_state=seed).fit(X, y).score(*test)
        features = svm().steps[0][1].fit(X)  # which favours the peer: it has seen every word
        for size in sizes:
            parts, start = chunks(y, size, seed), time.process_time()
            model = RNNSentimentClassifier(warm_start=True, random_state=seed)
            for part in parts:
                model.fit(X[part], y[part])
            seconds, score = (time.process_time() - start) / len(parts), 100 * model.score(*test)
            peer = SGDClassifier(random_state=seed)
            for part in parts:
                peer.partial_fit(features.transform(X[part]), y[part], classes=np.unique(y))
            of_peer = 100 * peer.score(features.transform(test[0]), test[1])
            figures = (f"{figure:.1f}" for figure in (score, whole, of_peer, seconds))
            yield name, size or "a class", len(parts), *figures, verdict(whole - score <= MAX_LOSS)


if __name__ == "__main__":
    print_machine()
    header = ["data", "rows per call", "calls", "skrnn", "one fit", "SGD", "CPU s per call"]
    print_table([*header, f"within {MAX_LOSS} points"], rows())
