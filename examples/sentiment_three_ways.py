"""
Counting words, wiring a network, and learning
==============================================

Three sentiment classifiers on the same reviews: a count of dictionary words, an Elman network whose
weights are set by hand to handle negation, and a trained network. Each word's colour is the score
of the text up to that word. In the hand-set network, a negation takes effect one step late.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from skrnn import LexiconRNNClassifier, RNNSentimentClassifier
from skrnn.datasets import fetch_lexicon, fetch_sst2
from skrnn.inspection import running_scores
from skrnn.plot import plot_hidden_states, plot_tokens
from skrnn.text import tokenize

TEXT = "the plot is not great but the cast is wonderful ."


def load(subset: str) -> tuple[list[str], np.ndarray]:
    texts, labels = fetch_sst2(subset)
    return texts, np.where(labels == 1, "positive", "negative")


def main(quick: bool) -> None:
    (X, y), test = load("train"), load("test")
    if quick:
        X, y = X[:200], y[:200]
    lexicon = fetch_lexicon("afinn")
    inverters = ["not", "n't", "no", "never", "hardly", "without"]
    lists = {
        "positive": [word for word, score in lexicon.items() if score > 0],
        "negative": [
            word for word, score in lexicon.items() if score < 0 and word not in inverters
        ],
    }
    models = {
        "counting words": LexiconRNNClassifier(**lists, inverters=[]),
        "wired for negation": LexiconRNNClassifier(**lists, inverters=inverters),
        "learned": RNNSentimentClassifier(
            lexicon=lexicon, max_iter=1 if quick else "auto", random_state=0
        ),
    }

    _, axes = plt.subplots(4, figsize=(8, 8.5), height_ratios=[1, 1, 1, 2.2], layout="constrained")
    for (name, model), ax in zip(models.items(), axes, strict=False):
        title = f"{name}: {model.fit(X, y).score(*test):.1%} accuracy"
        print(title)
        plot_tokens(running_scores(model, [TEXT])[0], ax=ax).set_title(title)
    states = models["wired for negation"].hidden_states([TEXT])[0]
    plot_hidden_states(states, tokenize(TEXT), ax=axes[3]).set_title("the wired network's states")
    plt.savefig("sentiment_three_ways.png", dpi=110)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
