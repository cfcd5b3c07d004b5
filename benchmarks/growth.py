"""How time and memory grow when one size of a job is made ten times larger.

Each job is a fit of one epoch and a prediction of the same rows, on words drawn by Zipf's law, in
a process of its own. Memory is the process's peak, less what it held before the fit.
"""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from peak_memory import peak_bytes
from reporting import print_machine, print_table

from skrnn import BiRNNSequenceTagger, NGramLanguageModel, RNNSentimentClassifier

USUAL = {"rows": 2000, "length": 25, "words": 10_000, "labels": 2}
JOBS = [
    ("classifier", "rows", {"rows": 5000}),
    ("classifier", "length", {"rows": 200, "length": 300}),
    ("classifier", "words", {"rows": 5000}),
    ("classifier", "labels", {"labels": 100}),
    ("tagger", "labels", {"labels": 45}),
    ("5-gram", "rows", {"rows": 40_000}),
]


def cost(name: str, rows: int, length: int, words: int, labels: int) -> tuple[float, float]:
    """CPU seconds and megabytes."""
    rng, odds = np.random.default_rng(0), 1 / np.arange(1, words + 1)
    names, bounds = np.array([f"w{i}" for i in range(words)], object), np.cumsum(odds / odds.sum())
    X = [names[np.searchsorted(bounds, rng.random(length))].tolist() for _ in range(rows)]
    y = rng.integers(labels, size=(rows, length) if name == "tagger" else rows)
    once = {"max_iter": 1, "learning_rate": "linear", "batch_size": 32}
    model, method = {
        "classifier": (RNNSentimentClassifier(**once), "predict"),
        "tagger": (BiRNNSequenceTagger(**once), "predict"),
        "5-gram": (NGramLanguageModel(order=5), "score"),
    }[name]
    before, start = peak_bytes(), time.process_time()
    getattr(model.fit(X, y), method)(X)
    return time.process_time() - start, (peak_bytes() - before) / 2**20


def rows() -> Iterator[list[str]]:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name, size, settings in JOBS:
            usual = USUAL | settings
            larger = usual | {size: 10 * usual[size]}
            costs = (pool.submit(cost, name, **job).result() for job in (usual, larger))
            changes = [f"{a:,.1f} → {b:,.1f} ({b / a:.1f}x)" for a, b in zip(*costs, strict=True)]
            yield [name, f"{usual[size]:,} → {larger[size]:,} {size}", *changes]


if __name__ == "__main__":
    print_machine()
    print_table(["model", "size", "seconds", "MB"], rows())
