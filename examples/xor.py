"""
XOR
===

A recurrent network that takes one time step is a network with one hidden layer, so it can learn
XOR.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.inspection import DecisionBoundaryDisplay

from skrnn import RNNSentimentClassifier

X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


def main(quick: bool) -> None:
    model = RNNSentimentClassifier(
        cell="elman", hidden_size=4, bidirectional=False, input_type="features",
        learning_rate_init=0.05, max_iter=20 if quick else 300, random_state=0,
    )  # fmt: skip
    model.fit(X, y)
    for inputs, odds in zip(X, model.predict_proba(X), strict=True):
        print(f"{inputs} -> 1 with probability {odds[1]:.3f}")

    display = DecisionBoundaryDisplay.from_estimator(
        model, np.array(X), response_method="predict_proba", eps=0.5, cmap="RdBu", levels=10
    )
    display.ax_.scatter(*np.transpose(X), c=y, cmap="RdBu", edgecolors="white", s=150)
    display.ax_.set(xlabel="first input", ylabel="second input", title="XOR")
    plt.colorbar(display.surface_, label="probability of 1")
    plt.savefig("xor.png", dpi=110)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
