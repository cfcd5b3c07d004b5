"""Rank a speech recogniser's hypotheses with a language model of newspaper text.

The acoustic scores here are made up, and each time favour a hypothesis that only sounds right.
"""

import argparse

from skrnn.datasets import fetch_ptb
from skrnn.language import NGramLanguageModel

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
    parser.add_argument("--quick", action="store_true", help="train on a quarter of the text")
    lines = fetch_ptb("train")[: 10_000 if parser.parse_args().quick else None]
    model = NGramLanguageModel(order=4).fit(lines)

    for hypotheses in HYPOTHESES:
        texts, acoustic = list(hypotheses), list(hypotheses.values())
        log_probs = model.score_samples(texts)
        print("\nacoustic  language")
        for i in model.rerank(texts, scores=acoustic, lm_weight=0.8):
            print(f"{acoustic[i]:8.1f}  {log_probs[i]:8.1f}  {texts[i]}")


if __name__ == "__main__":
    main()
