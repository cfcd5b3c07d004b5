"""What a fitted classifier costs to serve: its file, loading it, one request and one explanation.
Also a fit's time while another process keeps a core busy."""

import io
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from timeit import repeat

import joblib
import numpy as np
from linear_peers import tfidf_defaults
from local_data import imdb
from reporting import print_machine, print_table, verdict
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from skrnn import RNNSentimentClassifier
from skrnn.datasets import fetch_sst2
from skrnn.inspection import token_importance
from skrnn.text import ContextualVectors, tokenize

FIRST_RELEASE_MB = {"SST-2": 13, "3,000 IMDB reviews": 46}

START_UP = """
import sys, time
times = [time.perf_counter()]
import joblib, skrnn
times.append(time.perf_counter())
model = joblib.load(sys.argv[1])
times.append(time.perf_counter())
model.predict(["a first request"])
times.append(time.perf_counter())
print(*times)
"""


def best_seconds(function) -> float:
    return min(repeat(function, number=1, repeat=3))


def serving(name: str, model, texts: list[str], path: Path) -> list[str]:
    """Start-up is the median of five new processes, with the file in the system's cache."""
    joblib.dump(model, path)
    command = [sys.executable, "-c", START_UP, path]
    runs = [np.diff(np.float64(subprocess.check_output(command).split())) for _ in range(5)]

    def on_threads(n: int) -> None:
        with ThreadPoolExecutor(n) as pool:
            list(pool.map(model.predict, ([text] for text in texts)))

    ways = partial(on_threads, 1), partial(on_threads, 2), partial(model.predict, texts)
    return [
        name,
        f"{path.stat().st_size / 1e6:.1f}",
        *(f"{seconds:.3f}" for seconds in np.median(runs, axis=0)),
        *(f"{len(texts) / best_seconds(way):,.0f}" for way in ways),
    ]


def row(name: str, reference: float, ours: float, at_most: float) -> list[str]:
    ratio = ours / reference
    judged = f"{ratio:.2f}x; {at_most:.2g}x {verdict(ratio <= at_most)}"
    return [name, f"{reference:.2f}", f"{ours:.2f}", judged]


def main() -> None:
    print_machine()
    X, y = fetch_sst2("train")
    model = RNNSentimentClassifier(random_state=0)

    def fit_seconds() -> float:
        return min(repeat(lambda: model.fit(X, y), number=1, repeat=2))

    with threadpool_limits(1):
        quiet = fit_seconds()
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            busy = fit_seconds()
        finally:
            rival.kill()

    def milliseconds(estimator, text: str) -> float:
        return 1000 * min(repeat(lambda: estimator.predict([text]), number=1))

    # They take turns at each sentence, so that a change in the machine's speed touches both.
    both = tfidf_defaults().fit(X, y), model
    times = [[milliseconds(each, text) for each in both] for text in fetch_sst2("dev")[0]]
    rows = [
        row("one sentence, ms, against TF-IDF", *np.median(times, axis=0), 1),
        row("a fit beside a busy process, s, against one thread alone", quiet, busy, 1.3),
    ]
    reviews, labels = imdb("train")
    chosen = np.random.default_rng(0).permutation(len(labels))[:3000]
    of_reviews = clone(model).fit([reviews[i] for i in chosen], labels[chosen])
    long_text = " ".join(tokenize(" ".join(reviews[:20]))[:1000])
    for (name, first), each in zip(FIRST_RELEASE_MB.items(), [model, of_reviews], strict=True):
        joblib.dump(each, file := io.BytesIO())
        rows.append(row(f"{name}: saved MB, against 0.1.0", first, file.tell() / 1e6, 1 / 3))
        seconds = best_seconds(partial(token_importance, each, [long_text]))
        rows.append(row(f"{name}: token_importance of 1,000 tokens, s", 1, seconds, 1))
    print_table(["measure", "reference", "skrnn", "ratio"], rows)

    encoder = ContextualVectors("Xenova/all-MiniLM-L6-v2", cache_size=0)
    sentences = fetch_sst2("dev")[0][:500]
    served = [
        ("SST-2", model, sentences),
        ("3,000 IMDB reviews", of_reviews, imdb("test")[0][::50]),
        ("SST-2, with MiniLM", clone(model).set_params(embeddings=encoder).fit(X, y), sentences),
    ]
    header = ["trained on", "MB", "import, s", "load, s", "first request, s"]
    header += ["texts per second, singly", "on two threads", "in one batch"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, (serving(*each, Path(folder, "model.joblib")) for each in served))


if __name__ == "__main__":
    main()
