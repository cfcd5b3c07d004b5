"""The data choose what "auto" means, and a parameter overrides only its own value."""

import copy
from functools import cache

import numpy as np
import pytest
from sklearn.base import clone

from skrnn import BiRNNSequenceTagger, RNNLanguageModel, RNNRegressor, RNNSentimentClassifier
from skrnn.text import ContextualVectors
from tests.support.corpora import complaints, reviews
from tests.support.encoders import hashed_vectors
from tests.support.estimators import Case, assert_same_output
from tests.support.tagging import tagged

TINY = {"hidden_size": 2, "embedding_size": 2, "cell": "elman", "random_state": 0}
# With a large `tol`, a run ends as soon as its patience does.
BRIEF = TINY | {"tol": 1e3}
RNG = np.random.default_rng(0)
TEXTS, LABELS = reviews(220)
NUMBERS, WALKS = RNG.normal(size=220), RNG.normal(size=(2, 4, 1)).cumsum(axis=1)
ENCODER = ContextualVectors(hashed_vectors)

CASES = {
    "text": Case(RNNSentimentClassifier(**TINY), TEXTS, LABELS, "predict_proba"),
    "labels": Case(RNNSentimentClassifier(**TINY, threshold="f1"), *complaints(12), "predict"),
    "series": Case(RNNSentimentClassifier(**TINY), WALKS, LABELS[:2], "predict_proba"),
    "regressor": Case(RNNRegressor(**BRIEF), TEXTS, NUMBERS, "predict"),
    "encoder": Case(RNNRegressor(**TINY, embeddings=ENCODER), TEXTS[:9], NUMBERS[:9], "predict"),
    "tagger": Case(BiRNNSequenceTagger(**BRIEF), *tagged(2), "predict_proba"),
    "language_model": Case(RNNLanguageModel(**BRIEF), TEXTS[:2], None, "score_samples"),
}
ONE_OF_EACH_ESTIMATOR = ["text", "regressor", "tagger", "language_model"]
OTHER_VALUES = {
    "max_iter": 2,
    "batch_size": 50,
    "learning_rate": "constant",
    "learning_rate_init": 0.001,
    "average": True,
    "dropout": 0.33,
    "word_dropout": 0.22,
    "min_count": 2,
    "early_stopping": False,
    "validation_fraction": 0.3,
    "n_iter_no_change": 1,
}


@cache
def by_default(name):
    return CASES[name].fitted()


def refitted(name, **parameters):
    case = CASES[name]
    return clone(case.estimator).set_params(**parameters).fit(case.X, case.y)


def assert_same_model(name, model, other):
    assert (model.loss_curve_, model.training_params_) == (
        other.loss_curve_,
        other.training_params_,
    )
    assert_same_output(CASES[name].output(model), CASES[name].output(other))
    np.testing.assert_array_equal(*(getattr(each, "thresholds_", 0) for each in (model, other)))


def first_epoch_of(name, **parameters):
    """`partial_fit` would choose another recipe, so the fit is cut short by its patience."""
    return refitted(name, tol=1e3, **{"n_iter_no_change": 1} | parameters)


@pytest.mark.parametrize("name", ONE_OF_EACH_ESTIMATOR)
def test_every_training_parameter_that_is_auto_is_shown(name):
    model, chosen = by_default(name), by_default(name).training_params_
    autos = {key for key, value in model.get_params().items() if value == "auto"}
    assert autos - chosen.keys() <= {"analyzer", "input_type", "scheme", "text_columns"}
    assert chosen.keys() - {"bidirectional"} == OTHER_VALUES.keys()
    assert {type(value) for value in chosen.values()} <= {bool, int, float, str}
    assert "auto" not in chosen.values()


@pytest.mark.parametrize("name", CASES)
def test_passing_all_the_chosen_values_back_gives_the_same_model(name):
    assert_same_model(name, refitted(name, **by_default(name).training_params_), by_default(name))


@pytest.mark.parametrize("name", ONE_OF_EACH_ESTIMATOR)
def test_passing_any_one_back_gives_the_same_model(name):
    model = by_default(name)
    for key, value in model.training_params_.items():
        if getattr(model, key) == "auto":
            assert_same_model(name, refitted(name, **{key: value}), model)


@pytest.mark.parametrize("name", ONE_OF_EACH_ESTIMATOR)
def test_a_parameter_overrides_only_its_own_value(name):
    expected = by_default(name).training_params_ | {"n_iter_no_change": 1}
    for key, value in OTHER_VALUES.items():
        assert first_epoch_of(name, **{key: value}).training_params_ == expected | {key: value}


@pytest.mark.parametrize("name", ["text", "encoder"])
def test_only_early_stopping_or_x_val_adds_a_validation_set_to_a_short_run(name):
    case, usual = CASES[name], by_default(name).training_params_
    tuned = {"max_iter": 2, "scoring": lambda *_: 0, "tol": 0, "validation_fraction": 0.2}
    assert refitted(name, **tuned).validation_scores_ == []
    given = clone(case.estimator).fit(case.X, case.y, X_val=case.X[:4], y_val=case.y[:4])
    for model in (given, refitted(name, early_stopping=True)):
        assert len(model.validation_scores_) == model.n_iter_ == usual["max_iter"]
        assert model.training_params_ == usual | {"early_stopping": True}


def test_early_stopping_is_shown_as_off_if_nothing_could_be_held_out():
    model = RNNSentimentClassifier(**TINY, learned_lexicon=False, max_iter=1)
    with pytest.warns(UserWarning, match="unique classes|still improving"):
        model.fit([f"w{i}" for i in range(200)], np.arange(200))
    assert (model.training_params_["early_stopping"], model.validation_scores_) == (False, [])


@pytest.mark.parametrize("name", ["text", "regressor"])
def test_a_small_warm_starts_values_can_be_passed_back_too(name):
    case = CASES[name]
    model, twin = (copy.deepcopy(by_default(name)).set_params(warm_start=True) for _ in "ab")
    model.fit(case.X[:20], case.y[:20])
    assert model.n_iter_ == by_default(name).n_iter_ + 1
    twin.set_params(**model.training_params_).fit(case.X[:20], case.y[:20])
    assert_same_model(name, twin, model)
