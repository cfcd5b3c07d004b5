"""The text classifiers that a user would otherwise pick."""

import tempfile
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.svm import LinearSVC

from skrnn.text import tokenize

BIGRAMS = {"tokenizer": tokenize, "token_pattern": None, "ngram_range": (1, 2)}


def tfidf_defaults(**options) -> Pipeline:
    return make_pipeline(TfidfVectorizer(), LogisticRegression(max_iter=1000, **options))


def tfidf_bigrams(**options) -> Pipeline:
    """With bigrams, punctuation, sublinear counts and little regularisation."""
    vectorizer = TfidfVectorizer(**BIGRAMS, sublinear_tf=True)
    return make_pipeline(vectorizer, LogisticRegression(C=30, max_iter=1000, **options))


def svm(**options) -> Pipeline:
    """On sublinear TF-IDF of words and bigrams, and of 2 to 5 characters within a word."""
    words = TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2))
    characters = TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 5))
    return make_pipeline(make_union(words, characters), LinearSVC(C=0.5, random_state=0, **options))


def nbsvm(**options) -> Pipeline:
    return make_pipeline(CountVectorizer(**BIGRAMS, binary=True), NBLogistic(**options))


def with_best_c(peer: Pipeline, train: tuple, dev: tuple, scoring: str) -> Pipeline:
    """The peer, unfitted, with the C that scores best on `dev`, of five around its own."""
    vectorizer, model = clone(peer[0]), clone(peer[-1])
    X, X_dev = vectorizer.fit_transform(train[0]), vectorizer.transform(dev[0])
    name = "estimator__C" if isinstance(model, OneVsRestClassifier) else "C"

    def score(C: float) -> float:
        return get_scorer(scoring)(model.set_params(**{name: C}).fit(X, train[1]), X_dev, dev[1])

    best = max([model.get_params()[name] * factor for factor in (1, 0.3, 3, 0.1, 10)], key=score)
    return make_pipeline(clone(peer[0]), clone(model).set_params(**{name: best}))


class NBLogistic(ClassifierMixin, BaseEstimator):
    """Logistic regression on counts weighted by naive Bayes (Wang & Manning, 2012)."""

    def __init__(self, C: float = 1.0, class_weight: str | None = None) -> None:
        self.C, self.class_weight = C, class_weight

    def fit(self, counts: csr_matrix, y: np.ndarray) -> Self:
        self.classes_, self.models_ = np.unique(y), []
        options = self.get_params() | {"solver": "liblinear", "dual": True, "max_iter": 1000}
        for label in self.classes_[1:] if len(self.classes_) == 2 else self.classes_:
            inside, outside = (1 + counts[rows].sum(axis=0).A1 for rows in (y == label, y != label))
            ratio = np.log(inside / inside.sum() / (outside / outside.sum()))
            model = LogisticRegression(**options, random_state=0)
            self.models_.append((ratio, model.fit(counts.multiply(ratio), y == label)))
        return self

    def predict(self, counts: csr_matrix) -> np.ndarray:
        scores = [model.decision_function(counts.multiply(ratio)) for ratio, model in self.models_]
        return self.classes_[np.argmax([-scores[0], *scores] if len(scores) == 1 else scores, 0)]


class FastText(ClassifierMixin, BaseEstimator):
    """With bigrams, 25 epochs, a rate of 0.5 and 50 dimensions, on shuffled, tokenised lines."""

    def fit(self, X: list[str], y: np.ndarray) -> Self:
        import fasttext

        self.classes_, labels = np.unique(y, return_inverse=True)
        order = np.random.default_rng(0).permutation(len(y))
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "train.txt")
            path.write_text(
                "".join(f"__label__{labels[i]} {_line(X[i])}\n" for i in order), "utf-8"
            )
            self.model_ = fasttext.train_supervised(
                str(path), wordNgrams=2, epoch=25, lr=0.5, dim=50, thread=1, verbose=0
            )
        return self

    def predict(self, X: list[str]) -> np.ndarray:
        labels, _ = self.model_.predict(list(map(_line, X)))
        return self.classes_[[int(label.removeprefix("__label__")) for (label,) in labels]]


def _line(text: str) -> str:
    return " ".join(tokenize(text.lower()))
