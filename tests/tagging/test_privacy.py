import pickle

import numpy as np
import pytest

from skrnn._core.estimator import fitted_model
from skrnn._linear.token_window import TokenWindow
from skrnn._preprocessing.rows import Rows
from skrnn.tagging._splitter import Splitter, concealed
from skrnn.text.hashing import hash_strings
from skrnn.text.tokens import intern
from tests.support.tagging import annotated, small, tagged

SECRET = ["Zqxjvw", "met", "Dqkr.", "kvqz-wjxq", ",", "🦓", "Zqxjvw"]
TAGS = ["B-PER", "O", "O", "O", "O", "O", "B-PER"]
PIECES = ["zqx", "xjvw", "dqkr", "kvqz", "wjxq", "🦓"]


def leaked(model):
    saved = pickle.dumps(model).lower()
    return [piece for piece in PIECES if piece.encode().lower() in saved]


def with_secret(**parameters):
    X, y = tagged(20)
    return small(max_iter=3, **parameters).fit([*X, SECRET], [*y, TAGS])


def test_the_words_of_one_sample_are_learned_but_not_saved():
    private, clear = with_secret(), with_secret(min_count=1)
    assert leaked(private) == [] and leaked(clear) == PIECES
    np.testing.assert_array_equal(*(m.predict_proba([SECRET])[0] for m in (private, clear)))


def test_a_listed_word_is_saved():
    assert "zqxjvw" in with_secret(vocabulary=["zqxjvw", "ann"]).vocabulary_


def test_a_second_sample_makes_a_word_public_and_keeps_what_was_learned():
    model, clear = (
        with_secret(min_count=count).partial_fit([["Zqxjvw", "left"]], [["B-PER", "O"]])
        for count in ("auto", 1)
    )
    assert model.vocabulary_["zqxjvw"] == clear.vocabulary_["zqxjvw"]
    assert leaked(model) == ["zqx", "xjvw"]


@pytest.mark.parametrize("with_words", [True, False])
def test_the_features_of_one_sample_are_not_saved(with_words):
    X, y = tagged(20)
    X = [[(w, {"text": w}) if with_words else {"text": w} for w in row] for row in [*X, SECRET]]
    assert leaked(small(max_iter=1).fit(X, [*y, TAGS])) == []


def test_a_text_is_one_sample_however_many_sentences_it_has():
    texts, spans = annotated(20)
    text = "Zqxjvw left.\nWe saw Zqxjvw.\nAsk Dqkr. Wjxq now."
    model = small(max_iter=1).fit([*texts, text], [*spans, [(32, 42, "PER")]])
    assert leaked(model) == []


def test_rehearsing_a_sentence_does_not_make_its_words_public():
    model = small(max_iter=1, warm_start=True).fit(*tagged(20))
    assert leaked(model.fit([["kvqz", "at", "Noon"]], [["O", "O", "B-TIME"]])) == []


def test_the_splitter_keeps_a_token_of_one_sentence_as_a_hash_and_no_pair_of_tokens():
    common = [[f"{a}-{b}", "now"] for a, b in ["ab", "cd", "ef", "gh"]]
    splitter = Splitter().fit([*common, ["Dqkr.", "saw", "k", "-", "w"]])
    assert splitter.offsets("Dqkr.") == [(0, 5)]
    assert splitter.offsets("k-w") == [(0, 3)]
    assert not any("dqkr" in context for context in splitter.votes)
    twice = splitter.fit([*common, ["k", "-", "w"], ["see", "k", "-", "w"]])
    assert len(twice.offsets("k-w")) == 3


def test_the_linear_model_knows_nothing_of_a_neighbour_that_was_seen_once():
    parts = fitted_model(with_secret())
    (linear,) = parts.linear_models
    assert isinstance(linear, TokenWindow)
    rows = Rows(
        intern([["kvqz-wjxq", "Ann"], ["abcd-efgh", "Ann"], ["saw", "Ann"], ["abc", "Ann"]])
    )
    after_secret, after_new, after_common, after_short = linear.scores(rows, parts.head).values[
        1::2
    ]
    np.testing.assert_array_equal(after_secret, after_new)
    assert not np.allclose(after_common, after_short)


def test_a_concealed_name_is_the_usual_hash():
    assert concealed("4 mr é🦓") == f"#{hash_strings(['4 mr é🦓'])[0]}"
