"""
Autocomplete
============

Suggest words as newspaper sentences are typed, and count the keystrokes that this saves. The
simulated typist accepts the right word as soon as it is offered, with one key that enters the word
and its space.
"""

import argparse
import re

import matplotlib.pyplot as plt
import numpy as np

from skrnn import NGramLanguageModel
from skrnn.datasets import fetch_ptb

N_SUGGESTIONS = 1, 2, 3, 4, 5


def keystrokes(model, sentence):
    """How many it takes to type the sentence, with each number of suggestions on show."""
    prefixes = [sentence[:n] for n in range(len(sentence))]
    offered = model.complete(prefixes, k=max(N_SUGGESTIONS))
    counts = np.zeros(len(N_SUGGESTIONS), int)
    for word in re.finditer(r"\S+", sentence):
        wanted, while_typing = sentence[: word.end()], offered[word.start() : word.end()]
        for i, k in enumerate(N_SUGGESTIONS):
            shown = [wanted in suggestions[:k] for suggestions in while_typing]
            counts[i] += 1 + (shown.index(True) if any(shown) else len(word[0]))
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a little text, and few sentences")
    quick = parser.parse_args().quick
    train = fetch_ptb("train")[: 4000 if quick else None]
    # Nobody types "<unk>", which this corpus has in place of its rare words.
    typed = [line.strip() for line in fetch_ptb("test") if "<unk>" not in line]
    typed = typed[: 10 if quick else None]
    unaided = sum(len(sentence) + 1 for sentence in typed)

    _, ax = plt.subplots(layout="constrained")
    for name, order in {"word frequencies": 1, "4-grams": 4}.items():
        model = NGramLanguageModel(order=order).fit(train)
        saved = 100 * (1 - sum(keystrokes(model, sentence) for sentence in typed) / unaided)
        print(f"\n{name}: {saved[-1]:.1f}% of keystrokes saved by {N_SUGGESTIONS[-1]} suggestions")
        for prefix in ("the stock m", "interest rates "):
            print(f"  {prefix!r} ->", model.complete([prefix], k=3)[0])
        ax.plot(N_SUGGESTIONS, saved, "o-", label=name)
    ax.set(xlabel="suggestions shown", xticks=N_SUGGESTIONS, ylabel="keystrokes saved, %")
    ax.legend()
    plt.savefig("language_autocomplete.png", dpi=110)


if __name__ == "__main__":
    main()
