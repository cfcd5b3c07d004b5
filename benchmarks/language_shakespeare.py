"""Bits per character on Tiny Shakespeare, as one string: 90% to train, 5% dev, and 5% test.

The n-gram order and the mixture's weights are chosen on dev. The RNN has its defaults.
"""

import math
import time

from reporting import print_machine, print_table, verdict
from sklearn.frozen import FrozenEstimator

from skrnn import InterpolatedLanguageModel, NGramLanguageModel, RNNLanguageModel
from skrnn.datasets import fetch_tiny_shakespeare


def timed_fit(model, X):
    start = time.process_time()
    return model.fit(X), f"{time.process_time() - start:.1f}"


def rows():
    text = fetch_tiny_shakespeare()
    first, second = len(text) * 18 // 20, len(text) * 19 // 20
    train, dev, test = [text[:first]], [text[first:second]], [text[second:]]

    def row(name, model, seconds):
        return name, *(f"{math.log2(model.perplexity(X)):.3f}" for X in (dev, test)), seconds

    fits = (timed_fit(NGramLanguageModel(analyzer="char", order=n), train) for n in range(4, 11))
    ngram, seconds = max(fits, key=lambda fit: fit[0].score(dev))
    yield row(f"n-gram, order {ngram.order}", ngram, seconds)
    rnn, seconds = timed_fit(RNNLanguageModel(analyzer="char", random_state=0), train)
    is_met = rnn.score(test) > ngram.score(test) and float(seconds) <= 600
    yield row(f"RNN; better than n-grams in ten minutes: {verdict(is_met)}", rnn, seconds)
    members = [("ngram", FrozenEstimator(ngram)), ("rnn", FrozenEstimator(rnn))]
    yield row("both, mixed", InterpolatedLanguageModel(members).fit(dev), "")


def main():
    print_machine()
    print_table(["model", "dev", "test", "fit, CPU seconds"], rows())


if __name__ == "__main__":
    main()
