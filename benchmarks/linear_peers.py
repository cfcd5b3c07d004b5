"""The text classifiers that a user would otherwise pick."""

import tempfile
from pathlib import Path
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline

from skrnn.text import tokenize

BIGRAMS = {"tokenizer": tokenize, "token_pattern": None, "ngram_range": (1, 2)}


def tfidf_defaults() -> Pipeline:
    return make_pipeline(TfidfVectorizer(), LogisticRegression(max_iter=1000))


def tfidf_tuned(**options) -> Pipeline:
    """With bigrams, punctuation, sublinear counts and little regularisation."""
    vectorizer = TfidfVectorizer(**BIGRAMS, sublinear_tf=True)
    return make_pipeline(vectorizer, LogisticRegression(C=10, max_iter=1000, **options))


class NBSVM(ClassifierMixin, BaseEstimator):
    """Logistic regression on bigrams weighted by naive Bayes (Wang & Manning, 2012)."""

    def fit(self, X: list[str], y: np.ndarray) -> Self:
        self.vectorizer_ = CountVectorizer(**BIGRAMS, binary=True)
        counts, self.classes_ = self.vectorizer_.fit_transform(X), np.unique(y)
        self.models_ = []
        for label in self.classes_[1:] if len(self.classes_) == 2 else self.classes_:
            inside, outside = (1 + counts[rows].sum(axis=0).A1 for rows in (y == label, y != label))
            ratio = np.log(inside / inside.sum() / (outside / outside.sum()))
            model = LogisticRegression(solver="liblinear", dual=True, max_iter=1000, random_state=0)
            self.models_.append((ratio, model.fit(counts.multiply(ratio), y == label)))
        return self

    def predict(self, X: list[str]) -> np.ndarray:
        counts = self.vectorizer_.transform(X)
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
