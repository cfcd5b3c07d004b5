"""The linear model that is blended with a network, against scikit-learn's."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, Ridge

from skrnn._heads.sigmoid import SigmoidHead
from skrnn._heads.softmax import SoftmaxHead
from skrnn._heads.squared_error import SquaredErrorHead
from skrnn._linear import regression
from skrnn._linear.regression import Regression, RowFeatures
from skrnn._preprocessing.rows import Rows

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 6)).astype(np.float32) / 2
Y = X @ RNG.normal(size=(6, 4)) * 2 + RNG.gumbel(size=(600, 4))
WEIGHTS = RNG.uniform(0.5, 2, 600)
SCALE = 0.3
NUMBERS = SquaredErrorHead(False, np.zeros(4), np.ones(4))
CLASSES = SoftmaxHead.of(np.arange(4), None, None)


@dataclass
class Plain(RowFeatures):
    def fit(self, rows, y, weights, update_weight):
        return self

    def factors(self, rows):
        return [rows.numbers]

    def scales(self, rows):
        return np.full(rows.numbers.shape[1], SCALE)


def scores_after(n_calls, head, y):
    model = Regression.of(Plain(), head.n_outputs)
    for rows in np.split(np.arange(600), n_calls):
        model = model.fit(Rows(numbers=X[rows]), y[rows], WEIGHTS[rows], head, 1.0)
    return model.scores(Rows(numbers=X), head)


def inverse_penalty(curvature):
    return SCALE**2 / (regression._PENALTY * curvature)


@pytest.mark.parametrize(("n_calls", "tolerance"), [(1, 0.01), (30, 0.15)])
def test_numbers_get_ridge_regression_and_in_many_calls_nearly(n_calls, tolerance):
    expected = Ridge(1 / inverse_penalty(1)).fit(X, Y, WEIGHTS).predict(X)
    assert abs(scores_after(n_calls, NUMBERS, Y) - expected).mean() < tolerance


@pytest.mark.parametrize(("n_calls", "tolerance"), [(1, 0.003), (30, 0.04)])
def test_classes_get_logistic_regression_and_in_many_calls_nearly(n_calls, tolerance):
    labels = Y.argmax(axis=1)
    peer = LogisticRegression(C=inverse_penalty(1 / 4), tol=1e-8).fit(X, labels, WEIGHTS)
    ours = CLASSES.probabilities(scores_after(n_calls, CLASSES, labels))
    assert abs(ours - peer.predict_proba(X)).mean() < tolerance


def test_labels_get_a_logistic_regression_each_with_its_class_weight():
    y, head = Y[:, :2] > 1, SigmoidHead(np.arange(2), np.array([1.0, 3.0]), np.zeros(2))
    peers = (
        LogisticRegression(C=inverse_penalty(1 / 4), class_weight={0: 1, 1: weight})
        for weight in (1, 3)
    )
    expected = [
        peer.fit(X, label, WEIGHTS).predict_proba(X)[:, 1]
        for peer, label in zip(peers, y.T, strict=True)
    ]
    assert_allclose(head.probabilities(scores_after(1, head, y)).T, expected, atol=0.02)


def test_rows_that_are_learned_a_block_at_a_time_give_nearly_the_same_model(monkeypatch):
    whole = scores_after(1, NUMBERS, Y)
    monkeypatch.setattr(regression, "_SCORES_AT_ONCE", 800)
    assert 0 < abs(scores_after(1, NUMBERS, Y) - whole).mean() < 0.1


def test_a_held_out_row_is_not_learned_and_a_learned_one_only_once():
    rows, weights = Rows(numbers=X), WEIGHTS * (np.arange(600) >= 100)
    first, second = (
        Regression.of(Plain(), 4).fit(rows, y, weights, NUMBERS, 1.0)
        for y in (Y, np.vstack([-Y[:100], Y[100:]]))
    )
    np.testing.assert_array_equal(first.weights, second.weights)
    assert first.fit(rows, Y, weights, NUMBERS, 1.0) is first
    assert (first.fit(rows, Y, WEIGHTS, NUMBERS, 1.0).weights != first.weights).any()
