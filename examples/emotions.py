"""
Multi-label classification
==========================

Give each Reddit comment of GoEmotions any number of 28 emotions, with one network. Fitting a
decision threshold for each label raises F1 on nearly all of them.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import f1_score

from skrnn import RNNSentimentClassifier
from skrnn.datasets import fetch_goemotions


def main(quick: bool) -> None:
    (X, y, names), (X_test, y_test, _) = fetch_goemotions("train"), fetch_goemotions("test")
    n_rows, names = 400 if quick else None, np.array(names)
    model = RNNSentimentClassifier(threshold="f1", random_state=0).fit(X[:n_rows], y[:n_rows])
    for text in ["Thanks, I love it!", "Sorry, but why would anyone do that?"]:
        print(text, "->", ", ".join(names[model.predict([text])[0] == 1]))

    _, ax = plt.subplots(figsize=(7, 7), layout="constrained")
    order = np.argsort(y.sum(axis=0))
    for threshold, label in [(0.5, "0.5"), ("f1", "fitted")]:
        predicted = model.set_params(threshold=threshold).predict(X_test[:n_rows])
        scores = 100 * f1_score(y_test[:n_rows], predicted, average=None, zero_division=0)
        print(f"Macro F1 with thresholds {label}: {scores.mean():.1f}")
        ax.plot(scores[order], names[order], "o", label=label)
    ax.set(xlabel="test F1, %", ylabel="emotions, with the most frequent at the top")
    ax.grid(axis="y", alpha=0.3)
    ax.legend(title="thresholds")
    plt.savefig("emotions.png", dpi=110)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
