"""A warm start that adds a class or a label."""

import numpy as np
import pandas as pd
import pytest

from skrnn import RNNSentimentClassifier
from skrnn.text import ContextualVectors
from tests.support.corpora import FILLER, TOPICS, complaints
from tests.support.encoders import hashed_vectors

NAMES = np.array([letter * 3 for letter in "abcdefghijklmno"])


def classifier(**parameters):
    small = {"hidden_size": 6, "embedding_size": 6, "random_state": 0}
    return RNNSentimentClassifier(**small, warm_start=True, **parameters)


def named(classes, per_class, seed=0):
    """Texts that hold the name of their class."""
    rng, y = np.random.default_rng(seed), np.repeat(classes, per_class)
    return [" ".join(rng.permutation([*rng.choice(FILLER, 3), name])) for name in y], y


@pytest.mark.parametrize("n_classes", [2, 12, 14])
def test_a_few_rows_of_a_new_class_teach_it_and_the_others_stay(n_classes):
    model = classifier().fit(*named(NAMES[1 : n_classes + 1], 30))
    model.fit(*named(NAMES[:1], 20))
    assert model.classes_.tolist() == NAMES[: n_classes + 1].tolist()
    X, y = named(model.classes_, 10, seed=1)
    assert np.mean(model.predict(X[:10]) == y[:10]) >= 0.9 <= model.score(X, y)


@pytest.mark.parametrize(
    ("parameters", "form"),
    [
        ({"learned_lexicon": False, "dropout": 0.0, "max_iter": 25}, list),
        ({"embeddings": ContextualVectors(hashed_vectors), "lexicon": {"bbb": 1}}, list),
        ({}, lambda texts: pd.DataFrame({"text": texts, "number": 1.5})),
    ],
)
def test_every_part_makes_room_for_a_new_class(parameters, form):
    model = classifier(**parameters)
    for classes in (NAMES[[0, 3]], NAMES[[0, 1, 3]], NAMES[:4]):
        X, y = named(classes, 25)
        model.fit(form(X), y)
    X, y = named(NAMES[:4], 10, seed=1)
    assert model.score(form(X), y) >= 0.9


def test_making_room_changes_no_score_of_an_old_class():
    still = {"learning_rate_init": 1e-30, "max_iter": 1, "early_stopping": False}
    X, y = named(NAMES[[0, 2]], 20)
    model = classifier(learned_lexicon=False, max_iter=3).fit(X, y)
    before = model.decision_function(X)
    after = model.set_params(**still).fit(X, np.append(y[1:], "bbb")).decision_function(X)
    np.testing.assert_allclose(after[:, 2] - after[:, 0], before, atol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, lambda y: y.iloc[:, ::-1]])
def test_a_new_column_is_a_new_label(form):
    (X, y), (X_test, y_test) = complaints(150), complaints(50, seed=1)
    y = pd.DataFrame(y, columns=list(TOPICS))
    model = classifier(threshold="f1", batch_size=50).fit(X, y.iloc[:, :2]).fit(X, form(y))
    expected = ["cost", "damage", 2] if form is np.asarray else ["delay", "damage", "cost"]
    assert model.classes_.tolist() == expected
    assert np.mean(model.predict(X_test) == np.asarray(form(pd.DataFrame(y_test)))) > 0.95


def test_what_cannot_be_added_is_refused_and_the_model_stays():
    (X, y), (texts, labels) = named(NAMES[:2], 5), complaints(10)
    model = classifier(max_iter=1).fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="label 0, which is not among the classes"):
        model.fit(X, np.arange(10) % 2)
    with pytest.raises(ValueError, match="label 'new', which is not among the classes"):
        model.partial_fit(X, ["new"] * 10)
    np.testing.assert_array_equal(model.predict_proba(X), before)
    with pytest.raises(ValueError, match="y needs a column for each"):
        classifier(max_iter=1).fit(texts, labels).fit(texts, labels[:, :2])
