"""One word has one key, whatever its width, ligatures, case or normal form."""

import pickle
import unicodedata
from functools import partial
from itertools import pairwise
from pathlib import Path

import joblib
import numpy as np
import pytest

from skrnn import LexiconRNNClassifier, NGramLanguageModel, RNNSentimentClassifier
from skrnn.text import WordVectors, spellings, tokenize
from skrnn.text.words import VERSION, WORD_RULES

SMALL = {"hidden_size": 4, "embedding_size": 4, "random_state": 0}
WORDS = (
    "office flat isn't it's 3.5 10:30 :D <3 ... ! PDF Straße größer café niño İzmir ılık καλός "
    "ΐ σοφός ёлка được việt ǆep カード パスワード ガス サーバー 한국어 값 किताब"
)
WIDE = {point: point + 0xFEE0 for point in range(0x21, 0x7F)} | {0x20: 0x3000}
HALF = {ord(unicodedata.normalize("NFKC", chr(p))): p for p in range(0xFF66, 0xFFA0)}


def half_width(text):
    return unicodedata.normalize("NFD", text).translate(HALF)


def ligatures(text):
    return text.replace("ffi", "ﬃ").replace("fl", "ﬂ").replace("fi", "ﬁ")


BY_CHARACTER = [
    lambda text: text.translate(WIDE),
    half_width,
    str.lower,
    partial(unicodedata.normalize, "NFD"),
    partial(unicodedata.normalize, "NFC"),
]
RESPELLINGS = [
    *BY_CHARACTER,
    *(ligatures, str.upper, str.title, str.swapcase, str.casefold),
    partial(unicodedata.normalize, "NFKD"),
]


@pytest.mark.parametrize("analyzer", ["word", "whitespace", "tokens", "char"])
@pytest.mark.parametrize("seed", range(3))
def test_respelling_a_text_changes_no_probability(analyzer, seed):
    rng = np.random.default_rng(seed)
    # A character that becomes several cannot stay one token of the "char" analyzer.
    changes = BY_CHARACTER if analyzer == "char" else RESPELLINGS

    def texts(originals, n_changes):
        for text in originals:
            for change in rng.choice(changes, n_changes):
                text = change(text)
            yield text.split() if analyzer == "tokens" else text

    originals = [" ".join(rng.choice(WORDS.split(), rng.integers(1, 7))) for _ in range(150)]
    model = RNNSentimentClassifier(**SMALL, analyzer="word" if analyzer == "tokens" else analyzer)
    model.fit(list(texts(originals[:40], 1)), [max(text) > "ヿ" for text in originals[:40]])
    expected = model.predict_proba(list(texts(originals, 0)))
    assert len(np.unique(expected[:, 0])) > 100
    for n_changes in (1, 2):
        given = model.predict_proba(list(texts(originals, n_changes)))
        np.testing.assert_allclose(given, expected, atol=1e-5)


def test_japanese_is_asked_again_in_other_widths():
    X = [f"{word}が{end}" for word in ("カード", "PDF", "ガイド") for end in ("ない", "ほしい")]
    model = RNNSentimentClassifier(**SMALL).fit(X, list("aabbcc"))
    assert model.predict(["ｶｰﾄﾞ", "ＰＤＦ", "ｶﾞｲﾄﾞ"]).tolist() == list("abc")


def test_tokens_keep_their_spelling_and_their_offsets():
    text = "ｶｰﾄﾞ，ｉｓｎ＇ｔ ３．５"
    expected = ["ｶ", "ｰ", "ﾄﾞ", "，", "ｉｓ", "ｎ＇ｔ", "３．５"]
    assert tokenize(text) == expected == [text[a:b] for _, a, b in tokenize(text, offsets=True)]


def test_a_key_is_its_own_key():
    rules = WORD_RULES[VERSION]
    keys = {rules.lower(rules.normalise(chr(point))) for point in range(0x3400)}
    assert [key for key in keys if rules.lower(rules.normalise(key)) != key] == []


def test_lexicons_stop_words_and_vectors_are_found_in_any_spelling():
    wired = LexiconRNNClassifier(positive=["ﬁne"], negative=["SCHEUSSLICH"]).fit(["a", "b"], [0, 1])
    scores = wired.decision_function(["fine", "ＦＩＮＥ", "scheußlich"])
    assert scores[0] == scores[1] == -scores[2] > 0
    outputs = []
    for words in (["strasse", "fine", "カード"], ["Straße", "ﬁne", "ｶｰﾄﾞ"]):
        given = {"embeddings": WordVectors(words, np.eye(3)), "stop_words": ["ＴＨＥ"]}
        model = RNNSentimentClassifier(**SMALL, **given).fit([["the", "fine"], ["a"]], [0, 1])
        outputs.append(model.embed([["STRASSE"], ["カード"], ["fine", "the"], ["fine"]]))
    np.testing.assert_array_equal(*outputs)
    np.testing.assert_array_equal(*outputs[0][2:])


def test_a_language_model_writes_words_as_it_read_them():
    model = NGramLanguageModel(analyzer="word", lowercase=True).fit(["Straße，ılık"])
    assert model.vocabulary_.keys() == {"straße", "，", "ılık"}


def test_a_model_of_an_earlier_release_keeps_its_keys():
    saved = joblib.load(Path(__file__).parents[1] / "golden/format-2/classifier.joblib")["model"]
    word = next(word for word in saved.vocabulary_ if word.isalpha())
    for model in (saved, pickle.loads(pickle.dumps(saved))):
        plain, wide = model.embed([word, word.translate(WIDE)])
        assert not np.allclose(plain, wide)


def vietnamese(topics, n, seed):
    rng, y = np.random.default_rng(seed), np.arange(n) % len(topics)
    others = "tôi muốn hỏi về cái này được không của một người rất mới xin cảm ơn"
    rows = ([rng.choice(topics[label]), *rng.choice(others.split(), 6)] for label in y)
    return [" ".join(rng.permutation(row)) for row in rows], y


def test_vietnamese_is_understood_without_its_accents():
    topics = [["tiền", "phí", "đắt"], ["chậm", "trễ", "đợi"], ["hỏng", "vỡ", "lỗi"]]
    model = RNNSentimentClassifier(**SMALL).fit(*vietnamese(topics, 150, seed=0))
    X, y = vietnamese(topics, 100, seed=1)
    bare = [unicodedata.normalize("NFD", x.replace("đ", "d")).encode("ascii", "ignore") for x in X]
    assert model.score([text.decode() for text in bare], y) >= 0.95


def test_words_that_differ_only_by_accent_stay_apart():
    topics = [["bán"], ["bàn"], ["bạn"], ["ban"]]
    model = RNNSentimentClassifier(**SMALL).fit(*vietnamese(topics, 100, seed=0))
    assert model.score(*vietnamese(topics, 100, seed=1)) >= 0.98


def test_marks_that_are_letters_are_not_accents():
    words = ["किताब", "ガス", "น้ำ", "값"]
    assert list(map(spellings.without_accents, words)) == words
    assert spellings.without_accents("Đà Nẵng łódź كَتَبَ") == "Da Nang lodz كتب"


@pytest.mark.parametrize("marks", ["\u0301\u0316", "\uff9e\u0316", "\u0f73\u0f71"])
def test_a_long_run_of_marks_is_sorted_before_it_is_normalised(marks, monkeypatch):
    """`unicodedata.normalize` takes time in proportion to the marks that are out of order."""
    normalize, disorder = unicodedata.normalize, []

    def counting(form, text):
        classes = [unicodedata.combining(c) for p in text for c in normalize(form[:-1] + "D", p)]
        disorder.append(sum(a > b > 0 for a, b in pairwise(classes)))
        return normalize(form, text)

    text = f"a{marks * 300} b"
    assert spellings.normal_form("NFC", text) == normalize("NFC", text)
    model = RNNSentimentClassifier(**SMALL).fit(["a b", "c d"], [0, 1])
    monkeypatch.setattr(unicodedata, "normalize", counting)
    model.predict([text]), tokenize(text, offsets=True)
    assert max(disorder) <= 2
