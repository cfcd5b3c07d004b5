"""A 0/1 matrix as y, and thresholds."""

import copy
from functools import cache

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array, csr_matrix
from scipy.special import expit
from sklearn.metrics import f1_score, log_loss
from sklearn.model_selection import GridSearchCV, cross_val_predict

from skrnn import RNNSentimentClassifier
from skrnn._features.text.learned_lexicon import LabelLexicon
from skrnn._features.text.lexicon_layers import LABEL_SMOOTHING
from skrnn._nn.layer import Context
from skrnn._preprocessing.rows import Rows
from skrnn._training import folds
from skrnn.text import ContextualVectors
from skrnn.text.tokens import intern
from tests.support.corpora import TOPICS, complaints, tickets
from tests.support.encoders import hashed_vectors
from tests.support.gradients import batch_of

TEXTS, Y = complaints(120)
NEW_TEXTS, NEW_Y = complaints(60, seed=1)


def classifier(**parameters):
    return RNNSentimentClassifier(hidden_size=6, embedding_size=6, random_state=0, **parameters)


@cache
def probabilities_from(form):
    return classifier(max_iter=1).fit(TEXTS, form(Y)).predict_proba(NEW_TEXTS)


@pytest.fixture(scope="module")
def model():
    return classifier().fit(TEXTS, Y)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"learned_lexicon": False, "max_iter": 30, "dropout": 0.0},
        {"embeddings": ContextualVectors(hashed_vectors)},
        {"pooling": "last", "lexicon": {"late": -1}},
    ],
)
def test_one_network_learns_every_label(parameters):
    assert classifier(**parameters).fit(TEXTS, Y).score(NEW_TEXTS, NEW_Y) > 0.9


def test_each_label_has_its_own_sigmoid(model):
    log_odds = model.decision_function(NEW_TEXTS)
    np.testing.assert_allclose(model.predict_proba(NEW_TEXTS), expit(log_odds))
    np.testing.assert_allclose(model.predict_log_proba(NEW_TEXTS), np.log(expit(log_odds)))
    np.testing.assert_array_equal(model.predict(NEW_TEXTS), log_odds > 0)
    assert (model.classes_.tolist(), model.out_activation_) == ([0, 1, 2], "logistic")


def test_the_loss_is_the_sum_of_the_labels_log_losses():
    fitted = classifier(learned_lexicon=False, max_iter=1).fit(
        TEXTS, Y, X_val=NEW_TEXTS, y_val=NEW_Y
    )
    expected = sum(map(log_loss, NEW_Y.T, fitted.predict_proba(NEW_TEXTS).T))
    assert -fitted.validation_scores_[0] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        csr_array,
        csr_matrix,
        lambda y: y.astype(bool),
        lambda y: y.astype(float),
        lambda y: pd.Series(list(y)),
        lambda y: pd.DataFrame(y).astype({0: bool, 1: "Int64"}),
        lambda y: pl.DataFrame(y, orient="row"),
    ],
)
def test_any_form_of_the_matrix_gives_the_same_model(form):
    np.testing.assert_array_equal(probabilities_from(form), probabilities_from(np.asarray))


def test_a_frames_labels_are_known_by_name():
    y = pd.DataFrame(Y, columns=list(TOPICS))
    straight, turned = (
        classifier().partial_fit(TEXTS, y).partial_fit(TEXTS, later)
        for later in (y, y.iloc[:, ::-1])
    )
    assert turned.classes_.tolist() == list(TOPICS)
    np.testing.assert_array_equal(turned.predict_proba(TEXTS), straight.predict_proba(TEXTS))
    assert turned.score(TEXTS, y.iloc[:, ::-1]) == turned.score(TEXTS, y)
    with pytest.raises(ValueError, match=r"y has the labels \['price', 'damage'"):
        turned.partial_fit(TEXTS, y.rename(columns={"cost": "price"}))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (Y * 2, r"y\[0, 1\] is 2"),
        (np.where(Y, np.nan, 0), r"y\[0, 1\] is nan"),
        ([["late", "lost"]] * 120, r"y\[0, 0\] is 'late'.*MultiLabelBinarizer"),
        ([["late"], [], ["late", "lost"]] * 40, "MultiLabelBinarizer"),
        (pd.Series([{"late"}, {"late", "lost"}] * 60), "MultiLabelBinarizer"),
        (pd.DataFrame(Y, columns=["a", "a", "b"]), "distinct names"),
        (csr_array(Y[:7]), "inconsistent numbers of samples: 120 and 7"),
    ],
)
def test_bad_labels_are_refused_with_their_cause(y, message):
    with pytest.raises(ValueError, match=message):
        classifier().fit(TEXTS, y)


@pytest.mark.parametrize(("first", "later"), [(Y, Y[:, 0]), (Y[:, 0], Y)])
def test_a_model_keeps_to_one_label_or_to_several(first, later):
    with pytest.raises(ValueError, match="per sample, but the model was fitted on"):
        classifier(warm_start=True, max_iter=1).fit(TEXTS, first).fit(TEXTS, later)


def test_a_label_that_no_row_has_or_that_all_have_is_predicted_so():
    y = np.column_stack([Y, np.zeros(120), np.ones(120)])
    predicted = classifier().fit(TEXTS, y).predict([*NEW_TEXTS, "", "unheard of"])
    assert (predicted[:, 3:] == [0, 1]).all()


def test_a_weight_is_as_many_copies():
    weights = np.arange(120) % 3
    copies, model = np.arange(120).repeat(weights), classifier(threshold="f1", max_iter=2)
    expected = model.fit(np.array(TEXTS)[copies], Y[copies]).predict_proba(NEW_TEXTS)
    thresholds = model.thresholds_
    np.testing.assert_array_equal(model.fit(TEXTS, Y, weights).predict_proba(NEW_TEXTS), expected)
    np.testing.assert_allclose(model.thresholds_, thresholds, rtol=1e-4)


@pytest.mark.parametrize(("rule", "expected"), [(None, 0.2), ("balanced", 0.5), ({0: 12}, 0.75)])
def test_a_labels_weight_multiplies_its_odds(rule, expected):
    y = np.column_stack([np.arange(20) < 4, np.arange(20) < 10])
    model = classifier(class_weight=rule, threshold="f1", learning_rate_init=0.05, max_iter=150)
    model.set_params(n_iter_no_change=150, batch_size=20).fit(np.full((20, 1), 0.5), y)
    np.testing.assert_allclose(model.predict_proba([[0.5]]), [[expected, 0.5]], atol=0.03)
    # With nothing to go by, F1 is best where every row gets the label.
    assert model.predict([[0.5]]).tolist() == [[1, 1]]


def test_the_lexicon_scores_a_word_against_chance(monkeypatch):
    monkeypatch.setattr("skrnn._features.text.learned_lexicon._ROWS_FOR_FULL_SCALE", 4)
    rows, y = (
        [["a"], ["a", "b"], ["b"], ["b", "c"]],
        np.array([[1, 0], [1, 1], [0, 1], [0, 0]], bool),
    )
    lexicon = LabelLexicon.empty(2).fit_targets(Rows(intern(rows)), y, np.ones(4), None)
    ngrams = lexicon.transform(Rows(intern([["a", "new"]])), 1)["ngrams"][np.arange(2)]
    scores = Context({}, batch_of([2]), {"ngrams": ngrams}).run(lexicon.layer())[0][:, :2]
    # Half of all the counts of words have each label. "a" has the first twice, and the second once.
    np.testing.assert_allclose(scores, [[np.log(1 + 2 / LABEL_SMOOTHING), 0], [0, 0]], atol=1e-6)


@pytest.mark.parametrize("with_validation_set", [False, True])
def test_fitted_thresholds_find_labels_that_are_seldom_likelier_than_not(with_validation_set):
    texts, words = complaints(900)
    y = words & (np.random.default_rng(5).random(words.shape) < 0.35)
    given = {"X_val": texts[500:600], "y_val": y[500:600]} if with_validation_set else {}
    fitted = classifier(threshold="f1").fit(texts[:500], y[:500], **given)
    scores = [
        f1_score(y[600:], fitted.set_params(threshold=each).predict(texts[600:]), average="macro")
        for each in ("f1", 0.5)
    ]
    best = f1_score(y[600:], words[600:], average="macro")
    assert scores[1] + 0.1 < scores[0] > best - 0.1


def test_fitting_thresholds_changes_no_probability(model):
    fitted = classifier(threshold="f1").fit(iter(TEXTS), iter(Y.tolist()))
    np.testing.assert_array_equal(fitted.predict_proba(TEXTS), model.predict_proba(TEXTS))


def test_thresholds_cost_no_further_network(monkeypatch):
    runs = []
    monkeypatch.setattr(folds, "fit_network", lambda start, *_: runs.append(1) or start)
    classifier().fit(TEXTS, Y)
    assert len(runs) == 3
    classifier(threshold="f1").fit(TEXTS, Y)
    assert len(runs) == 6


def test_two_classes_take_a_number_as_their_threshold():
    fitted = classifier(threshold=0.9).fit(TEXTS, Y[:, 0])
    np.testing.assert_array_equal(fitted.predict(TEXTS), fitted.predict_proba(TEXTS)[:, 1] > 0.9)
    with pytest.raises(ValueError, match="TunedThresholdClassifierCV"):
        classifier(threshold="f1").fit(TEXTS, Y[:, 0])


def test_a_threshold_can_be_set_after_fit_but_not_fitted(model):
    strict = copy.copy(model).set_params(threshold=0.97)
    np.testing.assert_array_equal(strict.predict(TEXTS), model.predict_proba(TEXTS) > 0.97)
    with pytest.raises(ValueError, match="set after fit"):
        strict.set_params(threshold="f1").predict(TEXTS)
    with pytest.raises(ValueError, match="y has one of 4 classes"):
        strict.fit(TEXTS, Y.sum(axis=1))


def test_a_warm_start_on_a_few_rows_hardly_moves_the_thresholds_and_partial_fit_keeps_them():
    fitted = classifier(threshold="f1", warm_start=True).fit(TEXTS, Y)
    before = fitted.thresholds_
    np.testing.assert_array_equal(fitted.partial_fit(TEXTS[:9], Y[:9]).thresholds_, before)
    assert 0 < np.abs(fitted.fit(["the film"], [[0, 0, 0]]).thresholds_ - before).max() < 0.01
    with pytest.raises(ValueError, match="partial_fit does not fit thresholds"):
        classifier(threshold="f1").partial_fit(TEXTS, Y)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (TEXTS, csr_matrix(Y)),
        (pd.DataFrame(tickets(120)[0] | {"body": TEXTS}), pd.DataFrame(Y, columns=list(TOPICS))),
    ],
)
def test_a_search_on_several_labels_can_be_saved_and_loaded(X, y, tmp_path):
    estimator = classifier(early_stopping=True, scoring="f1_micro", max_iter=3, batch_size=20)
    search = GridSearchCV(estimator, {"threshold": [0.5, "f1"]}, scoring="f1_macro", cv=2).fit(X, y)
    joblib.dump(search, tmp_path / "search.joblib")
    assert search.best_score_ > 0.7
    np.testing.assert_array_equal(
        joblib.load(tmp_path / "search.joblib").predict(X), search.predict(X)
    )


def test_cross_validation_gives_each_labels_probability():
    probabilities = cross_val_predict(classifier(), TEXTS, Y, cv=2, method="predict_proba")
    assert np.mean((probabilities > 0.5) == Y) > 0.9
