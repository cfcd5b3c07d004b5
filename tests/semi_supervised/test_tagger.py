"""DistillationTagger, on tags and on annotated text."""

import pickle

import numpy as np
import pytest

from skrnn import BiRNNSequenceTagger
from skrnn.semi_supervised import DistillationTagger
from skrnn.text import ContextualVectors
from tests.support.conformance import assert_passes_every_check
from tests.support.encoders import hashed_vectors
from tests.support.tagging import annotated, small, tagged


@pytest.fixture(scope="module")
def expert():
    return small().fit(*tagged(80))


def distilled(teacher, data, pile):
    return DistillationTagger(small(), teacher=teacher).fit(*data, X_unlabeled=pile)


def test_it_passes_every_estimator_check():
    assert_passes_every_check(DistillationTagger(), at_least=40)


@pytest.mark.parametrize("make", [tagged, annotated])
def test_the_student_learns_names_that_only_the_teacher_knew(make, expert):
    few = [["Ann", "saw", "Oslo"]], [["B-PER", "O", "B-LOC"]]
    few = few if make is tagged else (["Ann saw Oslo"], [[(0, 3, "PER"), (8, 12, "LOC")]])
    (pile, truth), test = make(100, seed=1), make(40, seed=2)
    model = distilled(expert, few, pile)
    assert model.pseudo_labels_.tolist() == truth
    assert model.score(*test) == 1 > small().fit(*few).score(*test) + 0.1
    assert model.predict_spans(["Bob Stone saw Lima"])[0][0].text == "Bob Stone"
    assert type(pickle.loads(pickle.dumps(model)).estimator_) is BiRNNSequenceTagger


@pytest.mark.parametrize("teacher", [None, ContextualVectors(hashed_vectors), small(crf=False)])
@pytest.mark.parametrize("make", [tagged, annotated])
def test_a_teacher_is_fitted_on_the_labelled_samples(make, teacher):
    pile, truth = make(40, seed=1)
    model = distilled(teacher, make(40), [*pile, pile[0][:0]])
    assert model.pseudo_labels_.tolist() == [*truth, []]
    assert model.estimator_.embeddings is None


def test_the_confidence_is_that_of_the_least_certain_token(expert):
    pile = [["Ann", "saw", "Oslo"], ["Ann", "saw", "Qwfp", "Zxcv"]]
    model = distilled(expert, tagged(20), pile)
    least = [p.max(axis=1).min() for p in expert.predict_proba(pile)]
    np.testing.assert_allclose(model.confidences_, least)
    assert least[1] < least[0]


def test_a_teacher_needs_no_probabilities():
    class Capitals:
        classes_ = ("lower", "upper")

        def predict(self, X):
            return [[self.classes_[token.istitle()] for token in row] for row in X]

    few, pile = ([["Ann", "saw"]], [["upper", "lower"]]), tagged(40)[0]
    model = distilled(Capitals(), few, pile)
    assert model.predict(pile).tolist() == Capitals().predict(pile)
    assert (model.confidences_ == 1).all()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (([["Ann", "IBM"]], [["B-PER", "B-ORG"]]), r"only it has \['LOC'\].*\['ORG'\]"),
        ((["Ann IBM"], [[(0, 3, "PER"), (4, 7, "ORG")]]), r"only it has \['LOC'\].*\['ORG'\]"),
        (tagged(20, scheme="bilou"), "teacher's scheme is 'iob2', but y's is 'bilou'"),
    ],
)
def test_a_teacher_with_other_tags_is_refused(data, message, expert):
    with pytest.raises(ValueError, match=message):
        distilled(expert, data, data[0])


def test_an_unfitted_teacher_may_not_change_the_scheme_unless_the_student_has_its_own():
    with pytest.raises(ValueError, match="teacher's scheme is 'iobes', but y's is 'iob2'"):
        distilled(small(scheme="iobes"), tagged(20), tagged(5)[0])
    model = DistillationTagger(small(scheme="iobes"), teacher=small())
    assert model.fit(*tagged(40), X_unlabeled=tagged(20)[0]).score(*tagged(9, 1, "iobes")) == 1


def test_strings_beside_lists_of_tokens_are_refused():
    with pytest.raises(ValueError, match=r"In X_unlabeled: .* same kind as X: lists of tokens"):
        distilled(None, tagged(5), annotated(5)[0])
