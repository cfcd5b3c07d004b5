"""The time to predict one short text, and to fit while another process keeps a core busy."""

import subprocess
import sys
from timeit import repeat

import numpy as np
from linear_peers import tfidf_defaults
from reporting import print_machine, print_table, verdict
from threadpoolctl import threadpool_limits

from skrnn import RNNSentimentClassifier
from skrnn.datasets import fetch_sst2


def row(name: str, reference: float, ours: float, at_most: float) -> list[str]:
    ratio = ours / reference
    judged = f"{ratio:.2f}x; {at_most}x {verdict(ratio <= at_most)}"
    return [name, f"{reference:.2f}", f"{ours:.2f}", judged]


def main() -> None:
    print_machine()
    X, y = fetch_sst2("train")
    model = RNNSentimentClassifier(max_iter=1, learning_rate="linear", random_state=0)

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
        row("one sentence, ms, against TF-IDF", *np.median(times, axis=0), 3),
        row("an epoch beside a busy process, s, against one thread alone", quiet, busy, 1.3),
    ]
    print_table(["SST-2", "reference", "skrnn", "ratio"], rows)


if __name__ == "__main__":
    main()
