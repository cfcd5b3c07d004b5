"""The tagger's defaults beside CRFsuite, on few sentences; and whether its confidences are true.

A cell's figures are the mean of five draws of the training sentences, on the test split. Its score
may be a point below the peer's. From 200 sentences up, the mean confidence of the predicted spans
must be within 0.05 of their precision. Times are the CPU seconds of a fit, on one core. On raw
text CRFsuite gets the tagger's tokens, with which it does best.
"""

import warnings
from collections.abc import Iterator
from functools import cache

import numpy as np
from annotated_text import CRFsuiteOnText
from crfsuite_peer import CRFsuiteTagger
from reporting import print_table, verdict
from threadpoolctl import threadpool_limits
from timing import cpu_timed

from skrnn import BiRNNSequenceTagger
from skrnn.datasets import fetch_conll2003, fetch_restaurants8k, fetch_ud_ewt
from skrnn.metrics import span_f1_score, span_precision_score, token_accuracy_score

MAX_DEFICIT, MAX_GAP, ALL = 1.0, 0.05, None
CELLS = {
    "CoNLL-2003": (fetch_conll2003, lambda _: CRFsuiteTagger(spans=True), [50, 200, 1000, ALL]),
    "EWT": (fetch_ud_ewt, lambda _: CRFsuiteTagger(spans=False), [50, 200]),
    "Restaurants-8k": (
        fetch_restaurants8k,
        lambda tagger: CRFsuiteOnText(tagger.tokenize),
        [50, 200, 1000, ALL],
    ),
}
Split = tuple[list, list]


def take(data: Split, rows: np.ndarray) -> Split:
    return [data[0][i] for i in rows], [data[1][i] for i in rows]


@cache
def splits(name: str, on_dev: bool) -> tuple[Split, Split]:
    load = CELLS[name][0]
    train = load("train")
    if on_dev and name == "Restaurants-8k":  # which has no dev split
        rows = np.random.default_rng(0).permutation(len(train[0]))
        return take(train, rows[1500:]), take(train, rows[:1500])
    return train, load("dev" if on_dev else "test")


def measure(name: str, size: int | None, seed: int, on_dev: bool) -> list[float]:
    """Our score, the peer's, our mean confidence and precision, and our fit's seconds."""
    pool, (X, y) = splits(name, on_dev)
    train = take(pool, np.random.default_rng(seed).permutation(len(pool[0]))[:size])
    tagger, seconds = cpu_timed(BiRNNSequenceTagger(random_state=seed).fit, *train)
    predicted = tagger.predict(X)
    if tagger.scheme_ == "plain":
        metric, precision = token_accuracy_score, token_accuracy_score(y, predicted)
        confidences = np.concatenate(tagger.predict_proba(X)).max(axis=1)
    else:
        metric, precision = span_f1_score, span_precision_score(y, predicted)
        confidences = [span.confidence for row in tagger.predict_spans(X) for span in row]
    peer = np.nan if size is ALL else metric(y, CELLS[name][1](tagger).fit(*train).predict(X))
    return [100 * metric(y, predicted), 100 * peer, np.mean(confidences), precision, seconds]


def row(name: str, size: int | None, quick: bool) -> list[str]:
    """All of a data set is here only for its confidences: the other scripts have its peer."""
    seeds = range(1 if size is ALL else 2 if quick else 5)
    ours, peer, confidence, precision, seconds = np.mean(
        [measure(name, size, seed, on_dev=quick) for seed in seeds], axis=0
    )
    is_level = size is ALL or ours >= peer - MAX_DEFICIT
    is_calibrated = size == 50 or abs(confidence - precision) <= MAX_GAP
    scores = [f"{ours:.1f}", "" if size is ALL else f"{peer:.1f}"]
    figures = [*scores, f"{confidence:.3f}, {precision:.3f}", f"{seconds:.1f}"]
    return [name, str(size or "all"), *figures, verdict(is_level and is_calibrated)]


def rows(quick: bool) -> Iterator[list[str]]:
    for name, (_, _, sizes) in CELLS.items():
        yield from (row(name, size, quick) for size in sizes if size or not quick)


def main(quick: bool) -> None:
    warnings.filterwarnings("ignore", ".* spans did not align with the tokens")
    header = ["data", "sentences", "skrnn", "CRFsuite", "confidence, precision", "fit, s", "target"]
    with threadpool_limits(1):
        print_table(header, rows(quick))
