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


def tickets(n, seed=0):
    """A table with empty cells, as a dict of columns. The label is that of its body."""
    rng, (bodies, labels) = np.random.default_rng(seed), reviews(n, seed)
    columns = {
        "subject": [" ".join(rng.choice(FILLER, 3)) for _ in range(n)],
        "plan": rng.choice(["free", "team", "pro"], n).tolist(),
        "seats": rng.integers(1, 50, n).astype(float).tolist(),
    }
    table = {
        name: [None if rng.random() < 0.15 else cell for cell in cells]
        for name, cells in columns.items()
    }
    return {"subject": table.pop("subject"), "body": bodies} | table, labels


TOPICS = {"cost": "pricey", "damage": "broken", "delay": "late"}


def complaints(n, seed=0):
    """Texts, and a 0/1 matrix of which of the `TOPICS` each has the word for."""
    rng, words = np.random.default_rng(seed), np.array(list(TOPICS.values()))
    y = 1 * (rng.random((n, 3)) < [0.2, 0.4, 0.5])
    rows = ([*rng.choice(FILLER, rng.integers(2, 6)), *words[labels == 1]] for labels in y)
    return [" ".join(rng.permutation(row)) for row in rows], y
