"""The linear model of a text's mean vector, against scikit-learn's."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge

from skrnn import RNNSentimentClassifier
from skrnn._heads.links import IDENTITY, SOFTMAX
from skrnn._linear.mean_vector import MeanVector, posterior
from skrnn.text import ContextualVectors
from tests.support.corpora import reviews
from tests.support.encoders import hashed_vectors
from tests.support.parts import part_of

RNG = np.random.default_rng(0)
X = RNG.normal(size=(600, 6)).astype(np.float32) / 2
Y = X @ RNG.normal(size=(6, 4)) * 2 + RNG.gumbel(size=(600, 4))
WEIGHTS = RNG.uniform(0.5, 2, 600)


def in_calls(y, link, n_calls):
    weights, precision = np.zeros((6, 4), np.float32), 0.5 * np.eye(6, dtype=np.float32)
    for rows in np.split(np.arange(600), n_calls):
        weights, precision = posterior(X[rows], y[rows], WEIGHTS[rows], link, weights, precision)
    return weights


def test_numbers_get_ridge_regression_in_any_number_of_calls():
    expected = Ridge(0.5, fit_intercept=False).fit(X, Y, WEIGHTS).coef_.T
    for n_calls in (1, 30):
        assert_allclose(in_calls(Y, IDENTITY, n_calls), expected, atol=1e-3)


def test_classes_get_logistic_regression_and_in_many_calls_nearly():
    labels = Y.argmax(axis=1)
    peer = LogisticRegression(C=2, fit_intercept=False, tol=1e-8).fit(X, labels, WEIGHTS)
    for n_calls, tolerance in [(1, 0.001), (30, 0.03)]:
        errors = softmax(X @ in_calls(labels, SOFTMAX, n_calls), axis=1) - peer.predict_proba(X)
        assert np.abs(errors).mean() < tolerance


def test_a_second_pass_over_the_same_rows_adds_nothing():
    def linear_weights():
        return part_of(model, MeanVector).weights

    texts, labels = reviews(30)
    model = RNNSentimentClassifier(embeddings=ContextualVectors(hashed_vectors), random_state=0)
    model.partial_fit(texts, labels, classes=labels)
    first = linear_weights()
    model.partial_fit(texts, labels)
    assert_allclose(linear_weights(), first)
    model.partial_fit(*reviews(30, seed=1))
    assert np.abs(linear_weights() - first).max() > 0.01
