"""What a fitted classifier costs: its file, one request and one explanation. And a fit's time
while another process keeps a core busy."""

import io
import subprocess
import sys
from functools import partial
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
from skrnn.text import tokenize

FIRST_RELEASE_MB = {"SST-2": 13, "3,000 IMDB reviews": 46}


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
        seconds = min(repeat(partial(token_importance, each, [long_text]), number=1, repeat=3))
        rows.append(row(f"{name}: token_importance of 1,000 tokens, s", 1, seconds, 1))
    print_table(["measure", "reference", "skrnn", "ratio"], rows)


if __name__ == "__main__":
    main()
