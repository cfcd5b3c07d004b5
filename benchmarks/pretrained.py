"""Test scores with a pretrained encoder, by the number of labelled rows, beside the usual recipe:
the same encoder's sentence vectors, from sentence-transformers, with logistic regression. A second
peer leaves the start and end markers, [CLS] and [SEP], out of the mean that makes those vectors.

Name data sets on the command line to run only those. A score is the mean of three seeds, each with
its own draw of the rows. A peer chooses its C for each draw on the dev split or, where there is
none, on a fifth of the training rows. Times are seconds on the clock, for the first draw and with
nothing cached. Encoding uses every core, or as many as OMP_NUM_THREADS allows.
"""

import sys
import time
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from local_data import mpqa_fold
from peak_memory import peak_bytes
from reporting import print_machine, print_table, verdict
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.preprocessing import normalize

from skrnn import BiRNNSequenceTagger, RNNSentimentClassifier
from skrnn.datasets import fetch_banking77, fetch_conll2003, fetch_sst2, fetch_trec
from skrnn.metrics import span_f1_score
from skrnn.text import ContextualVectors

ONNX_MODEL, TORCH_MODEL = "Xenova/all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L6-v2"
SEEDS, ALL, TEN_A_CLASS = range(3), "all", "ten a class"
PEERS = {"peer": slice(None), "peer, no markers": slice(1, -1)}
"""The pieces of a text whose vectors each averages."""


class Task(NamedTuple):
    load: Callable[[str], tuple]
    targets: dict[int | str, float | None]
    """For each number of rows."""
    estimator: type = RNNSentimentClassifier
    metric: Callable = accuracy_score
    layer: int = -1
    """Where the estimator's ``layer="auto"`` stops, so that encoding is timed no further."""


TASKS = {
    "SST-2": Task(fetch_sst2, {ALL: 87, 500: None, 100: None}),
    "TREC": Task(fetch_trec, {ALL: 95, 500: None, 100: None}),
    "Banking77": Task(fetch_banking77, {ALL: 93.8, TEN_A_CLASS: None, 500: None}),
    "CoNLL-2003": Task(
        fetch_conll2003, {ALL: 89.5, 500: 80}, BiRNNSequenceTagger, span_f1_score, layer=4
    ),
    "DSE": Task(
        lambda subset: mpqa_fold("dse")[subset],
        {ALL: 68},
        BiRNNSequenceTagger,
        partial(span_f1_score, overlap="proportional"),
        layer=4,
    ),
}


def draw(y, size: int | str, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    if size == TEN_A_CLASS:
        return np.hstack([rng.permutation(np.flatnonzero(y == c))[:10] for c in np.unique(y)])
    return np.arange(len(y)) if size == ALL else rng.permutation(len(y))[:size]


def seconds(function: Callable, *arguments) -> float:
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


@cache
def sentence_vectors(name: str, subset: str) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    from sentence_transformers import SentenceTransformer  # late: it would count as our memory

    X, y = TASKS[name].load(subset)
    texts = SentenceTransformer(TORCH_MODEL).encode(list(X), output_value="token_embeddings")
    return {
        peer: (normalize([text[pieces].mean(dim=0).numpy() for text in texts]), y)
        for peer, pieces in PEERS.items()
    }


def peer_score(peer: str, name: str, rows: np.ndarray) -> float:
    X, y = sentence_vectors(name, "train")[peer]
    if name == "SST-2":
        tuning, dev = rows, sentence_vectors(name, "dev")[peer]
    else:
        others = np.setdiff1d(np.arange(len(y)), rows)
        held = np.random.default_rng(0).permutation(others if len(others) else rows)[: len(y) // 5]
        tuning, dev = np.setdiff1d(rows, held), (X[held], y[held])

    def fitted(C: float, rows: np.ndarray) -> LogisticRegression:
        return LogisticRegression(C=C, max_iter=1000).fit(X[rows], y[rows])

    best = max([1, 3, 10, 30, 100, 300], key=lambda C: fitted(C, tuning).score(*dev))
    return 100 * fitted(best, rows).score(*sentence_vectors(name, "test")[peer])


def row(name: str, size: int | str, leads: list[np.ndarray]) -> list[str]:
    task = TASKS[name]
    (X, y), (X_test, y_test) = task.load("train"), task.load("test")
    draws = [draw(y, size, seed) for seed in SEEDS]
    samples = [([X[i] for i in rows], [y[i] for i in rows]) for rows in draws]

    def mean_score(**options) -> tuple[float, float]:
        """And the seconds of the first fit."""
        models = [task.estimator(**options, random_state=seed) for seed in SEEDS]
        times = [seconds(model.fit, *sample) for model, sample in zip(models, samples, strict=True)]
        return 100 * np.mean([task.metric(y_test, m.predict(X_test)) for m in models]), times[0]

    uncached = ContextualVectors(ONNX_MODEL, layer=task.layer, cache_size=0)
    uncached.encode(["This loads the model, and empties the cache."])
    encoding = seconds(uncached.encode, samples[0][0])
    score, fit = mean_score(embeddings=ContextualVectors(ONNX_MODEL))
    notes = [f"time {fit / encoding:.2f}x {verdict(fit <= 2 * encoding)}"]
    plain, peers = "", [""] * len(PEERS)
    if target := task.targets[size]:
        notes.append(f"{target} {verdict(score >= target)}")
    if (name, size) == ("SST-2", ALL):  # which runs first, so that the process's peak is its own
        notes.append(f"memory {peak_bytes() / 1e9:.2f} GB {verdict(peak_bytes() < 2e9)}")
    if task.estimator is RNNSentimentClassifier or size != ALL:  # tagger.py has the others
        plain = f"{mean_score()[0]:.2f}"
    if task.estimator is RNNSentimentClassifier:
        distinct = draws[:1] if size == ALL else draws
        of_peers = np.mean([[peer_score(p, name, rows) for p in PEERS] for rows in distinct], 0)
        leads.append(score - of_peers)
        notes += [f"lead {lead:+.2f} {verdict(lead >= -0.5)}" for lead in leads[-1]]
        peers = [f"{each:.2f}" for each in of_peers]
    times = f"{fit:.1f}, {encoding:.1f}"
    return [name, str(size), f"{score:.2f}", *peers, plain, times, "; ".join(notes)]


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(TASKS):
        sys.exit(f"Unknown data sets {sorted(unknown)}; choose from {', '.join(TASKS)}.")
    print_machine()
    names, leads = [name for name in TASKS if name in (sys.argv[1:] or TASKS)], []
    header = ["data", "rows", "skrnn", *PEERS, "no encoder", "seconds: fit, encoding", "targets"]
    print_table(header, (row(name, size, leads) for name in names for size in TASKS[name].targets))
    if leads:
        for peer, lead in zip(PEERS, np.mean(leads, axis=0), strict=True):
            print(f"\nMean lead over the {peer}: {lead:.2f}; 3 {verdict(lead >= 3)}")


if __name__ == "__main__":
    main()
