"""Small generated data sets."""

import numpy as np

GOOD = ["fine", "great", "lovely", "superb", "warm", "clever"]
BAD = ["dull", "awful", "weak", "stale", "cold", "silly"]
FILLER = ["the", "film", "plot", "cast", "is", "was", "and", "quite", "very", "a"]
PEOPLE = [["Ann"], ["Bob", "Stone"], ["Eve", "van", "Dam"], ["Raj"]]
PLACES = [["Oslo"], ["New", "York"], ["Lima"]]


def reviews(n, seed=0):
    """Texts of unequal length, each with one word that gives its label away."""
    rng = np.random.default_rng(seed)
    labels = np.array(["neg", "pos"])[np.arange(n) % 2]
    texts = []
    for label in labels:
        words = rng.choice(FILLER, rng.integers(2, 8)).tolist()
        words.insert(rng.integers(len(words)), str(rng.choice(GOOD if label == "pos" else BAD)))
        texts.append(" ".join(words))
    return texts, labels


def entities(n, seed=0):
    """Sentences, and each one's (label, start, end) spans. Now and then two people touch."""
    rng = np.random.default_rng(seed)
    sentences, spans = [], []
    for _ in range(n):
        tokens, found = [], []
        parts = [("PER", PEOPLE)] * rng.integers(1, 3) + [None, ("LOC", PLACES), None]
        for part in parts[: rng.integers(2, len(parts) + 1)]:
            if part is None:
                tokens += rng.choice(["saw", "left", "likes", "now"], rng.integers(1, 3)).tolist()
            else:
                name = part[1][rng.integers(len(part[1]))]
                found.append((part[0], len(tokens), len(tokens) + len(name)))
                tokens += name
        sentences.append(tokens)
        spans.append(found)
    return sentences, spans
