"""
Vanishing and exploding gradients
=================================

The task is to remember a symbol for 100 steps: the first token of a sequence is its label, and the
other hundred are noise. The networks are unidirectional, and predict from their last state.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from skrnn import RNNSentimentClassifier
from skrnn.inspection import gradient_flow
from skrnn.plot import plot_gradient_flow


def remember_the_first(n_samples: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    labels = rng.integers(4, size=n_samples)
    return np.column_stack([labels, rng.integers(4, 12, (n_samples, 100))]), labels


def network(**parameters) -> RNNSentimentClassifier:
    return RNNSentimentClassifier(
        input_type="tokens", bidirectional=False, pooling="last", learned_lexicon=False,
        hidden_size=32, embedding_size=16, dropout=0.0, word_dropout=0.0, random_state=0,
        **parameters,
    )  # fmt: skip


def main(quick: bool) -> None:
    X, y = remember_the_first(64 if quick else 2000, seed=0)
    X_test, y_test = remember_the_first(100 if quick else 1000, seed=1)
    _, (vanishing, exploding, losses) = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")

    flows = {}
    for name, cell in {
        "LSTM": {"cell": "lstm"},
        "Elman, tanh": {"cell": "elman"},
        "Elman, ReLU": {"cell": "elman", "activation": "relu"},
    }.items():
        model = network(**cell, max_iter=2 if quick else 15).fit(X, y)
        label = f"{name}: {model.score(X_test, y_test):.1%} accuracy"
        print(label)
        flows[label] = gradient_flow(model, X_test[:100])
    plot_gradient_flow(flows, ax=vanishing).set_title("How far back the gradient reaches")

    # Now and then the gradient explodes. Unclipped, such a step undoes what had been learned.
    batches = np.array_split(np.arange(len(X)), len(X) // 32) * (1 if quick else 6)
    for name, ceiling in {"clipped to 0.25": 0.25, "not clipped": None}.items():
        model = network(cell="elman", solver="sgd", average=False)
        model.set_params(learning_rate_init=0.15, max_grad_norm=ceiling)
        for batch in batches:
            model.partial_fit(X[batch], y[batch], classes=range(4))
        label = f"{name}: {model.score(X_test, y_test):.1%} accuracy"
        print(f"Elman, plain SGD, {label}")
        exploding.semilogy(model.grad_norm_curve_)
        losses.plot(model.loss_curve_, label=label)
    exploding.set(xlabel="batch", ylabel="gradient norm, before clipping", title="Elman, plain SGD")
    losses.set(xlabel="batch", ylabel="loss", title="The same two runs")
    losses.set_ylim(top=1.25 * losses.get_ylim()[1])  # room for the legend
    losses.legend()
    plt.savefig("gradients.png", dpi=110)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
