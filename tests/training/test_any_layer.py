"""The short cuts for long texts are right for layers and featurizers that they do not know."""

from dataclasses import dataclass

import numpy as np
import pytest

from skrnn import RNNSentimentClassifier
from skrnn._features.base import Featurizer, Lookup
from skrnn._nn.inputs import Input
from skrnn._nn.layer import Layer, add, chain
from skrnn._nn.linear import Scale
from skrnn.inspection import token_importance
from tests.support.corpora import reviews

X, y = reviews(40)
TOKENS = " ".join(X[:14]).split()


class RunningMean(Layer):
    """Each token gets the mean of its sequence so far. Its input needs no gradient."""

    def __call__(self, x, ctx):
        means = np.empty_like(x)
        for i in range(len(ctx.batch)):
            own = ctx.batch.sequence == i
            means[own] = x[own].cumsum(axis=0) / np.arange(1, own.sum() + 1)[:, None]
        return means, np.zeros_like


class TimesLength(Layer):
    """It reads an input, but does not say that it is tokenwise."""

    def __call__(self, x, ctx):
        return x * ctx.inputs["length"], np.zeros_like


LENGTH = Input("length", 1)
LAYERS = {
    "across tokens": chain(LENGTH, RunningMean()),
    "in a sum": add(chain(LENGTH, RunningMean()), LENGTH),
    "reading an input later": chain(LENGTH, RunningMean(), TimesLength()),
    "a tokenwise sum": add(LENGTH, chain(LENGTH, Scale(2.0))),
}


@dataclass
class WordLength(Featurizer):
    name: str
    reach = 0

    def transform(self, rows, n_jobs):
        lengths = np.array([len(word) / 5 for word in rows.tokens.types], np.float32)
        return {"length": Lookup(lengths[:, None], rows.tokens.index.values)}

    def layer(self):
        return LAYERS[self.name]


class Position(Featurizer):
    """A deletion changes the features of every later token."""

    def transform(self, rows, n_jobs):
        return {"position": Lookup(rows.tokens.index.positions()[:, None].astype(np.float32) / 20)}

    def layer(self):
        return Input("position", 1)


def fitted_with(featurizer):
    class Classifier(RNNSentimentClassifier):
        def _featurizers(self, model, sequences):
            return [*super()._featurizers(model, sequences), featurizer]

    return Classifier(hidden_size=3, embedding_size=3, max_iter=1, random_state=0).fit(X, y)


@pytest.mark.parametrize("name", LAYERS)
def test_a_text_that_is_longer_than_a_batch_scores_as_if_it_were_not(name, monkeypatch):
    model, text = fitted_with(WordLength(name)), [" ".join(TOKENS)]
    whole = model.decision_function(text)
    for constant, value in {"MAX_TOKENS": 10, "_WINDOW": 4}.items():
        monkeypatch.setattr(f"skrnn._training.model.{constant}", value)
    np.testing.assert_allclose(model.decision_function(text), whole, atol=1e-5)


@pytest.mark.parametrize("featurizer", [*map(WordLength, LAYERS), Position()], ids=[*LAYERS, "far"])
def test_importance_in_a_long_text_is_the_change_on_deletion(featurizer):
    model = fitted_with(featurizer)
    edited = [TOKENS[:i] + TOKENS[i + 1 :] for i in range(len(TOKENS) + 1)]
    scores = model.decision_function(list(map(" ".join, edited)))
    (explanation,) = token_importance(model, [" ".join(TOKENS)], target="pos")
    assert len(TOKENS) > 64  # above which the short cut is taken
    np.testing.assert_allclose(explanation.scores, scores[-1] - scores[:-1], atol=1e-5)
