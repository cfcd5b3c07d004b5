"""
From class names to a small model
=================================

A pretrained encoder labels Banking77's questions from the names of their intents, and a small model
learns from that. Each round then labels a few more by request, which the data set's own labels
answer. This needs the ``pretrained`` extra, and downloads 90 MB once.
"""

import pickle
import sys

import matplotlib.pyplot as plt
import numpy as np

from skrnn import RNNSentimentClassifier
from skrnn.datasets import fetch_banking77
from skrnn.semi_supervised import DistillationClassifier
from skrnn.text import ContextualVectors


def questions(subset: str, word: str) -> tuple[np.ndarray, np.ndarray]:
    texts, intents = fetch_banking77(subset)
    chosen = np.array([word in intent for intent in intents])
    return np.array(texts, dtype=object)[chosen], intents[chosen]


def main(quick: bool) -> None:
    word, n_rounds = ("wrong", 2) if quick else ("", 4)
    (pile, answers), test = questions("train", word), questions("test", word)
    y = np.unique(answers)
    X, per_round = np.array([name.replace("_", " ") for name in y], dtype=object), 2 * len(y)

    encoder, rng = ContextualVectors("Xenova/all-MiniLM-L6-v2"), np.random.default_rng(0)
    model, scores = DistillationClassifier(teacher=encoder, random_state=0), []
    for round_ in range(n_rounds):
        model.fit(X, y, X_unlabeled=pile)
        alone = RNNSentimentClassifier(random_state=0).fit(X, y)
        scores.append([100 * model.score(*test), 100 * alone.score(*test)])
        print(
            "{:4} labels: {:.1f}% distilled, {:.1f}% alone".format(round_ * per_round, *scores[-1])
        )

        doubtful = np.argsort(model.confidences_)[: len(pile) // 3]
        rows = rng.choice(doubtful, per_round, replace=False)
        X, y = np.append(X, pile[rows]), np.append(y, answers[rows])
        pile, answers = np.delete(pile, rows), np.delete(answers, rows)
    print(f"The small model takes {len(pickle.dumps(model.estimator_)) / 1e6:.1f} MB.")

    _, ax = plt.subplots(figsize=(7, 4.5), layout="constrained")
    sizes = per_round * np.arange(n_rounds)
    ax.plot(sizes, scores, "o-", label=["with the unlabelled questions", "from the labels alone"])
    ax.set(xticks=sizes, xlabel="labelled questions, beside the names", ylabel="test accuracy, %")
    ax.legend(loc="lower right")
    plt.savefig("few_labels.png", dpi=110)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
