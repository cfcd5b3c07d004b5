import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

from skrnn import LexiconRNNClassifier
from tests.support.corpora import BAD, GOOD, reviews
from tests.support.text_checks import assert_conforms_on


def bread(**parameters):
    lists = {"positive": ["tasty"], "negative": ["stale"], "inverters": ["never"]}
    return LexiconRNNClassifier(**lists | parameters)


def test_the_checks_on_text_hold():
    model = LexiconRNNClassifier(positive=GOOD, negative=BAD, inverters=["quite"])
    assert_conforms_on(model, *reviews(30), "decision_function")


def test_without_inverters_it_counts():
    model = LexiconRNNClassifier(positive=["superb", "moving"], negative=["weak"]).fit()
    (states,) = model.hidden_states(["a superb , moving story with a weak ending"])
    assert (states[:, 0] - states[:, 1]).tolist() == [0, 1, 1, 2, 2, 2, 2, 1, 1]
    assert states[-1].tolist() == [2, 1]
    assert [w[0].tolist() for w in model.weights_.values()] == [[[1, 0], [0, 1]]] * 2 + [[0, 0]]


@pytest.mark.parametrize(
    ("text", "states"),
    [
        (
            "never mind bread is never stale just tasty .",
            "00100 00000 00000 00000 00100 01010 10000 20000 20000",
        ),
        ("bread is stale and never tasty .", "00000 00000 01000 01000 01100 11001 02000"),
        ("bread is tasty but stale .", "00000 00000 10000 10000 11000 11000"),
    ],
)
def test_every_state_with_negation(text, states):
    expected = [list(map(int, state)) for state in states.split()]
    assert bread().fit().hidden_states([text])[0].tolist() == expected


def test_the_decision_takes_one_more_step_and_an_inverter_reaches_one_word():
    texts = ["never tasty", "", "never very tasty", "", "NEVER Stale"]
    assert bread().fit().decision_function(texts).tolist() == [-1, 0, 1, 0, 1]
    assert bread().fit().predict([text.split() for text in texts]).tolist() == [0, 0, 1, 0, 1]


def test_stop_words_are_reached_across_unless_listed():
    model = bread(stop_words="english", inverters=["never", "less"]).fit()
    assert model.decision_function(["never very tasty", "less tasty"]).tolist() == [-1, -1]


@pytest.mark.parametrize(
    ("labels", "pos_label"), [(["pos", "neg"], None), (["happy", "sad"], "happy"), ([0, 1], 0)]
)
def test_y_names_the_classes(labels, pos_label):
    model = bread(pos_label=pos_label).fit(["tasty", "stale"], labels)
    assert model.predict(["tasty", "stale"]).tolist() == labels


def test_a_search_finds_the_inverter():
    X, y = ["tasty", "never tasty", "never stale", "stale"] * 2, [1, 0, 1, 0] * 2
    search = GridSearchCV(bread(), {"inverters": [[], ["never"]]}, scoring="roc_auc", cv=2)
    np.testing.assert_array_equal(search.fit(X, y).cv_results_["mean_test_score"], [0.5, 1])


def test_an_inverter_that_no_document_can_match_is_pointed_out():
    with pytest.warns(UserWarning, match='splits the inverter "isn\'t"'):
        bread(inverters=["isn't"]).fit()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LexiconRNNClassifier().fit(), "no words to count"),
        (lambda: bread(positive="tasty").fit(), "list of strings"),
        (lambda: bread().fit(["a", "b", "c"], [1, 2, 3]), "binary"),
        (lambda: bread(pos_label="yes").fit(), "pos_label"),
        (lambda: bread().fit(np.ones((2, 2))), "reads text only"),
        (lambda: bread().fit().predict([[1], [2, 3]]), "reads text only"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
