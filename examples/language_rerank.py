"""
Reranking speech recognition hypotheses
=======================================

Rank a speech recogniser's hypotheses with a language model of newspaper text. The acoustic scores
are invented, and always favour a hypothesis that only sounds right.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np

from skrnn import NGramLanguageModel
from skrnn.datasets import fetch_ptb

LM_WEIGHT = 0.8
HYPOTHESES = [
    {
        "the stock market clothes higher": -10.0,
        "the stock market closed higher": -11.5,
        "the stalk market closed hire": -10.5,
    },
    {
        "they plan two by the company": -8.0,
        "they plan to buy the company": -9.0,
        "they plan to by the company": -8.5,
    },
    {
        "interest rates rows last weak": -12.0,
        "interest rates rose last week": -14.0,
        "in trust rates rose last week": -13.0,
    },
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use trigrams, not 5-grams")
    order = 3 if parser.parse_args().quick else 5
    model = NGramLanguageModel(order=order).fit(fetch_ptb("train"))

    _, axes = plt.subplots(len(HYPOTHESES), sharex=True, figsize=(8, 5), layout="constrained")
    for ax, hypotheses in zip(axes, HYPOTHESES, strict=True):
        texts, acoustic = np.array(list(hypotheses)), np.array(list(hypotheses.values()))
        ranking = model.rerank(texts, scores=acoustic, lm_weight=LM_WEIGHT)
        texts, acoustic = texts[ranking], acoustic[ranking]
        language = LM_WEIGHT * model.score_samples(texts)
        print("\nacoustic  language")
        for row in zip(acoustic, language, texts, strict=True):
            print("{:8.1f}  {:8.1f}  {}".format(*row))
        ax.barh(texts, -acoustic, label="acoustic")
        ax.barh(texts, -language, left=-acoustic, label="language model")
        ax.invert_yaxis()
    axes[0].set_title("Hypotheses as ranked, best first")
    axes[1].legend(loc="upper right")
    axes[-1].set_xlabel("cost (minus the weighted log-probability)")
    plt.savefig("language_rerank.png", dpi=110)


if __name__ == "__main__":
    main()
