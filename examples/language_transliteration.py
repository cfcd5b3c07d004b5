"""
Transliteration
===============

Learn to spell Hindi words in Latin letters, from spellings that people gave for other words.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GroupShuffleSplit

from skrnn import Transliterator
from skrnn.datasets import fetch_transliterations


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="use a sixth of the pairs")
    step = 6 if parser.parse_args().quick else 1
    words, spellings = (np.array(column[::step], object) for column in fetch_transliterations())

    # A word is listed once for each person who spelled it, so split by word and not by row.
    splitter = GroupShuffleSplit(n_splits=1, test_size=0.1, random_state=0)
    train, test = next(splitter.split(words, groups=words))
    model = Transliterator().fit(words[train], spellings[train])
    print(f"{model.score(words[test], spellings[test]):.1%} of new words spelled as a person did")

    names = ["नमस्ते", "हिमालय", "वाराणसी", "कंप्यूटर"]
    for name, candidates in zip(names, model.candidates(names, k=4), strict=True):
        print(name, "->", ", ".join(candidates))

    accepted = {word: set(spellings[words == word]) for word in words[test]}
    found = list(zip(accepted.values(), model.candidates(list(accepted), k=10), strict=True))
    ks = range(1, 11)
    shares = [np.mean([not right.isdisjoint(ours[:k]) for right, ours in found]) for k in ks]
    _, ax = plt.subplots(layout="constrained")
    ax.plot(ks, shares, "o-")
    ax.set(xlabel="candidates offered", xticks=ks, ylim=(0, 1))
    ax.set_ylabel("share of new words with a person's spelling among them")
    plt.savefig("language_transliteration.png", dpi=110)


if __name__ == "__main__":
    main()
