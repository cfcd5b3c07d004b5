"""
Part-of-speech tagging
======================

Train on the English Web Treebank, and tag a sentence of invented words from their spelling and
context.
"""

import sys

import matplotlib.pyplot as plt

from skrnn import BiRNNSequenceTagger
from skrnn.datasets import fetch_ud_ewt

SENTENCE = ["The", "glorpish", "zibbles", "were", "frumbling", "quaxily", "near", "Vendrik", "."]


def main(quick: bool) -> None:
    (X, y), test = fetch_ud_ewt("dev" if quick else "train"), fetch_ud_ewt("test")
    tagger = BiRNNSequenceTagger(max_iter=1 if quick else "auto", random_state=0, verbose=True)
    print(f"Accuracy: {tagger.fit(X, y).score(*test):.1%}")
    print(*map("{}/{}".format, SENTENCE, tagger.predict([SENTENCE])[0]))

    plt.figure(figsize=(7, 5), layout="constrained")
    plt.imshow(tagger.predict_proba([SENTENCE])[0].T, "Blues", vmin=0, vmax=1, aspect="auto")
    plt.xticks(range(len(SENTENCE)), SENTENCE, rotation=45, ha="right")
    plt.yticks(range(len(tagger.classes_)), tagger.classes_)
    plt.colorbar(label="marginal probability")
    plt.savefig("parts_of_speech.png", dpi=110)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
