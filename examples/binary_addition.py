"""
Learning binary addition
========================

An Elman network learns to add 8-bit numbers, and then adds 100-bit ones. It generalises because
its hidden states match the four states of the addition automaton: carry or not, and print 0 or 1.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import NearestCentroid

from skrnn import BiRNNSequenceTagger
from skrnn.datasets import make_binary_addition

STATES = ["no carry, print 0", "no carry, print 1", "carry, print 0", "carry, print 1"]


def main(quick: bool) -> None:
    model = BiRNNSequenceTagger(
        cell="elman", hidden_size=8, bidirectional=False, crf=False, learn_initial_state=True,
        max_iter=2 if quick else "auto", random_state=0,
    )  # fmt: skip
    model.fit(*make_binary_addition(1000, n_bits=8, random_state=0))
    X, y = make_binary_addition(100, n_bits=100, random_state=1)
    print(f"Bits right in 100-bit sums: {model.score(X, y):.2%}")

    # A column's two bits and the carry into it add up to the automaton's state, 0 to 3.
    carried_in = (y - X.sum(axis=2)) % 2
    automaton = (X.sum(axis=2) + carried_in).astype(int).ravel()
    hidden = np.concatenate(model.hidden_states(X))
    separable = NearestCentroid().fit(hidden, automaton).score(hidden, automaton)
    print(f"Hidden states nearest to the centre of their own automaton state: {separable:.2%}")

    points = LinearDiscriminantAnalysis(n_components=2).fit_transform(hidden, automaton)
    plt.figure(figsize=(6, 4.5), layout="constrained")
    for state, name in enumerate(STATES):
        plt.scatter(*points[automaton == state].T, s=12, label=name)
    plt.gca().set(xlabel="first discriminant", ylabel="second discriminant", title="Hidden states")
    plt.legend()
    plt.savefig("binary_addition.png", dpi=110)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
