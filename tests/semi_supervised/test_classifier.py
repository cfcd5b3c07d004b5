"""DistillationClassifier: what it learns from whom, what it keeps, and what it refuses."""

import pickle
import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from skrnn import RNNSentimentClassifier
from skrnn.inspection import top_features
from skrnn.semi_supervised import DistillationClassifier, classifier
from skrnn.text import ContextualVectors
from skrnn.text._encoders.encoding import CACHE
from tests.support.conformance import assert_passes_every_check
from tests.support.corpora import BAD, GOOD, TOPICS, complaints, reviews, tickets
from tests.support.encoders import Recorder, hashed_vectors

FEW = ["the film is fine", "the film is dull", "a fine plot", "a dull plot"], ["pos", "neg"] * 2
PILE, TRUTH = reviews(300, seed=1)
TEST = reviews(200, seed=2)


def knows_the_words(tokens):
    polarity = [[3.0 * (token in GOOD), 3.0 * (token in BAD)] for token in tokens]
    return np.hstack([polarity, hashed_vectors(tokens) / 20])


def small(**parameters):
    return RNNSentimentClassifier(hidden_size=4, embedding_size=4, **parameters)


def distilled(teacher=None, data=FEW, pile=PILE, student=None, **parameters):
    student = small() if student is None else student
    model = DistillationClassifier(student, teacher=teacher, random_state=0, **parameters)
    return model.fit(*data, X_unlabeled=pile)


def bag_of_words(last):
    return make_pipeline(CountVectorizer(), last)


class Oracle(ClassifierMixin, BaseEstimator):
    """A fitted teacher that gives the probability of "pos" by a function of the text."""

    classes_ = np.array(["pos", "neg"])

    def __init__(self, function):
        self.function = function

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X):
        return np.array([[p, 1 - p] for p in map(self.function, X)])


def is_good(text):
    return any(word in GOOD for word in text.split())


@pytest.fixture(scope="module")
def taught():
    return distilled(ContextualVectors(knows_the_words))


def test_it_passes_every_estimator_check():
    assert_passes_every_check(DistillationClassifier(), at_least=55)


def test_the_student_learns_what_only_the_encoder_knew(taught):
    assert small(random_state=0).fit(*FEW).score(*TEST) < 0.75
    assert taught.score(*TEST) == 1
    assert taught.pseudo_labels_.tolist() == TRUTH.tolist()
    assert taught.confidences_.shape == (300,)
    assert ((taught.confidences_ > 0.5) & (taught.confidences_ <= 1)).all()


def test_the_student_is_a_plain_model_that_can_be_explained_and_trained_further(taught):
    student = pickle.loads(pickle.dumps(taught.estimator_))
    assert type(student) is RNNSentimentClassifier
    assert student.get_params() == small(random_state=0).get_params()
    np.testing.assert_array_equal(student.predict_proba(PILE), taught.predict_proba(PILE))
    assert top_features(taught, 1)["pos"].tokens[0] in GOOD
    assert student.partial_fit(*reviews(20, seed=3)).score(*TEST) == 1


def test_it_teaches_itself_the_words_that_go_with_the_known_ones():
    rng = np.random.default_rng(0)
    pile = [" ".join(rng.choice(words, 5, replace=False)) for words in [GOOD, BAD] * 100]
    words = GOOD + BAD, ["pos"] * 6 + ["neg"] * 6
    assert distilled(pile=pile).score(*words) == 1 > small(random_state=0).fit(*FEW).score(*words)


@pytest.mark.parametrize("last", [LogisticRegression(), LinearSVC()])
def test_any_estimator_can_teach(last):
    teacher = bag_of_words(last)
    model = distilled(teacher, reviews(60))
    expected = clone(teacher).fit(*reviews(60)).predict(PILE)
    assert np.mean(model.pseudo_labels_ == expected) > 0.97
    assert not hasattr(teacher, "classes_")


@pytest.mark.parametrize("wrap", [lambda teacher: teacher, FrozenEstimator])
def test_a_fitted_teacher_is_not_fitted_again_even_in_a_search(wrap):
    teacher = wrap(bag_of_words(LogisticRegression()).fit(*reviews(200, seed=4)))
    model = DistillationClassifier(small(), teacher=teacher, random_state=0)
    search = GridSearchCV(model, {"estimator__max_iter": [3]}, cv=2)
    assert search.fit(*FEW, X_unlabeled=PILE).score(*TEST) == 1


def test_a_fitted_teacher_owes_nothing_to_the_class_counts_in_y():
    teacher = Oracle(lambda text: 0.6 if is_good(text) else 0.4)
    model = distilled(teacher, (["fine"] * 30 + ["dull"], ["pos"] * 30 + ["neg"]))
    assert model.pseudo_labels_.tolist() == TRUTH.tolist()
    assert model.classes_.dtype == TRUTH.dtype


def test_nested_parameters_reach_the_default_student_but_not_a_fitted_teacher():
    assert DistillationClassifier().set_params(estimator__cell="gru").estimator.cell == "gru"
    with pytest.raises(ValueError, match="teacher is fitted already"):
        DistillationClassifier(teacher=Oracle(is_good)).set_params(teacher__function=len)


def test_class_weights_tilt_the_student_and_not_its_teacher_too():
    tilted = distilled(student=small(class_weight={"pos": 9, "neg": 1}))
    np.testing.assert_array_equal(tilted.confidences_, distilled().confidences_)


def test_copies_of_a_text_do_not_all_get_an_unlikely_label():
    X, y = complaints(60)
    assert not distilled(data=(X, y), pile=["the film is"] * 100).pseudo_labels_.any()


def test_a_pipeline_student_gets_its_weights_by_metadata_routing():
    with config_context(enable_metadata_routing=True):
        student = bag_of_words(LinearSVC().set_fit_request(sample_weight=True))
        assert distilled(Oracle(is_good), student=student).estimator_.score(*TEST) == 1


def test_a_pipeline_can_be_the_student():
    model = distilled(ContextualVectors(knows_the_words), student=bag_of_words(LinearSVC()))
    assert model.score(*TEST) == 1
    assert model.decision_function(PILE).shape == (300,)
    assert not hasattr(model, "predict_proba")


def test_a_label_of_which_the_teacher_is_unsure_counts_for_less():
    class Student(DummyClassifier):
        def fit(self, X, y, sample_weight=None):
            self.weights_ = sample_weight
            return super().fit(X, y)

    pile = ["!" * n for n in (4, 3, 2, 1, 0)]
    model = distilled(Oracle(lambda text: text.count("!") / 4), pile=pile, student=Student())
    np.testing.assert_allclose(model.confidences_, [1, 0.75, 0.5, 0.75, 1])
    np.testing.assert_allclose(8 * model.estimator_.weights_, [8, 8, 8, 8, 2, 1, 0, 1, 2])


def test_a_real_label_outweighs_two_of_the_teachers():
    model = distilled(Oracle(lambda text: 1 - is_good(text)), pile=FEW[0] * 2)
    assert model.pseudo_labels_.tolist() == ["neg", "pos"] * 4
    assert model.predict(FEW[0]).tolist() == FEW[1]


def test_the_student_is_no_surer_than_its_teacher():
    teacher = Oracle(lambda text: 0.75 if is_good(text) else 0.25)
    model = distilled(teacher, pile=reviews(2000, seed=1)[0])
    assert model.score(*TEST) == 1
    assert model.predict_proba(TEST[0]).max(axis=1).mean() == pytest.approx(0.75, abs=0.05)


def test_minus_one_is_a_class():
    model = distilled(ContextualVectors(knows_the_words), (FEW[0], [1, -1, 1, -1]))
    assert model.classes_.tolist() == [-1, 1]
    assert model.pseudo_labels_.tolist() == np.where(TRUTH == "pos", 1, -1).tolist()


@pytest.mark.parametrize(
    "teacher",
    [
        None,
        ContextualVectors(hashed_vectors),
        bag_of_words(RandomForestClassifier(10)),
        bag_of_words(OneVsRestClassifier(LinearSVC())),
    ],
)
def test_several_labels_keep_their_names(teacher):
    (X, y), (pile, truth) = complaints(80), complaints(200, seed=1)
    data = X, pd.DataFrame(y, columns=list(TOPICS))
    model = distilled(teacher, data, pile, small(threshold="f1"))
    assert model.classes_.tolist() == list(TOPICS)
    assert np.mean(model.pseudo_labels_ == truth) > 0.9
    assert np.mean(model.predict(pile) == truth) > 0.9


def test_a_fitted_teachers_labels_are_matched_by_name():
    X, y = complaints(200)
    y = pd.DataFrame(y, columns=list(TOPICS))
    teacher = small(random_state=0).fit(X, y.iloc[:, ::-1])
    assert np.mean(distilled(teacher, (X[:20], y[:20]), X).pseudo_labels_ == y) > 0.97
    with pytest.raises(ValueError, match=r"only it has \['cost'\], and only y has \['price'\]"):
        distilled(teacher, (X, y.rename(columns={"cost": "price"})), X)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_keeps_the_types_of_its_columns(library):
    (X, y), (pile, truth) = tickets(12), tickets(150, seed=1)
    X, pile = library.DataFrame(X | {"n": range(12, 0, -1)}), library.DataFrame(pile | {"n": 0.5})
    if library is pd:
        X, pile = (
            each.assign(team=pd.Categorical([1, k] * (len(each) // 2)))
            for each, k in [(X, 2), (pile, 3)]
        )
    model = distilled(ContextualVectors(knows_the_words), (X, y), pile)
    types = model.estimator_.column_types_
    assert (types["body"], types["n"], types.get("team", "category")) == (
        "text",
        "number",
        "category",
    )
    assert model.feature_names_in_.tolist() == list(X.columns)
    assert np.mean(model.pseudo_labels_ == truth) > 0.9


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table,
        csr_array,
        pd.DataFrame,
        lambda table: table.reshape(-1, 2, 2),
        lambda table: [[str(x > 0)] * 2 for x in table[:, 0]],
        lambda table: pd.Series([str(x > 0) for x in table[:, 0]], range(len(table), 0, -1)),
        lambda table: pl.DataFrame({"text": [f"it is so {x > 0}" for x in table[:, 0]]}),
    ],
)
def test_every_form_of_input_can_be_unlabelled(form):
    y = np.arange(140) % 2
    table = np.random.default_rng(0).normal(6 * y[:, None] - 3, size=(140, 4))
    model = distilled(None, (form(table[:40]), y[:40]), form(table[40:]))
    assert np.mean(model.pseudo_labels_ == y[40:]) > 0.95
    assert model.score(form(table), y) > 0.95


def test_iterators_are_read_once(taught):
    model = distilled(taught.teacher, map(iter, FEW), iter(PILE))
    np.testing.assert_array_equal(model.predict_proba(PILE), taught.predict_proba(PILE))


@pytest.mark.parametrize("pile", [None, [], np.zeros(0, object), pd.DataFrame()])
def test_with_no_pile_the_student_is_fitted_alone(pile):
    with pytest.warns(UserWarning, match="X_unlabeled is empty, so the teacher is not used"):
        model = distilled(ContextualVectors("no/such-model"), pile=pile)
    alone = small(random_state=0).fit(*FEW)
    np.testing.assert_array_equal(model.predict_proba(PILE), alone.predict_proba(PILE))
    assert len(model.pseudo_labels_) == len(model.confidences_) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pile": [["a", "film"]]}, "In X_unlabeled: .* same kind as X: documents"),
        ({"pile": np.zeros((3, 2))}, "In X_unlabeled: .* same kind as X: documents"),
        ({"pile": "a film"}, "X_unlabeled is a single string"),
        ({"pile": [*PILE * 9, None]}, r"In X_unlabeled: X\[2700\] is None"),
        ({"teacher": "all-MiniLM-L6-v2"}, "'teacher' parameter must be a ContextualVectors"),
        ({"student": KNeighborsClassifier()}, "student's fit must take sample_weight"),
        (
            {"teacher": Oracle(is_good), "data": (FEW[0], ["pos", "bad"] * 2)},
            r"only it has \['neg'\], and only y has \['bad'\]",
        ),
        (
            {"teacher": Oracle(is_good), "data": (FEW[0], np.eye(4, 2))},
            "must both be multi-label, or neither",
        ),
    ],
)
def test_bad_input_is_refused_by_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        distilled(**{"teacher": ContextualVectors("no/such-model")} | options)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_pile_with_other_columns_is_refused_and_the_fitted_model_is_kept():
    X, y = tickets(12)
    model = distilled(None, (X := pd.DataFrame(X), y), X)
    before = model.predict_proba(X)
    for pile in [X.drop(columns="plan"), X.to_numpy().tolist(), X["body"].tolist()]:
        with pytest.raises(ValueError, match="In X_unlabeled"):
            model.fit(X, y, X_unlabeled=pile)
    np.testing.assert_array_equal(model.predict_proba(X), before)


@pytest.mark.parametrize(
    "teacher",
    [
        Oracle(lambda text: is_good(text)),
        ContextualVectors(lambda x: knows_the_words(x)),
        make_pipeline(small(embeddings=ContextualVectors(lambda x: knows_the_words(x)))),
    ],
)
def test_a_saved_model_holds_neither_the_teacher_nor_the_pile(teacher):
    model = distilled(teacher, pile=[*PILE, "my password is swordfish"])
    saved = pickle.dumps(model)
    assert b"swordfish" not in saved
    assert len(saved) < len(pickle.dumps(model.estimator_)) + 5000
    assert model.teacher is teacher
    loaded = pickle.loads(saved)
    np.testing.assert_array_equal(loaded.predict_proba(PILE), model.predict_proba(PILE))
    with pytest.raises(ValueError, match="teacher was not saved"):
        clone(loaded).fit(*FEW, X_unlabeled=PILE)
    assert loaded.set_params(teacher=teacher).fit(*FEW, X_unlabeled=PILE).score(*TEST) == 1


def test_a_search_encodes_each_text_once():
    model = DistillationClassifier(small(), teacher=ContextualVectors(encoder := Recorder()))
    search = GridSearchCV(model, {"estimator__max_iter": [1, 2]}, cv=2)
    search.fit(*reviews(12), X_unlabeled=PILE)
    assert set(Counter(encoder.texts).values()) == {1}
    assert len(encoder.texts) == len({*PILE, *reviews(12)[0]})


def test_a_teacher_that_was_fitted_in_another_process_encodes_each_text_once():
    teacher = small(embeddings=ContextualVectors(encoder := Recorder())).fit(*FEW)
    CACHE.resize(0)
    encoder.texts.clear()
    distilled(teacher)
    assert set(Counter(encoder.texts).values()) == {1}


def test_blocks_of_a_sorted_pile_come_back_in_order_under_one_bar(monkeypatch, capsys):
    monkeypatch.setattr(classifier, "BLOCK", 70)
    order = TRUTH.argsort()
    pile = [PILE[i] for i in order]
    model = distilled(ContextualVectors(knows_the_words), pile=pile, verbose=True)
    assert model.pseudo_labels_.tolist() == TRUTH[order].tolist()
    shown = capsys.readouterr().err
    assert shown.count("\n") == 1
    assert "labelling:" in shown


def test_the_memory_for_labelling_does_not_grow_with_the_square_of_the_pile():
    teacher, pile = ContextualVectors(knows_the_words, cache_size=4), reviews(6000, seed=1)[0]
    tracemalloc.start()
    distilled(teacher, pile=pile, student=bag_of_words(LinearSVC()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(pile) ** 2
