"""A later call that lacks some classes keeps them, or is refused."""

import copy
from collections import Counter
from itertools import pairwise
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from skrnn import RNNSentimentClassifier
from skrnn._core.estimator import fitted_model
from skrnn._features.text.learned_lexicon import LearnedLexicon
from skrnn._features.text.synthetic_texts import draw_texts
from skrnn.datasets import fetch_trec
from skrnn.text import ContextualVectors
from tests.support.encoders import hashed_vectors

MODEL = RNNSentimentClassifier(hidden_size=8, embedding_size=8, warm_start=True, random_state=0)


def topics(classes, per_class, seed=0):
    """Texts in which a third of the words are the class's own. Many words are rare."""
    rng, y = np.random.default_rng(seed), np.repeat(classes, per_class)

    def word(label):
        return f"{'abcdef'[label] if rng.random() < 1 / 3 else 'x'}{rng.zipf(1.5) % 500}"

    return np.array([" ".join(word(label) for _ in range(8)) for label in y], object), y


def as_ids(texts):
    return [np.array([500 * ord(w[0]) + int(w[1:]) for w in text.split()]) for text in texts]


TEST = topics([0, 1, 2], 100, seed=9)


@pytest.mark.parametrize("n_new", [30, 300])
@pytest.mark.parametrize(
    ("parameters", "form"),
    [
        ({}, list),
        ({"input_type": "tokens"}, as_ids),
        ({"class_weight": "balanced", "early_stopping": True}, list),
        ({"embeddings": ContextualVectors(hashed_vectors)}, list),
    ],
)
def test_a_class_is_added_on_its_own_rows_at_any_size(parameters, form, n_new):
    (X, y), (X_new, y_new) = topics([0, 2], 60), topics([1], n_new, seed=1)
    whole = clone(MODEL).set_params(**parameters).fit(form([*X, *X_new]), [*y, *y_new])
    model = clone(whole).fit(form(X), y).fit(form(X_new), y_new)
    test = form(TEST[0]), TEST[1]
    assert model.score(*test) >= whole.score(*test) - 0.05


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_chunks_that_are_sorted_by_class_teach_every_class(method):
    (X, y), model = topics([0, 1, 2], 120), clone(MODEL)
    if method == "fit":
        model.fit(X[::20][:12], y[::20][:12])
    for rows in np.split(np.arange(len(y)), 9):
        getattr(model, method)(X[rows], y[rows], **{} if method == "fit" else {"classes": range(3)})
    assert model.score(*TEST) >= clone(MODEL).fit(X, y).score(*TEST) - 0.05


@pytest.mark.parametrize("n_new", [230, 333])
def test_questions_about_people_are_added_to_those_about_places_and_numbers(n_new, data_dir):
    X, y = (np.array(each, object) for each in fetch_trec())
    old, new = np.flatnonzero(np.isin(y, ["LOC", "NUM"])), np.flatnonzero(y == "HUM")
    first, second, test = old[:471], new[:n_new], np.append(old[-600:], new[-300:])
    model, both = RNNSentimentClassifier(warm_start=True, random_state=0), np.append(first, second)
    whole = clone(model).fit(X[both], y[both]).predict(X[test]) == y[test]
    grown = model.fit(X[first], y[first]).fit(X[second], y[second]).predict(X[test]) == y[test]
    assert grown.mean() >= whole.mean() - 0.05 and grown[:600].mean() >= whole[:600].mean() - 0.05


@pytest.mark.parametrize("threshold", [0.5, "f1"])
def test_a_label_that_all_new_rows_have_is_predicted_near_its_true_rate(threshold):
    def labelled(X, y):
        return X, pd.DataFrame({name: y == i for i, name in enumerate("abc")})

    (X, y), model = labelled(*topics([0, 1, 3], 200)), clone(MODEL).set_params(threshold=threshold)
    model.fit(X, y[["a", "b"]]).fit(*labelled(*topics([2], 60, seed=1)))
    X, y = labelled(*topics(range(4), [200, 200, 60, 200], seed=2))
    np.testing.assert_allclose(model.predict(X).mean(axis=0), y.mean(), atol=0.04)


@pytest.mark.parametrize(
    ("parameters", "form"),
    [
        ({"learned_lexicon": False}, list),
        ({}, lambda X: pd.DataFrame({"text": X, "length": [len(text) for text in X]})),
        ({}, lambda X: [ids / 7e4 for ids in as_ids(X)]),
    ],
)
def test_a_model_that_cannot_keep_a_class_refuses(parameters, form):
    def fit(model, counts, encoded=lambda y: y):
        X, y = topics(range(3), counts)
        return model.fit(form(X), encoded(y))

    model = fit(clone(MODEL).set_params(max_iter=1, **parameters), [40, 40, 0])
    before = model.predict_proba(X := form(TEST[0][:5]))
    for counts in ([0, 0, 2], [0, 20, 0], [2, 2, 40]):
        with pytest.raises(ValueError, match=r"too few samples of the classes \[0.*Include"):
            fit(model, counts)
    np.testing.assert_array_equal(model.predict_proba(X), before)
    for counts in ([0, 3, 0], [3, 30, 0], [15, 15, 15]):  # chance; another mix; a fair sample
        fit(model, counts)
    assert model.classes_.tolist() == [0, 1, 2]

    labels = np.eye(3, dtype=int)
    model = fit(clone(model), [40, 40, 0], lambda y: labels[y, :2])
    for counts in ([0, 0, 4], [5, 5, 40]):
        with pytest.raises(ValueError, match=r"too few samples without the labels \[2\]"):
            fit(model, counts, lambda y: labels[y])


def test_the_old_rows_with_a_class_before_them_are_counted_once_and_learned_as_they_are():
    X, y = topics([0, 1, 2], 30)
    model = clone(MODEL).fit(X[30:], y[30:]).fit(X, y)
    assert fitted_model(model).featurizer(LearnedLexicon).sizes.sum() == pytest.approx(90)
    assert model.training_params_ == clone(MODEL).fit(X, y).training_params_


def test_a_model_of_an_earlier_release_keeps_its_classes_too():
    saved = joblib.load(Path(__file__).parents[1] / "golden/format-2/classifier.joblib")
    X, new = saved["X"], [f"the {word} is late" for word in ("bus", "train", "post", "boat")]
    model = copy.deepcopy(saved["model"]).set_params(warm_start=True).fit(new, ["late"] * 4)
    assert np.mean(model.predict(X) == saved["model"].predict(X)) >= 0.9
    assert model.predict(["the plane is late"]) == "late"


def test_drawn_texts_have_the_frequencies_of_the_real_words_and_bigrams():
    rng, phrases = np.random.default_rng(0), ["how many", "where is", "red", "big old", "now"]
    X = [" ".join(rng.choice(phrases[i % 2 :], rng.integers(1, 4), False)) for i in range(400)]
    X = list(dict.fromkeys(X))
    y = ["how" in text for text in X]
    lexicon = fitted_model(clone(MODEL).fit(X, y)).featurizer(LearnedLexicon)
    columns = rng.choice(len(lexicon.sizes), 20_000, p=lexicon.sizes / lexicon.sizes.sum())
    words = " ".join(phrases).split()
    drawn = [[words[i] for i in text] for text in draw_texts(lexicon, words, columns, rng)]
    assert not any("how" in text for text, c in zip(drawn, columns, strict=True) if c % 2 == 0)

    def rates(texts):
        counts = Counter(term for text in texts for term in [*text, *pairwise(["", *text])])
        terms = [*words, ("how", "many"), ("big", "old"), ("", "red")]
        return [counts[term] / len(texts) for term in terms]

    np.testing.assert_allclose(rates(drawn), rates([text.split() for text in X]), atol=0.04)
