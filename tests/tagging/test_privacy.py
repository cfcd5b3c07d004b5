import string
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from skrnn._core.estimator import fitted_model
from skrnn._linear.token_window import TokenWindow
from skrnn._preprocessing.rows import Rows
from skrnn.tagging._splitter import Splitter, concealed
from skrnn.text import tags_to_spans
from skrnn.text.hashing import hash_pairs, hash_strings
from skrnn.text.tokens import hash_types, intern
from tests.support.saving import saved_bytes
from tests.support.tagging import annotated, small, tagged

SECRET = ["Zqxjvw", "met", "Dqkr.", "kvqz-wjxq", ",", "go🦓", "Zqxjvw"]
TAGS = ["B-PER", "O", "O", "O", "O", "O", "B-PER"]
PIECES = ["zqx", "xjvw", "dqkr", "kvqz", "wjxq", "🦓"]


def leaked(model):
    saved = saved_bytes(model).lower()
    return [piece for piece in PIECES if piece.encode().lower() in saved]


def with_secret(**parameters):
    X, y = tagged(20)
    return small(max_iter=3, **parameters).fit([*X, SECRET], [*y, TAGS])


def test_the_words_of_one_sample_are_learned_but_not_saved():
    private, clear = with_secret(), with_secret(min_count=1)
    assert leaked(private) == [] and leaked(clear) == PIECES
    np.testing.assert_array_equal(*(m.predict_proba([SECRET])[0] for m in (private, clear)))


def as_text(X, y):
    texts, spans = [" ".join(row) for row in X], []
    for row, tags in zip(X, y, strict=True):
        starts = np.cumsum([0, *(len(word) + 1 for word in row)]).tolist()
        spans.append([(starts[s.start], starts[s.end] - 1, s.label) for s in tags_to_spans(tags)])
    return texts, spans


def each_token(convert):
    return lambda X, y: ([list(map(convert, row)) for row in X], y)


def as_series(X, y):
    return pd.Series(each_token(lambda word: {"w": word})(X, y)[0]), pd.Series(y)


FORMS = {
    "tokens": (each_token(str), {}),
    "tokens, whitespace": (each_token(str), {"analyzer": "whitespace"}),
    "text": (as_text, {}),
    "text, whitespace": (as_text, {"analyzer": "whitespace"}),
    "text, early stopping": (as_text, {"early_stopping": True}),
    "dicts": (each_token(lambda word: {"w": word, word: True, "more": {"end": [word[-6:]]}}), {}),
    "lists of names": (each_token(lambda word: [f"w={word}", "bias", "any"]), {}),
    "pairs": (each_token(lambda word: (word, {"lower": word.lower()})), {}),
    "series of dicts": (as_series, {}),
}


def trained(model, how, X, y):
    """The last row is in the first call of a stream, and is the new one of a warm start."""
    if how == "partial_fit":
        return model.partial_fit(X[10:], y[10:]).partial_fit(X[:10], y[:10]).partial_fit(X, y)
    if how == "warm start":
        model.set_params(warm_start=True).fit(X[:-1], y[:-1])
        return model.fit(X[-1:], y[-1:]).fit(X[-1:], y[-1:])
    return model.fit(X, y)


@pytest.mark.parametrize("how", ["fit", "partial_fit", "warm start"])
@pytest.mark.parametrize("form", FORMS)
def test_no_marker_or_phrase_of_one_row_is_saved(form, how):
    rng = np.random.default_rng([*map(ord, form + how)])
    a, b, c, d, e, f = markers = [
        "".join(rng.choice([*string.ascii_lowercase], 8)) for _ in "abcdef"
    ]
    phrase = ["now", "now", "Ann", a.title(), b, c]
    row = [*phrase, f"{d}@{e}.org", f"{f}-{a}.", b, "4929173650281946"]
    tags = ["O", "O", "B-PER", "I-PER", "O", "O", "B-PER", "O", "O", "O"]
    (X, y), (convert, parameters) = tagged(20), FORMS[form]
    X = [[*words, "."] for words in X]
    model = small(max_iter=1, **parameters)
    model.set_params(early_stopping=model.early_stopping if how == "fit" else False)
    saved = saved_bytes(trained(model, how, *convert([*X, row], [*([*t, "O"] for t in y), tags])))

    for marker in [*markers, row[-1]]:
        for encoding in ("utf-8", "utf-16-le", "utf-32-le"):
            assert marker[:6].encode(encoding) not in saved.lower()
            assert marker[-6:].encode(encoding) not in saved.lower()
    for words in phrase[2:], [word.lower() for word in phrase[2:]]:
        for own in hash_strings(words), hash_types(words).astype(np.uint32):
            bigrams = hash_pairs(own[:-1], own[1:])
            joined = [s.join(words[i : i + n]) for s in ("", " ") for n in (2, 3) for i in (0, 1)]
            hashes = [*bigrams, *hash_pairs(bigrams[:-1], own[2:]), *hash_strings(joined)]
            assert not any(h.tobytes() in saved or str(h).encode() in saved for h in hashes)
            # Nor do the words' own hashes stand in their order.
            places = [saved.find(h.tobytes()) for h in own[1:]]
            assert not all(0 < j - i <= 8 for i, j in pairwise(places))


def test_the_affixes_of_one_text_are_not_saved():
    texts, spans = annotated(20)
    with pytest.warns(UserWarning, match="inside a token"):
        model = small(max_iter=1).fit([*texts, "Zqxjvwkvqz"], [*spans, [(0, 6, "PER")]])
    assert leaked(model) == []


def test_a_tagger_of_characters_keeps_no_hash_of_an_affix():
    saved = saved_bytes(small(max_iter=1).fit(["Zqxjvwkvqz"], [[(0, 6, "PER")]]))
    assert concealed(" kvqz").encode() not in saved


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
