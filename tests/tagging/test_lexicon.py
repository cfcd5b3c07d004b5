"""Lists of known names."""

import copy
import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV

from skrnn import BiRNNSequenceTagger
from skrnn.inspection import token_importance
from skrnn.metrics import span_f1_score, span_f1_scorer
from skrnn.text import ContextualVectors, WordVectors
from tests.support.encoders import hashed_vectors
from tests.support.estimators import assert_same_output
from tests.support.tagging import small, tagged
from tests.test_saved_models import GOLDEN

RNG = np.random.default_rng(0)
WORDS = ["".join(letters).title() for letters in RNG.choice(list("abcdefghij"), (200, 7))]
LEXICON = {"people": WORDS[::2], "places": WORDS[1::2]}
TYPES = ["PER", "LOC"] * 100
X = [["we", "saw", word, "today"] for word in WORDS]
Y = [["O", "O", f"B-{name}", "O"] for name in TYPES]
"""Only the lists tell a name's type."""
EMBEDDINGS = [None, WordVectors(["saw", "we"], np.eye(2)), ContextualVectors(hashed_vectors)]


@pytest.fixture(scope="module")
def fitted():
    return BiRNNSequenceTagger(lexicon=LEXICON, random_state=0).fit(X[:100], Y[:100])


def f1_on_new_names(tagger, rows=X[100:]):
    return span_f1_score(Y[100:], tagger.predict(rows))


@pytest.mark.parametrize("embeddings", EMBEDDINGS, ids=["spelling", "vectors", "encoder"])
def test_the_lists_give_the_types_of_names_that_training_never_saw(embeddings):
    tagger = BiRNNSequenceTagger(embeddings=embeddings, hidden_size=16, random_state=0)
    assert f1_on_new_names(tagger.fit(X[:100], Y[:100])) < 0.7
    assert f1_on_new_names(tagger.set_params(lexicon=LEXICON).fit(X[:100], Y[:100])) > 0.9


def test_the_linear_model_reads_the_lists_too(fitted):
    tagger = copy.deepcopy(fitted)
    tagger.weights_["lexicon_embedding"][:] = 0
    assert f1_on_new_names(tagger) > 0.9


@pytest.mark.parametrize("embeddings", EMBEDDINGS[:2], ids=["spelling", "vectors"])
def test_lists_of_just_the_training_names_do_not_hide_other_names(embeddings):
    """A match is a perfect sign of a name in training, and the word before it is a weaker one."""
    rows = [[["mr", "the"][i % 2], word] for i, word in enumerate(WORDS)]
    tags = [["O", "B-PER" if i % 2 == 0 and i % 10 else "O"] for i in range(200)]
    names = [row[1] for row, each in zip(rows[:100], tags, strict=False) if each[1] != "O"]
    tagger = BiRNNSequenceTagger(lexicon={"PER": names}, embeddings=embeddings, random_state=0)
    assert span_f1_score(tags[100:], tagger.fit(rows[:100], tags[:100]).predict(rows[100:])) > 0.6


def test_names_with_punctuation_match_in_strings():
    names = [f"O'{word} Jr." for word in WORDS]
    texts = [f"we saw {name} today" for name in names]
    spans = [[(7, 7 + len(name), label)] for name, label in zip(names, TYPES, strict=True)]
    tagger = BiRNNSequenceTagger(lexicon={0: names[::2], 1: names[1::2]}, random_state=0)
    assert tagger.fit(texts[:100], spans[:100]).score(texts[100:], spans[100:]) > 0.9


@pytest.mark.parametrize("token", [lambda w: (w, {"n": 1}), lambda w: {"word": w, "n": 1}])
def test_words_with_features_are_matched(token):
    rows = [list(map(token, row)) for row in X]
    assert f1_on_new_names(small(lexicon=LEXICON).fit(rows[:100], Y[:100]), rows[100:]) > 0.9


@pytest.mark.parametrize("kind", [set, tuple, np.array, pd.Series, lambda x: np.c_[x * 2]])
def test_any_collection_gives_the_same_model_and_can_learn_more_after_loading(kind):
    outputs = []
    for lexicon in (LEXICON, {key: kind(names) for key, names in LEXICON.items()}):
        tagger = pickle.loads(pickle.dumps(small(lexicon=lexicon, max_iter=1).fit(X[:9], Y[:9])))
        outputs.append(tagger.partial_fit(X[9:20], Y[9:20]).predict_proba(X[100:]))
    assert_same_output(*outputs)


def test_empty_lists_are_taken():
    plain = small(max_iter=1).fit(X[:9], Y[:9]).predict_proba(X)
    assert_same_output(small(lexicon={}, max_iter=1).fit(X[:9], Y[:9]).predict_proba(X), plain)
    tagger = small(lexicon={"PER": []}).fit(X[:9], Y[:9])
    assert list(map(len, tagger.predict([[], X[0]]))) == [0, 4]
    assert list(tagger.predict([""])) == [[]]


@pytest.mark.parametrize(
    ("lexicon", "message"),
    [
        (["Ann"], "'lexicon' parameter must be a dict of lists of names"),
        ({"PER": "Ann"}, r"lexicon\['PER'\] must be a list of names; got 'Ann'"),
        ({"Ann": 1.0}, "must be a list of names"),
        ({"PER": iter(["Ann"])}, "must be a list of names"),
        ({"PER": pd.DataFrame({"name": ["Ann"]})}, "must be a list of names"),
        ({"PER": pd.Series(["Ann", np.nan])}, r"lexicon\['PER'\] has the entry nan"),
        ({"PER": [["Ann", 2]]}, r"has the entry \['Ann', 2\]"),
    ],
)
def test_a_malformed_lexicon_is_refused_by_its_cause(lexicon, message):
    with pytest.raises(ValueError, match=message):
        small(lexicon=lexicon).fit(X, Y)


@pytest.mark.parametrize("row", [[1, 2, 3, 4], np.eye(4), [{"n": 1}] * 4])
def test_input_without_words_is_refused(row):
    with pytest.raises(ValueError, match="names in lexicon are matched to words, but X holds"):
        small(lexicon=LEXICON).fit([row, row[:3]], [Y[0], Y[1][:3]])


def test_a_stream_learns_from_the_lists():
    tagger = small(lexicon=LEXICON, batch_size=5)
    for _ in range(5):
        tagger.partial_fit(X[:100], Y[:100])
    assert f1_on_new_names(tagger) > 0.9


def test_a_warm_start_adds_a_type_and_keeps_the_lists(fitted):
    rows, tags = [["we", "saw", "2020", "today"]], [["O", "O", "B-YEAR", "O"]]
    tagger = copy.copy(fitted).set_params(warm_start=True).fit(X[:9] + rows, Y[:9] + tags)
    assert "B-YEAR" in tagger.classes_
    assert f1_on_new_names(tagger) > 0.9


def test_a_list_that_is_changed_in_place_is_refused_while_training_continues():
    tagger = small(lexicon={"PER": ["Ann"]}).partial_fit(*tagged(12))
    tagger.lexicon["PER"].append("Raj")
    with pytest.raises(ValueError, match="lexicon was"):
        tagger.partial_fit(*tagged(12))


@pytest.mark.parametrize("version", [1, 2])
def test_a_tagger_of_an_earlier_format_has_no_lexicon_and_cannot_be_given_one(version):
    saved = joblib.load(GOLDEN / f"format-{version}" / "tagger.joblib")
    assert saved["model"].get_params()["lexicon"] is None
    with pytest.raises(ValueError, match="lexicon was None"):
        saved["model"].set_params(lexicon=LEXICON).partial_fit(saved["X"], saved["y"])


def test_a_search_chooses_the_lists():
    search = GridSearchCV(small(), {"lexicon": [None, LEXICON]}, scoring=span_f1_scorer, cv=2)
    assert search.fit(X, Y).best_params_ == {"lexicon": LEXICON}


def test_a_listed_name_explains_its_span(fitted):
    (explanation,) = token_importance(fitted, [X[150]])
    assert np.argmax(explanation.scores) == 2
