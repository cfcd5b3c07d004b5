"""
Spelling correction by beam search
==================================

A beam search extends candidate sentences one word at a time. Each typed word may stand for itself
or, at a cost, for a known word with a similar spelling. The search uses only ``start`` and
``step``, so it works with any of the language models. The typing errors are synthetic: one word in
seven has a letter dropped, added or changed.
"""

import argparse
import string
from collections import defaultdict

import matplotlib.pyplot as plt
import numpy as np

from skrnn import NGramLanguageModel
from skrnn.datasets import fetch_ptb

BEAM_SIZE, EDIT_COST, UNKNOWN_COST = 16, 7.0, 16.0


def shortenings(word):
    """The word, and the word less each letter. Words that are one edit apart share one of these."""
    return {word, *(word[:i] + word[i + 1 :] for i in range(len(word)))}


class Corrector:
    def __init__(self, model):
        self.model, self.known, self.alike = model, model.vocabulary_, defaultdict(set)
        for word in self.known:
            for short in shortenings(word):
                self.alike[short].add(word)

    def choices(self, typed):
        """What the typed word may stand for, and the cost of each."""
        others = set().union(*(self.alike[short] for short in shortenings(typed))) - {typed}
        own_cost = 0 if typed in self.known else UNKNOWN_COST
        return [typed, *sorted(others)], np.array([own_cost] + [EDIT_COST] * len(others))

    def correct(self, sentence):
        beams, scores, state = [[]], np.zeros(1), self.model.start([""])
        for typed in sentence:
            words, costs = self.choices(typed)
            # Follow every beam with every word, and keep the best.
            beam, word = np.divmod(np.arange(len(beams) * len(words)), len(words))
            log_probs, state = self.model.step(state[beam], [words[i] for i in word])
            scores = scores[beam] + log_probs - costs[word]
            best = np.argsort(-scores)[:BEAM_SIZE]
            beams = [[*beams[beam[i]], words[word[i]]] for i in best]
            scores, state = scores[best], state[best]
        ends, _ = self.model.step(state, ["</s>"] * len(beams))
        return beams[np.argmax(scores + ends)]


def mistyped(word, rng):
    if len(word) < 2 or rng.random() > 1 / 7:
        return word
    place, letter = rng.integers(len(word)), rng.choice(list(string.ascii_lowercase))
    return word[:place] + rng.choice(["", letter, letter + word[place]]) + word[place + 1 :]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a little text, and few sentences")
    quick = parser.parse_args().quick
    train = fetch_ptb("train")[: 6000 if quick else None]
    meant = [line.split() for line in fetch_ptb("test") if "<unk>" not in line]
    meant, rng = meant[: 20 if quick else None], np.random.default_rng(0)
    typed = [[mistyped(word, rng) for word in sentence] for sentence in meant]

    versions = {"as typed": typed}
    for name, order in {"word frequencies": 1, "4-grams": 4}.items():
        corrector = Corrector(NGramLanguageModel(order=order).fit(train))
        versions[name] = [corrector.correct(sentence) for sentence in typed]
    wrong = {}
    for name, sentences in versions.items():
        wrong[name] = 100 * np.mean(np.concatenate(sentences) != np.concatenate(meant))
        print(f"\n{name}: {wrong[name]:.1f}% of words wrong")
        for sentence in sentences[1:4]:
            print("  " + " ".join(sentence))

    _, ax = plt.subplots(layout="constrained")
    ax.bar_label(ax.bar(list(wrong), list(wrong.values())), fmt="%.1f")
    ax.set_ylabel("words wrong, %")
    plt.savefig("language_spelling.png", dpi=110)


if __name__ == "__main__":
    main()
