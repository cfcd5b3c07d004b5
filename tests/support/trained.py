"""The four trained estimators, small, each with a task on the same sentences."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

import skrnn
from skrnn.text import spans_to_tags
from tests.support.corpora import entities


@cache
def _distinct_sentences(n, seed):
    pairs = {tuple(row): spans for row, spans in zip(*entities(9 * n, seed), strict=True)}
    assert len(pairs) >= n
    return list(pairs.items())[:n]


class Task(NamedTuple):
    estimator: type
    method: str
    label: Any
    """From a sentence and its spans to its y."""

    def small(self, **parameters):
        defaults = {"hidden_size": 4, "embedding_size": 4, "max_iter": 3, "random_state": 0}
        return self.estimator(**defaults | {"batch_size": 20} | parameters)

    def data(self, n=60, seed=0):
        """n distinct sentences, and their y."""
        pairs = [(list(row), spans) for row, spans in _distinct_sentences(n, seed)]
        return [row for row, _ in pairs], self.label and [self.label(*pair) for pair in pairs]

    def partial_fit(self, model, X, y):
        is_classifier = self.estimator is skrnn.RNNSentimentClassifier
        return model.partial_fit(X, y, **{"classes": [False, True]} if is_classifier else {})

    def output(self, model):
        """Its numbers for some new sentences."""
        rows = getattr(model, self.method)(self.data(20, seed=1)[0])
        return np.hstack([np.ravel(row) for row in rows])


TASKS = {
    "classifier": Task(skrnn.RNNSentimentClassifier, "predict_proba", lambda x, _: "Ann" in x),
    "regressor": Task(skrnn.RNNRegressor, "predict", lambda x, _: len(x) / 2),
    "tagger": Task(
        skrnn.BiRNNSequenceTagger, "predict_proba", lambda x, spans: spans_to_tags(spans, len(x))
    ),
    "language_model": Task(skrnn.RNNLanguageModel, "score_samples", None),
}
