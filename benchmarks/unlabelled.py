"""Distillation from few labels, with the rest of the training set as the unlabelled pile.

Name the tables to run only those: teacher, alone, piles, cost, million. ``--dev`` scores on dev
splits. A score is the mean of three draws: accuracy, span F1 for a tagger, or macro average
precision for several labels.

The peer is logistic regression on MiniLM's vectors from sentence-transformers, a text's or, for
tags, a token's. It chooses its C on up to 1,000 rows of the pile with their true labels, which
skrnn never sees. Times are seconds on the clock for the first draw, with nothing cached. The peer's
fit includes that choice, and loading its encoder.
"""

import pickle
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from peak_memory import peak_bytes
from reporting import print_machine, print_table, verdict
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, average_precision_score
from sklearn.preprocessing import normalize
from sweep_cells import Split, splits

from skrnn import BiRNNSequenceTagger, RNNSentimentClassifier
from skrnn._core.arrays import object_array
from skrnn.datasets import fetch_conll2003
from skrnn.metrics import span_f1_score
from skrnn.semi_supervised import DistillationClassifier, DistillationTagger
from skrnn.text import ContextualVectors

ON_DEV, SEEDS, CONLL = "--dev" in sys.argv, range(3), "CoNLL-2003"
MINILM = ContextualVectors("Xenova/all-MiniLM-L6-v2")
NAMES, NAMES_AND_FIVE, FIVE = "names", "names and 5 a class", "5 a class"
TARGETS = {
    ("Banking77", NAMES): 69,
    ("Banking77", NAMES_AND_FIVE): 83.5,
    ("TREC", 300): 87,
    ("SST-2", 500): 74,
    (CONLL, 500): 77,
}
MORE_CELLS = [("TREC", FIVE), ("TREC-50", 300), ("SST-2", 100), ("SST-2", 3000), (CONLL, 100)]
MORE_CELLS += [("tweets_de", 200), ("GoEmotions", 500), ("clothing table", 300)]
OFF_TOPIC = {"Banking77": "SST-2", "TREC": "SST-2", "SST-2": "Banking77"}


class Draw(NamedTuple):
    labelled: Split
    pile: Split
    test: Split


@cache
def data(name: str) -> tuple[Split, Split]:
    if name != CONLL:
        return splits(name, ON_DEV)
    subsets = map(fetch_conll2003, ["train", "dev" if ON_DEV else "test"])
    return tuple(Split(object_array(X), object_array(y)) for X, y in subsets)


def draw(name: str, size: int | str, seed: int) -> Draw:
    (train, test), rng = data(name), np.random.default_rng(seed)
    if isinstance(size, int):
        rows = rng.permutation(len(train.y))[:size]
    else:
        classes, n = np.unique(train.y), 0 if size == NAMES else 5
        rows = np.hstack([rng.permutation(np.flatnonzero(train.y == c))[:n] for c in classes])
    labelled = train.take(rows)
    if size in (NAMES, NAMES_AND_FIVE):
        names = [each.replace("_", " ") for each in classes]
        labelled = Split(np.append(labelled.X, names), np.append(labelled.y, classes))
    return Draw(labelled, train.take(np.setdiff1d(np.arange(len(train.y)), rows)), test)


def score(name: str, model: Any, test: Split) -> float:
    if test.y.ndim > 1:
        return 100 * average_precision_score(test.y, model.predict_proba(test.X))
    return 100 * (span_f1_score if name == CONLL else accuracy_score)(test.y, model.predict(test.X))


def alone(name: str, drawn: Draw, seed: int) -> Any:
    student = BiRNNSequenceTagger if name == CONLL else RNNSentimentClassifier
    return student(random_state=seed).fit(*drawn.labelled)


def taught(name: str, drawn: Draw, seed: int, teacher: Any = MINILM) -> Any:
    wrapper = DistillationTagger if name == CONLL else DistillationClassifier
    model = wrapper(teacher=teacher, random_state=seed)
    return model.fit(*drawn.labelled, X_unlabeled=drawn.pile.X)


def self_taught(name: str, drawn: Draw, seed: int) -> Any:
    return taught(name, drawn, seed, teacher=None)


class Peer:
    def __init__(self, name: str, drawn: Draw, seed: int) -> None:
        from sentence_transformers import SentenceTransformer

        self.encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
        self.has_tags = name == CONLL
        tuning = drawn.pile.take(np.random.default_rng(seed).permutation(len(drawn.pile.y))[:1000])
        train, dev = ((self.vectors(X), np.hstack(y)) for X, y in (drawn.labelled, tuning))
        fitted = (LogisticRegression(C=C, max_iter=1000).fit(*train) for C in (1, 10, 100, 1000))
        self.regression = max(fitted, key=lambda each: each.score(*dev))

    def vectors(self, X: np.ndarray) -> np.ndarray:
        if not self.has_tags:
            return self.encoder.encode(list(X), normalize_embeddings=True)
        texts = self.encoder.encode([" ".join(row) for row in X], output_value="token_embeddings")
        words = []
        for row, pieces in zip(X, texts, strict=True):
            of_pieces = self.encoder.tokenizer(list(row), is_split_into_words=True).word_ids()
            is_own = np.equal.outer(np.arange(len(row)), np.array(of_pieces, float))
            words.append(is_own[:, : len(pieces)] @ pieces.numpy())
        return normalize(np.vstack(words))

    def predict(self, X: np.ndarray) -> Any:
        labels = self.regression.predict(self.vectors(X))
        if self.has_tags:
            return [row.tolist() for row in np.split(labels, np.cumsum([*map(len, X)])[:-1])]
        return labels


def timed(function: Callable, *arguments: Any, **options: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def empty_the_cache() -> None:
    clone(MINILM).set_params(cache_size=0).encode(["This also loads the model."])


def teacher_table() -> None:
    def rows() -> Iterator[list[str]]:
        for (name, size), target in TARGETS.items():
            for label, fit in {"alone": alone, "peer": Peer, "distilled": taught}.items():
                empty_the_cache()
                draws = [draw(name, size, seed) for seed in SEEDS]
                models, fits = zip(*(timed(fit, name, draws[s], s) for s in SEEDS), strict=True)
                runs = [timed(score, name, model, draws[0].test) for model in models]
                mean, rate = np.mean([run[0] for run in runs]), len(draws[0].test.y) / runs[0][1]
                megabytes = len(pickle.dumps(models[0])) / 1e6
                note = f"{target} {verdict(mean >= target)}" if fit is taught else ""
                figures = f"{mean:.2f} | {fits[0]:.1f} | {rate:,.0f} | {megabytes:.1f}"
                yield [name, size, label, figures, note]

    print_table(["data", "labels", "model", "score", "fit", "texts/s", "MB", "target"], rows())


def mean_score(name: str, fit: Callable, draws: list[Draw]) -> float:
    return np.mean([score(name, fit(name, draws[s], s), draws[s].test) for s in SEEDS])


def alone_table() -> None:
    gains = []

    def rows() -> Iterator[list[str]]:
        for name, size in [*TARGETS, *MORE_CELLS]:
            draws = [draw(name, size, seed) for seed in SEEDS]
            before, after = (mean_score(name, fit, draws) for fit in (alone, self_taught))
            gains.append(gain := after - before)
            yield [
                name,
                size,
                f"{before:.2f}",
                f"{after:.2f}",
                f"{gain:+.2f} {verdict(gain >= -0.5)}",
            ]

    print_table(["data", "labels", "alone", "with no teacher", "gain"], rows())
    print(f"\nMean gain: {np.mean(gains):.2f}; 1.5 {verdict(np.mean(gains) >= 1.5)}")


def off_topic(name: str, pile: Split, rng: np.random.Generator) -> np.ndarray:
    others = data(OFF_TOPIC[name])[0].X
    return np.hstack([rng.permutation(X)[: len(pile.y) // 2] for X in (pile.X, others)])


def skewed(name: str, pile: Split, rng: np.random.Generator) -> np.ndarray:
    """One of the three largest classes, and a tenth as many of each of the others."""
    classes, counts = np.unique(pile.y, return_counts=True)
    common = rng.choice(np.argsort(-counts)[:3])
    sizes = np.where(np.arange(len(classes)) == common, counts[common], counts[common] // 10)
    rows = (rng.permutation(pile.X[pile.y == c])[:n] for c, n in zip(classes, sizes, strict=True))
    return np.hstack(list(rows))


def piles_table() -> None:
    def rows() -> Iterator[list[str]]:
        for name, size in [cell for cell in TARGETS if cell[0] != CONLL]:
            draws = [draw(name, size, seed) for seed in SEEDS]
            before = mean_score(name, alone, draws)
            for change in (off_topic, skewed):
                piles = [change(name, draws[s].pile, np.random.default_rng(s)) for s in SEEDS]
                changed = [draws[s]._replace(pile=Split(piles[s], None)) for s in SEEDS]
                after = (mean_score(name, fit, changed) for fit in (taught, self_taught))
                cells = [f"{each:.2f} {verdict(each > before)}" for each in after]
                yield [name, size, change.__name__.replace("_", " "), f"{before:.2f}", *cells]

    print_table(["data", "labels", "pile", "alone", "distilled", "with no teacher"], rows())


def cost_table() -> None:
    """The limit is twice the encoding of the pile, plus one fit of the student on all the rows."""

    def rows() -> Iterator[list[str]]:
        for name, size in TARGETS:
            whole = draw(name, size, 0)
            tenth = whole._replace(pile=whole.pile.take(np.arange(0, len(whole.pile.y), 10)))
            times = []
            for drawn in (whole, tenth):
                empty_the_cache()
                times.append(timed(taught, name, drawn, 0)[1])
            empty_the_cache()
            encoder = clone(MINILM).set_params(layer=4 if name == CONLL else -1)
            encoding = timed(encoder.encode, whole.pile.X)[1]
            student = timed(alone, name, whole._replace(labelled=data(name)[0]), 0)[1]
            cost = f"{times[0]:.1f} {verdict(times[0] <= 2 * encoding + student)}"
            growth = f"{times[0] / times[1]:.1f}x {verdict(times[0] <= 15 * times[1])}"
            yield [name, size, f"{encoding:.1f}", f"{student:.1f}", cost, growth]

    print_table(["data", "labels", "encoding", "student", "fit", "against a tenth"], rows())


def million_table() -> None:
    """Run it by itself: the memory is the process's peak. Each text is two halves of Banking77's,
    cut to twelve words, and the encoder is a table of 384 random numbers for each word."""
    drawn, rng = draw("Banking77", FIVE, 0), np.random.default_rng(0)
    table, words = rng.normal(size=(1 << 12, 384)), [text.split() for text in drawn.pile.X]
    teacher = ContextualVectors(lambda tokens: table[[hash(each) % len(table) for each in tokens]])

    def rows() -> Iterator[list[str]]:
        for n in (100_000, 1_000_000):
            pairs = rng.integers(len(words), size=(n, 2)).tolist()
            pile = Split([" ".join(words[i][:6] + words[j][-6:]) for i, j in pairs], None)
            seconds = timed(taught, "Banking77", drawn._replace(pile=pile), 0, teacher)[1]
            yield [f"{n:,}", f"{seconds:.0f}", f"{peak_bytes() / 1e9:.2f}"]

    print_table(["unlabelled texts", "seconds", "peak GB"], rows())


TABLES = {"teacher": teacher_table, "alone": alone_table, "piles": piles_table, "cost": cost_table}

if __name__ == "__main__":
    print_machine()
    for table in [name for name in sys.argv[1:] if name != "--dev"] or TABLES:
        (TABLES | {"million": million_table})[table]()
