"""
Filtering a corpus by perplexity
================================

Remove noisy lines from a corpus by their perplexity under a model of clean text. The threshold is
set on held-out clean lines, to keep 99% of them. The noise is synthetic. Shuffled words are the
hard case, since all of them are in the vocabulary.
"""

import argparse
import string

import matplotlib.pyplot as plt
import numpy as np

from skrnn import NGramLanguageModel
from skrnn.datasets import fetch_ptb


def noisy_versions(lines, rng):
    def garbled(line, share):
        letters = rng.choice(list(string.ascii_lowercase), len(line))
        changed = (rng.random(len(line)) < share) & (np.array(list(line)) != " ")
        return "".join(np.where(changed, letters, list(line)))

    return {
        "gibberish": [garbled(line, 1) for line in lines],
        "a fifth of letters wrong": [garbled(line, 0.2) for line in lines],
        "shuffled words": [" ".join(rng.permutation(line.split())) for line in lines],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a little text, and few lines")
    quick = parser.parse_args().quick
    train, dev, test = (
        [line.strip() for line in fetch_ptb(subset)[: few if quick else None]]
        for subset, few in {"train": 1500, "dev": 200, "test": 100}.items()
    )
    corpus = {"clean": test} | noisy_versions(test, np.random.default_rng(0))
    models = {
        "word 4-grams": NGramLanguageModel(order=4),
        "character 7-grams": NGramLanguageModel(order=7, analyzer="char"),
    }

    _, axes = plt.subplots(len(models), figsize=(8, 6), layout="constrained")
    for ax, (name, model) in zip(axes, models.items(), strict=True):
        threshold = np.quantile(model.fit(train).perplexity_samples(dev), 0.99)
        print(f"\n{name}: keep lines with a perplexity up to {threshold:,.1f}")
        for kind, lines in corpus.items():
            perplexities = model.perplexity_samples(lines)
            print(f"  {np.mean(perplexities <= threshold):6.1%} kept: {kind}")
            ax.hist(np.log10(perplexities), 40, histtype="stepfilled", alpha=0.6, label=kind)
        ax.axvline(np.log10(threshold), color="black", linestyle="--", label="threshold")
        ax.set_ylabel(f"lines, by {name}")
    axes[-1].set_xlabel("log10 of perplexity")
    axes[0].legend(loc="upper left", fontsize="small")
    plt.savefig("language_filter.png", dpi=110)


if __name__ == "__main__":
    main()
