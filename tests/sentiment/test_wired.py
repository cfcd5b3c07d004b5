import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

from skrnn import LexiconRNNClassifier
from skrnn.io import read_lexicon
from tests.support.corpora import BAD, GOOD, reviews
from tests.support.text_checks import assert_conforms_on


def bread(**parameters):
    lists = {"positive": ["tasty"], "negative": ["stale"], "inverters": ["never"]}
    return LexiconRNNClassifier(**lists | parameters)


def test_the_checks_on_text_hold():
    model = LexiconRNNClassifier(positive=GOOD, negative=BAD, inverters=["quite"])
    assert_conforms_on(model, *reviews(30), "decision_function")


def test_without_inverters_it_counts():
    model = LexiconRNNClassifier(positive=["superb", "moving"], negative=["weak"], inverters=[])
    model.fit()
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


@pytest.mark.parametrize(
    "options", [{}, {"analyzer": "whitespace"}, {"lowercase": False}, {"stop_words": "english"}]
)
def test_english_negations_invert_by_default(options):
    model = LexiconRNNClassifier(positive=["good"], negative=["bad"], **options).fit()
    negated = ["not good", "Never good", "it isn't good", "it wasn’t good", "aint good", "no good"]
    assert model.decision_function([*negated, "not bad", "good"]).tolist() == [-1] * 6 + [1, 1]
    assert model.decision_function([["is", "n't", "good"], ["isn't", "good"]]).tolist() == [-1, -1]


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


@pytest.mark.parametrize("stop_words", [None, "english"])
@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("Top-notch!", 1),
        ("top notch", 0),
        ("g\u00e9nial", 1),
        ("well-being", 1),
        ("so-so", 0),
        ("isn't tasty", -1),
        ("never top-notch", -1),
        ("far from tasty", -1),
        ("tasty no more", -1),
        ("tasty no less", 1),
        ("tasty no", 1),
    ],
)
def test_entries_are_split_and_normalised_as_the_text_is(text, score, stop_words):
    model = LexiconRNNClassifier(
        positive=["tasty", "top-notch", "ge\u0301nial", "well-being"],
        negative=["tasty no more"],
        inverters=["never", "isn't", "far from"],
        stop_words=stop_words,
    ).fit()
    assert model.decision_function([text, "more"]).tolist() == [score, 0]


def test_a_list_of_tokens_matches_an_entry_whole_or_split():
    model = LexiconRNNClassifier(positive=["top-notch"]).fit()
    assert model.decision_function([["Top-notch"], ["top", "-", "notch"]]).tolist() == [1, 1]


def test_every_entry_of_the_published_lexicons_is_matched(data_dir):
    for name in ("hu_liu", "afinn/AFINN-en-165.txt"):
        entries = list(read_lexicon(data_dir / "lexicons" / name))
        scores = LexiconRNNClassifier(positive=entries).fit().decision_function(entries)
        assert scores.tolist() == [1] * len(entries)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: LexiconRNNClassifier().fit(), "no words to count"),
        (lambda: bread(positive="tasty").fit(), "list of strings"),
        (lambda: bread().fit(["a", "b", "c"], [1, 2, 3]), "binary"),
        (lambda: bread(pos_label="yes").fit(), "pos_label"),
        (lambda: bread().fit(np.ones((2, 2))), "takes text only"),
        (lambda: bread().fit().predict([[1], [2, 3]]), "takes text only"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
