"""
Generating text character by character
======================================

Write Shakespeare with an n-gram model and with an RNN. The text is one string, so the RNN carries
its state from line to line. It trains for about ten minutes.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np

from skrnn import NGramLanguageModel, RNNLanguageModel
from skrnn.datasets import fetch_tiny_shakespeare

QUICK = {"hidden_size": 48, "embedding_size": 48, "max_iter": 4, "learning_rate_init": 0.04}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small network on a little text")
    quick = parser.parse_args().quick
    text = fetch_tiny_shakespeare()[: 50_000 if quick else None]
    first, second = len(text) * 18 // 20, len(text) * 19 // 20
    train, dev, test = [text[:first]], [text[first:second]], [text[second:]]

    ngram = NGramLanguageModel(analyzer="char", order=7).fit(train)
    rnn = RNNLanguageModel(
        analyzer="char", random_state=0, verbose=not quick, **QUICK if quick else {}
    )
    rnn.fit(train, X_val=dev)
    for model in (ngram, rnn):
        bits = np.log2(model.perplexity(test))
        print(f"\n--- {type(model).__name__}: {bits:.2f} bits per character on unseen text\n")
        print(model.sample(prompt="ROMEO:\n", temperature=0.8, max_length=400, random_state=0)[0])

    _, ax = plt.subplots(layout="constrained")
    epochs = np.arange(rnn.n_iter_) + 1
    ax.plot(epochs, -np.array(rnn.validation_scores_) / np.log(2), "o-", label="LSTM")
    ax.axhline(np.log2(ngram.perplexity(dev)), color="C1", linestyle="--", label="7-gram")
    ax.set(xlabel="epoch", xticks=epochs, ylabel="bits per character, on held-out text")
    ax.legend()
    plt.savefig("language_shakespeare.png", dpi=110)


if __name__ == "__main__":
    main()
