"""The pieces that an encoder is given, and those that each token's vector is made of."""

import json
import pickle
from dataclasses import replace
from importlib.metadata import version
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skrnn import BiRNNSequenceTagger, RNNRegressor, RNNSentimentClassifier
from skrnn.inspection import running_scores, token_importance, top_features
from skrnn.text import ContextualVectors, tokenize
from skrnn.text._encoders import pieces, transformer
from tests.support.encoders import subword_tokenizer, write_lookup

KNOWN = ["ソフトを買う。", "我想买一台电脑，好吗？", "ฉันชอบกินข้าวผัด", "ភាសាខ្មែរ", "부산에"]
KNOWN += ["well-known", "U.S.", "isn't", "don’t", "café", "$3.50", "(a)", "7pm", "हिन्दी", "query:"]
AWKWARD = ["ｿﾌﾄ", "ＰＤＦ", "ﬁne", "½", "İ", "Straße", "cafe\u0301", "…", "##", "[SEP]", "<s>"]
AWKWARD += ["鑫龘", "ゑゐ", "🦩🫠", "👩\u200d👧", "🇫🇷", "\u200b", "\u00ad", "\x00", "\u3000", "\n"]
TEXTS = ["A well-known U.S. café", " isn't  $3.50\n", "don’t (a) ﬁne ½", "ソフト を買う。 7pm"]
SMALL = {"hidden_size": 2, "embedding_size": 2, "max_iter": 1, "random_state": 0}
KINDS = ["WordPiece", "BPE", "Unigram"]


def random_texts(parts, n):
    rng, parts = np.random.default_rng(0), np.array([*parts, *" " * (len(parts) // 3)], object)
    return ["".join(rng.choice(parts, length)) for length in rng.integers(1, 9, n)]


@pytest.fixture(scope="module", params=KINDS)
def encoder(request, tmp_path_factory):
    return lookup(tmp_path_factory.mktemp("lookup"), subword_tokenizer(request.param, KNOWN))


def lookup(folder, definition):
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(definition))
    return SimpleNamespace(
        table=write_lookup(folder, definition),
        tokenizer=tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer,
        vectors=lambda **options: ContextualVectors(folder, cache_size=0, **options),
    )


@pytest.fixture
def assert_read(encoder, monkeypatch):
    """Check that since the last check the encoder was run on its own ids for just these texts."""
    inputs, run = set(), transformer._run

    def recorded(session, ids):
        inputs.update(map(tuple, ids.tolist()))
        return run(session, ids)

    def check(*texts):
        assert inputs == {tuple(encoder.tokenizer.encode(text).ids) for text in texts}
        inputs.clear()

    monkeypatch.setattr(transformer, "_run", recorded)
    return check


@pytest.mark.parametrize(("window", "prefix"), [(None, ""), (9, ""), (16, "query: ")])
def test_a_token_is_the_mean_of_the_pieces_that_overlap_it_by_their_own_offsets(
    encoder, window, prefix
):
    if not version("tokenizers").startswith("0."):
        pytest.skip("only releases of tokenizers before 1.0 give the offsets to compare with")
    texts = random_texts(KNOWN + AWKWARD, 150)
    texts += ["".join(texts[:90]), KNOWN[0], KNOWN[2] * 20 + "。" + KNOWN[2]]
    found = encoder.vectors(window=window, prefix=prefix).encode(texts)
    for text, vectors in zip(texts, found, strict=True):
        own = encoder.tokenizer.encode(prefix + text, add_special_tokens=False)
        ids, (starts, stops) = np.array(own.ids, int), np.reshape(own.offsets, (-1, 2)).T
        is_space = np.array([not encoder.tokenizer.id_to_token(i).strip("▁Ġ") for i in ids], bool)
        for (_, start, stop), vector in zip(tokenize(text, offsets=True), vectors, strict=True):
            if not (vector.any() or encoder.tokenizer.encode(text[start:stop]).ids[2:]):
                continue  # the normaliser deletes it
            overlaps = (starts < len(prefix) + stop) & (stops > len(prefix) + start) & ~is_space
            expected = encoder.table[ids[overlaps]].sum(axis=0) / max(overlaps.sum(), 1)
            assert_allclose(vector, expected, atol=1e-5, err_msg=f"{text[start:stop]!r} {text!r}")


@pytest.mark.parametrize("kind", KINDS)
def test_a_token_is_the_mean_of_the_pieces_that_spell_it(kind, tmp_path):
    """With no normaliser and no unknown character, the pieces stand end to end."""
    words = [word.lower() for word in KNOWN]
    encoder = lookup(tmp_path, subword_tokenizer(kind, words) | {"normalizer": None})
    texts = random_texts(words, 150)

    def size(text):
        return len(text.replace(" ", "").encode() if kind == "BPE" else text.replace(" ", ""))

    for text, vectors in zip(texts, encoder.vectors().encode(texts), strict=True):
        ids = encoder.tokenizer.encode(text, add_special_tokens=False).ids
        lengths = [len(encoder.tokenizer.id_to_token(i).strip("#▁Ġ")) for i in ids]
        positions = np.repeat(range(len(ids)), lengths)
        assert len(positions) == size(text)
        for (_, start, stop), vector in zip(tokenize(text, offsets=True), vectors, strict=True):
            own = np.unique(positions[size(text[:start]) : size(text[:stop])])
            assert_allclose(vector, encoder.table[ids][own].mean(axis=0), atol=1e-5, err_msg=text)


def test_a_special_piece_that_takes_in_a_line_break_shifts_no_later_token(tmp_path):
    definition = subword_tokenizer("BPE", [])
    flags = {"single_word": False, "rstrip": False, "normalized": False}
    mask = {"id": 0, "content": "[UNK]", "lstrip": True, "special": True, **flags}
    encoder = lookup(tmp_path, definition | {"added_tokens": [mask]})
    expected = [definition["model"]["vocab"][name] for name in ["x", *["[UNK]"] * 3, "y", "z"]]
    vectors = encoder.vectors().encode(["x\n [UNK] y z"])[0]
    assert_allclose(vectors, encoder.table[expected], atol=1e-6)


def test_a_piece_is_shared_by_the_characters_in_it_unless_the_model_is_older(tmp_path):
    names = ["[UNK]", "[CLS]", "[SEP]", "▁", "ソ", "フ", "ト", "▁ソフト", "を", "買", "う", "。"]
    definition = subword_tokenizer("Unigram", [])
    definition["model"]["vocab"] = [[name, -1.0] for name in names]
    table, vectors = write_lookup(tmp_path, definition), ContextualVectors(tmp_path, cache_size=0)
    for X in ["ソフトを買う。"], [list("ソフトを買う。")]:
        assert_allclose(vectors.encode(X)[0], table[[7, 7, 7, 8, 9, 10, 11]], atol=1e-6)

    model = RNNSentimentClassifier(embeddings=vectors, **SMALL).fit(["ソフト", "買う"], [0, 1])
    older = replace(model._model.preprocessor.encoder, version=1)
    (given,) = older([pieces.Text(tuple("ソフトを買う。"))])
    # Version 1 counts the pieces of "ソ", "ソフ" and so on: ▁ ソ, then ▁ ソ フ, then ▁ソフト.
    assert_allclose(given[:-1], [table[7:9].mean(axis=0), *table[[9, 9, 9, 9, 10, 11]]], atol=1e-6)


@pytest.mark.parametrize("part", ["ソフトを買う。", "ฉันชอบกิน", "🦩"])
def test_the_work_is_linear_in_a_text_without_spaces(encoder, part, monkeypatch):
    sizes, ids = [], pieces.PieceTokenizer.ids
    monkeypatch.setattr(pieces.PieceTokenizer, "ids", lambda *a: sizes.append(len(a[1])) or ids(*a))
    encoder.vectors().encode([text := part * 1000])
    assert sum(sizes) < 20 * len(text)


@pytest.mark.parametrize("prefix", ["", "query: "])
def test_encode_gives_the_model_its_own_ids(encoder, assert_read, prefix):
    encoder.vectors(prefix=prefix).encode(TEXTS)
    assert_read(*(prefix + text for text in TEXTS))


@pytest.mark.parametrize("estimator", [RNNSentimentClassifier, RNNRegressor])
@pytest.mark.parametrize("analyzer", ["word", "char", "whitespace"])
def test_an_estimator_gives_the_model_its_own_ids(encoder, assert_read, estimator, analyzer):
    model = estimator(embeddings=encoder.vectors(), analyzer=analyzer, stop_words=["a"], **SMALL)
    model.fit([*TEXTS, "A well - known U . S . café"], [0, 1, 0, 1, 0])
    assert_read(*TEXTS, "A well - known U . S . café")
    pickle.loads(pickle.dumps(model)).predict(TEXTS[:1])
    assert_read(TEXTS[0])


@pytest.mark.parametrize("estimator", [RNNSentimentClassifier, RNNRegressor, BiRNNSequenceTagger])
def test_any_string_is_read_as_it_was_written(encoder, assert_read, estimator):
    # Short lines, which a tagger does not cut.
    texts = ["a " + text[:40].replace("\n", "\t") for text in random_texts(KNOWN + AWKWARD, 60)]
    y = [[(0, 1, "X")]] * 60 if estimator is BiRNNSequenceTagger else [0, 1] * 30
    model = estimator(embeddings=encoder.vectors(), **SMALL).fit(texts, y)
    assert_read(*texts)
    texts = [text[::-1] for text in texts]
    model.predict(texts)
    assert_read(*texts)


def test_tokens_with_no_offsets_are_joined_as_they_are_usually_written(encoder, assert_read):
    model = RNNSentimentClassifier(embeddings=encoder.vectors(), **SMALL)
    model.fit([["is", "n't", "(", "a", ")"], ["ソ", "フ", "ト"]], [0, 1])
    assert_read("isn't (a)", "ソフト")
    model.set_params(analyzer=lambda text: text.lower().split()).fit(["U.S.  A", "Café"], [0, 1])
    assert_read("u.s. a", "café")


def test_each_text_of_a_frame_gives_the_model_its_own_ids(encoder, assert_read):
    frame = pd.DataFrame({"a": TEXTS[:2], "n": [1.5, 2.5], "b": [TEXTS[2], None]})
    model = RNNSentimentClassifier(embeddings=encoder.vectors(), text_columns=["a", "b"], **SMALL)
    model.fit(frame, [0, 1])
    assert_read(*TEXTS[:3], "")
    token_importance(model, pd.DataFrame({"a": ["U.S"], "n": [1.5], "b": ["7pm"]}))
    assert_read("U.S", ".S", "US", "U.", "7pm", "")


@pytest.mark.parametrize("analyzer", ["auto", "word"])
def test_a_tagger_gives_the_model_its_own_ids_for_each_sentence(encoder, assert_read, analyzer):
    tagger = BiRNNSequenceTagger(embeddings=encoder.vectors(), analyzer=analyzer, **SMALL)
    tagger.fit(TEXTS, [[(13, 17, "LOC")], [], [], []])
    assert_read(*TEXTS)
    tagger.predict_spans(["A well-known U.S.\n\nAt 7pm"])
    assert_read("A well-known U.S.", "At 7pm")
    (why,) = token_importance(tagger, ["well-known a"], target=(0, 4, "LOC"))
    masked = ["\ufffd-known a", "well\ufffdknown a", "well-\ufffd a", "well-known \ufffd"]
    assert_read("well-known a", *masked)
    assert {type(token) for token, *_ in [*why, *tagger.tokenize("a-b")]} == {str}
    assert b"_encoders" not in pickle.dumps([tagger, why, tagger.predict_spans(TEXTS)])


def test_a_tagger_that_was_fitted_on_tokens_gives_a_string_its_own_ids(encoder, assert_read):
    tagger = BiRNNSequenceTagger(embeddings=encoder.vectors(), **SMALL)
    tagger.fit([["a", "café"]], [["O", "B-LOC"]]).predict(TEXTS)
    assert_read("a café", *TEXTS)


def test_an_explanation_keeps_the_spacing_of_what_it_does_not_delete(encoder, assert_read):
    model = RNNSentimentClassifier(embeddings=encoder.vectors(), **SMALL).fit(TEXTS, [0, 1, 0, 1])
    assert_read(*TEXTS)
    (why,) = token_importance(model, [text := "a well-known  café"], target=1)
    edited = ["well-known  café", "a -known  café", "a wellknown  café", "a well-  café"]
    assert_read(text, *edited, "a well-known")
    running_scores(model, [text])
    assert_read("a", "a well", "a well-", "a well-known", text)
    top_features(model, X=["U.S"], max_length=1)
    assert_read("u", ".", "s", "U.S", ".S", "US", "U.")
    whole, without_a = model.decision_function([text, edited[0]])
    assert why.scores[0] == pytest.approx(whole - without_a, abs=1e-5)
    assert b"_encoders" not in pickle.dumps(why)
