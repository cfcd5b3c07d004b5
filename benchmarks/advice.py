"""Does the manual's advice help? Each row has a measure without it, and with it.

Scores are on dev data, as the mean of three seeds, each with its own draw of the training rows.
"""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
import sweep_tagger
from reporting import print_machine, print_table
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import balanced_accuracy_score
from sweep import scored
from sweep_cells import draw, splits
from threadpoolctl import threadpool_limits

from skrnn import BiRNNSequenceTagger, RNNSentimentClassifier
from skrnn.datasets import fetch_lexicon
from skrnn.metrics import span_f1_scorer, span_precision_score, span_recall_score
from skrnn.semi_supervised import DistillationClassifier
from skrnn.text import ContextualVectors

SEEDS = range(3)


def distant_words(n_texts: int, rng: np.random.Generator) -> tuple[list[str], np.ndarray]:
    """Thirty random words. The label is the exclusive or of one near each end."""
    words = rng.integers(200, size=(n_texts, 30)).astype(str)
    first, last = rng.integers(2, size=(2, n_texts))
    words[np.arange(n_texts), rng.integers(8, size=n_texts)] = np.array(["yes", "no"])[first]
    words[np.arange(n_texts), rng.integers(20, 30, n_texts)] = np.array(["good", "bad"])[last]
    return [" ".join(row) for row in words], first ^ last


def long_range(seed: int, n_texts: int, **parameters) -> list[float]:
    rng = np.random.default_rng(seed)
    train, test = distant_words(n_texts, rng), distant_words(500, rng)
    models = (RNNSentimentClassifier(random_state=seed, **each) for each in ({}, parameters))
    return [100 * model.fit(*train).score(*test) for model in models]


def calibration(seed: int) -> list[float]:
    data = draw("Banking77", "5 a class", seed, on_dev=True)
    model = RNNSentimentClassifier(random_state=seed)
    models = model, CalibratedClassifierCV(model)
    return [100 * scored(each.fit(*data.train), data).calibration_error for each in models]


def with_parameters(seed: int, name: str, regime: str, **parameters) -> list[float]:
    data = draw(name, regime, seed, on_dev=True)
    models = (RNNSentimentClassifier(random_state=seed, **each) for each in ({}, parameters))
    predictions = (model.fit(*data.train).predict(data.test.X) for model in models)
    return [100 * balanced_accuracy_score(data.test.y, labels) for labels in predictions]


def conll(seed: int) -> tuple[Callable, np.ndarray, tuple]:
    """A function from rows to a fitted tagger; the rows in a random order; and the dev split."""
    pool, dev = sweep_tagger.splits("CoNLL-2003", True)

    def fit(rows: np.ndarray) -> BiRNNSequenceTagger:
        return BiRNNSequenceTagger(random_state=seed).fit(*sweep_tagger.take(pool, rows))

    return fit, np.random.default_rng(seed).permutation(len(pool[0])), dev


def span_bonus(seed: int, metric: Callable) -> list[float]:
    fit, rows, (X, y) = conll(seed)
    tagger = fit(rows[:200])
    return [100 * metric(y, tagger.set_params(span_bonus=each).predict(X)) for each in (0.2, 1.0)]


def sentences_to_annotate(seed: int) -> list[float]:
    fit, rows, dev = conll(seed)
    known, pile = rows[:200], rows[200:3200]
    X, _ = sweep_tagger.take(sweep_tagger.splits("CoNLL-2003", True)[0], pile)
    certainty = [tokens.max(axis=1).min() for tokens in fit(known).predict_proba(X)]
    choices = pile[:100], pile[np.argsort(certainty)[:100]]
    return [100 * span_f1_scorer(fit(np.append(known, chosen)), *dev) for chosen in choices]


def stopping_score(seed: int) -> list[float]:
    pool, dev = sweep_tagger.splits("CoNLL-2003", True)
    train = sweep_tagger.take(pool, np.random.default_rng(seed).permutation(len(pool[0]))[:1000])
    taggers = (
        BiRNNSequenceTagger(early_stopping=True, scoring=scoring, random_state=seed)
        for scoring in ("loss", span_f1_scorer)
    )
    return [100 * span_f1_scorer(tagger.fit(*train), *dev) for tagger in taggers]


def texts_to_label(seed: int) -> list[float]:
    """Three rounds of the recipe for few labels, on the questions about transfers."""
    pile, dev = (
        split.take(np.flatnonzero(["transfer" in intent for intent in split.y]))
        for split in splits("Banking77", True)
    )
    classes, rng = np.unique(pile.y), np.random.default_rng(seed)
    names = np.array([name.replace("_", " ") for name in classes], object)
    teacher = ContextualVectors("Xenova/all-MiniLM-L6-v2")
    model, scores = DistillationClassifier(teacher=teacher, random_state=seed), []
    for fraction in 1, 1 / 3:
        labelled, rest = np.zeros(0, int), np.arange(len(pile.y))
        for _ in range(4):
            X, y = np.append(names, pile.X[labelled]), np.append(classes, pile.y[labelled])
            model.fit(X, y, X_unlabeled=pile.X[rest])
            doubtful = np.argsort(model.confidences_)[: int(fraction * len(rest))]
            chosen = rng.choice(doubtful, 20, replace=False)
            labelled, rest = np.append(labelled, rest[chosen]), np.delete(rest, chosen)
        scores.append(100 * model.score(*dev))
    return scores


def rows() -> Iterator[list[str]]:
    vader, balanced = {"lexicon": fetch_lexicon("vader")}, {"class_weight": "balanced"}
    cases = {
        "max_iter=20, 500 texts": lambda seed: long_range(seed, 500, max_iter=20),
        "max_iter=20, 1,000 texts": lambda seed: long_range(seed, 1000, max_iter=20),
        "max_iter=20, 2,000 texts": lambda seed: long_range(seed, 2000, max_iter=20),
        "early_stopping, 2,000 texts": lambda seed: long_range(seed, 2000, early_stopping=True),
        "CalibratedClassifierCV, calibration error": calibration,
        "lexicon, SST-2": lambda seed: with_parameters(seed, "SST-2", "100 rows", **vader),
        "class_weight, TREC": lambda seed: with_parameters(seed, "TREC", "skewed", **balanced),
        "span_bonus=1, recall": lambda seed: span_bonus(seed, span_recall_score),
        "span_bonus=1, precision": lambda seed: span_bonus(seed, span_precision_score),
        "stopping a tagger by F1": stopping_score,
        "100 uncertain sentences, not random ones": sentences_to_annotate,
        "60 doubtful texts, not random ones": texts_to_label,
    }
    for name, measure in cases.items():
        yield [name, *(f"{mean:.1f}" for mean in np.mean(list(map(measure, SEEDS)), axis=0))]


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "y_pred contains classes not in y_true")
    print_machine()
    with threadpool_limits(1):
        print_table(["advice", "without", "with"], rows())
