"""
Completing sentences from memory
================================

Store sentences in a Hopfield network, and recall one from a few of its words.
"""

import argparse

import matplotlib.pyplot as plt
import numpy as np

from skrnn import HopfieldMemory

SENTENCES = [
    "the ferry leaves the harbour at dawn",
    "the baker lights the oven at dawn",
    "a storm closed the harbour for three days",
    "the baker sold every loaf before noon",
    "three goats crossed the bridge before the storm",
    "nobody saw the ferry return",
]
CUES = ["_ ferry _ _ _ _ dawn", "_ baker _ _ oven", "_ _ _ _ _ _ noon", "three _ _ _ bridge"]
BITS_A_WORD = 32


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cues", nargs="*", default=CUES, help="words in place, with _ for a gap")
    parser.add_argument("--quick", action="store_true", help="no effect: this is always quick")
    cues = parser.parse_args().cues

    # A sentence is the random codes of its words, side by side. "" pads a short one.
    words = ["", *sorted({word for sentence in SENTENCES for word in sentence.split()})]
    codes = np.random.default_rng(0).choice([-1, 1], (len(words), BITS_A_WORD))
    length = max(len(sentence.split()) for sentence in SENTENCES)

    def encode(sentence, padding):
        """The sentence's pattern, and which of its bits belong to words that are known."""
        tokens = (sentence.split() + [padding] * length)[:length]
        known = [token in words for token in tokens]
        numbers = [words.index(token) if token in words else 0 for token in tokens]
        return codes[numbers].ravel(), np.repeat(known, BITS_A_WORD)

    memory = HopfieldMemory(random_state=0).fit([encode(s, padding="")[0] for s in SENTENCES])
    _, ax = plt.subplots(figsize=(9, 1.2 + len(cues) / 2), layout="constrained")
    for row, cue in enumerate(cues):
        pattern, known = encode(cue, padding="_")
        recalled = memory.recall([pattern], known=known).reshape(length, BITS_A_WORD)
        sentence = [words[number] for number in (recalled @ codes.T).argmax(axis=1)]
        print(f"{cue:24} -> {' '.join(sentence).strip()}")
        colours = np.where(known[::BITS_A_WORD], "lightgrey", "lightskyblue")
        bars = ax.barh(row + 1, 0.94, left=np.arange(length) + 0.53, color=colours)
        ax.bar_label(bars, sentence, label_type="center")
    ax.set(title="Words given, in grey, and recalled, in blue", xlabel="position", ylabel="cue")
    ax.set(xlim=(0.45, length + 0.55), yticks=np.arange(len(cues)) + 1)
    ax.invert_yaxis()
    plt.savefig("hopfield_sentences.png", dpi=110)


if __name__ == "__main__":
    main()
