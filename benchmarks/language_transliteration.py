"""Devanagari to Latin: Transliterator against the best character-by-character mapping.

1,000 Hindi words are held out, and a spelling is right if any person gave it. The next 2,000 in
the same shuffle are the development words, on which the defaults were chosen.
"""

import time
from collections import Counter, defaultdict

import numpy as np
from reporting import print_machine, print_table, verdict

from skrnn import Transliterator
from skrnn.datasets import fetch_transliterations
from skrnn.language._transliteration.alignment import align

N_RUNS_TRIED = 6


def references(pairs):
    accepted = defaultdict(set)
    for word, spelling in pairs:
        accepted[word].add(spelling)
    return accepted


def spelled(mapping, word):
    return "".join(mapping.get(character, "") for character in word)


def character_mapping(pairs):
    """Start from each character's commonest run of letters, and change one character's at a time
    for as long as that gets more of the training words right."""
    runs = defaultdict(Counter)
    for units in align([(w, s) for w, s in pairs if len(s) <= 3 * len(w)], longest_run=3):
        for character, run in units:
            runs[character][run] += 1
    mapping = {character: counts.most_common(1)[0][0] for character, counts in runs.items()}
    accepted, before = references(pairs), None
    while mapping != before:
        before = dict(mapping)
        for character, counts in runs.items():
            words = [word for word in accepted if character in word]
            trials = [mapping | {character: run} for run, _ in counts.most_common(N_RUNS_TRIED)]
            right = [sum(spelled(trial, w) in accepted[w] for w in words) for trial in trials]
            mapping = trials[np.argmax(right)]
    return mapping


def main():
    print_machine()
    pairs = list(zip(*fetch_transliterations(), strict=True))
    held = set(np.random.default_rng(0).permutation(sorted({word for word, _ in pairs}))[:1000])
    train = [pair for pair in pairs if pair[0] not in held]
    accepted = references(pair for pair in pairs if pair[0] in held)

    def accuracy(candidates):
        found = zip(accepted.values(), candidates, strict=True)
        return 100 * np.mean([not right.isdisjoint(guesses) for right, guesses in found])

    mapping = character_mapping(train)
    baseline = accuracy([[spelled(mapping, word)] for word in accepted])
    start = time.process_time()
    model = Transliterator().fit(*zip(*train, strict=True))
    fitted = time.process_time()
    top_1 = accuracy(model.candidates(list(accepted), 1))
    speed = len(accepted) / (time.process_time() - fitted)
    top_5 = accuracy(model.candidates(list(accepted), 5))
    print_table(
        ["model", "top-1", "top-5"],
        [("character mapping", f"{baseline:.1f}", ""), ("skrnn", f"{top_1:.1f}", f"{top_5:.1f}")],
    )
    print(f"\nFit in {fitted - start:.1f} s of CPU time; {speed:.0f} words per second.")
    print(f"{top_1 - baseline:.1f} points ahead; at least 14: {verdict(top_1 - baseline >= 14)}")


if __name__ == "__main__":
    main()
