"""
Opinion expressions with deep RNNs
==================================

Tag direct subjective expressions in the MPQA corpus, comparing shallow with deep networks, and
unidirectional with bidirectional ones. The model is İrsoy & Cardie's (2014): Elman cells with ReLU,
and a softmax at each token.
"""

import sys

import matplotlib.pyplot as plt

from skrnn import BiRNNSequenceTagger
from skrnn.datasets import fetch_mpqa
from skrnn.metrics import span_f1_score

TEXT = "The minister said she was worried, and the unions criticized the plan."


def main(quick: bool) -> None:
    X, y = fetch_mpqa("dse")
    # The sentences are in document order, so a cut keeps documents on one side.
    train, test = slice(100 if quick else 6000), slice(-100 if quick else -2000, None)
    scores = {}
    for bidirectional in (False, True):
        for n_layers in (1, 3):
            model = BiRNNSequenceTagger(
                cell="elman", activation="relu", crf=False, n_layers=n_layers,
                bidirectional=bidirectional, learning_rate_init=0.004,
                max_iter=1 if quick else 6, random_state=0,
            )  # fmt: skip
            predicted = model.fit(X[train], y[train]).predict(X[test])
            name = f"{'two directions' if bidirectional else 'one direction'}, depth {n_layers}"
            scores[name] = 100 * span_f1_score(y[test], predicted, overlap="proportional")
            print(f"{name}: proportional F1 {scores[name]:.1f}")
    print(TEXT)
    for span in model.predict_spans([TEXT])[0]:
        print(f"  {span.start_char}:{span.end_char} {span.text!r} ({span.confidence:.0%})")

    plt.figure(figsize=(7, 2.6), layout="constrained")
    plt.bar_label(plt.barh(list(scores), list(scores.values())), fmt="%.1f", padding=3)
    plt.gca().set(xlabel="proportional F1", xlim=(0, 100))
    plt.savefig("opinion_spans.png", dpi=110)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
