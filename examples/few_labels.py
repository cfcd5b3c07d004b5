"""
Few labels and a pretrained encoder
===================================

Learning curves on TREC's questions, with and without a pretrained encoder. This needs the
``pretrained`` extra, and downloads 90 MB once.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer

from skrnn import RNNSentimentClassifier
from skrnn.datasets import fetch_trec
from skrnn.text import ContextualVectors

ENCODER = ContextualVectors("Xenova/all-MiniLM-L6-v2")


def mean_vectors(texts: list[str]) -> np.ndarray:
    return np.array([vectors.mean(axis=0) for vectors in ENCODER.encode(texts)])


def main(quick: bool) -> None:
    (X, y), test = fetch_trec("train"), fetch_trec("test")
    sizes, seeds = ([50, 100], range(1)) if quick else ([50, 100, 200, 500, 1500, len(X)], range(3))
    models = {
        "RNN with the encoder": RNNSentimentClassifier(embeddings=ENCODER, random_state=0),
        "encoder and logistic regression": make_pipeline(
            FunctionTransformer(mean_vectors), Normalizer(), LogisticRegression(C=10, max_iter=1000)
        ),
        "RNN alone": RNNSentimentClassifier(random_state=0),
    }

    _, ax = plt.subplots(figsize=(7, 4.5), layout="constrained")
    print(f"{'labelled questions':32}", *(f"{size:5}" for size in sizes))
    for name, model in models.items():
        scores = np.zeros((len(seeds), len(sizes)))
        for seed, column in np.ndindex(scores.shape):
            rows = np.random.default_rng(seed).permutation(len(X))[: sizes[column]]
            scores[seed, column] = 100 * model.fit([X[i] for i in rows], y[rows]).score(*test)
        print(f"{name:32}", *(f"{score:5.1f}" for score in scores.mean(axis=0)))
        ax.plot(sizes, scores.mean(axis=0), "o-", label=name)
        ax.fill_between(sizes, scores.min(axis=0), scores.max(axis=0), alpha=0.15)
    ax.set(xscale="log", xlabel="labelled questions", ylabel="test accuracy, %")
    ax.set_xticks(sizes, map(str, sizes))
    ax.minorticks_off()
    ax.legend(title="mean and range of the draws", loc="lower right")
    plt.savefig("few_labels.png", dpi=110)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
