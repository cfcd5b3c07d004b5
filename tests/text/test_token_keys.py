"""Text that looks the same is the same to every newly fitted model."""

import numpy as np
import pytest

from skrnn import (
    BiRNNSequenceTagger,
    NGramLanguageModel,
    RNNLanguageModel,
    RNNSentimentClassifier,
    SequenceVectorizer,
)
from skrnn.text import WordVectors

PLAIN, STYLED = "❤ dreadful shalom", "❤\ufe0f dread\u00adful \u200fshalom\u200e"
SMALL = {"hidden_size": 3, "embedding_size": 3, "max_iter": 2, "random_state": 0}


@pytest.mark.parametrize("analyzer", ["word", "char", "whitespace", str.split, "tokens"])
@pytest.mark.parametrize("texts", [(PLAIN, STYLED), (STYLED, PLAIN)])
def test_characters_that_only_change_the_display_are_no_part_of_a_token(analyzer, texts):
    seen, asked = (text.split() if analyzer == "tokens" else text for text in texts)
    vectorizer = SequenceVectorizer(analyzer="word" if analyzer == "tokens" else analyzer)
    (ids,), (same,) = vectorizer.fit([seen]).transform([seen, asked])
    assert ids.all() and ids.tolist() == same.tolist()


def test_a_tagger_reads_styled_tokens_as_plain_ones_and_tags_even_an_invisible_one():
    tagger = BiRNNSequenceTagger(**SMALL).fit([PLAIN.split()], [["A", "B", "C"]])
    plain, styled, invisible = tagger.predict_proba([PLAIN.split(), STYLED.split(), ["\ufe0f"]])
    np.testing.assert_allclose(plain, styled, atol=1e-6)
    assert len(invisible) == 1


def test_a_joiner_that_spells_is_kept():
    joined, apart = "میخواهم", "می\u200cخواهم"
    assert SequenceVectorizer().fit([f"{joined} {apart}"]).vocabulary_.keys() == {joined, apart}


def test_listed_words_and_pretrained_vectors_are_found_under_the_same_keys():
    listed = {"vocabulary": STYLED.split(), "stop_words": ["❤\ufe0f"]}
    assert SequenceVectorizer(**listed).fit_transform([PLAIN])[0, 0].tolist() == [2, 3]
    outputs = []
    for words in (PLAIN, STYLED):
        model = RNNSentimentClassifier(**SMALL, embeddings=WordVectors(words.split(), np.eye(3)))
        outputs.append(model.fit([PLAIN, "other"], [0, 1]).predict_proba([STYLED]))
    np.testing.assert_array_equal(*outputs)


@pytest.mark.parametrize(
    "words",
    [
        "ดีมาก แย่จัง อาหาร หนัง วันนี้ ร้าน",  # Thai
        "ດີຫຼາຍ ຂີ້ຮ້າຍ ອາຫານ ໜັງ ມື້ນີ້ ຮ້ານ",  # Lao
        "ល្អណាស់ អាក្រក់ ម្ហូប រឿង ថ្ងៃនេះ ហាង",  # Khmer
        "ကောင်း ဆိုး အစား ရုပ်ရှင် ဒီနေ့ ဆိုင်",  # Burmese
    ],
)
def test_a_classifier_learns_from_a_script_without_spaces(words):
    good, bad, *filler = words.split()
    rng, y = np.random.default_rng(0), np.arange(160) % 2
    X = ["".join(rng.permutation([(bad, good)[label], *rng.choice(filler, 4)])) for label in y]
    model = RNNSentimentClassifier(**SMALL | {"max_iter": 10}).fit(X[:120], y[:120])
    assert model.score(X[120:], y[120:]) == 1


@pytest.mark.parametrize("model", [NGramLanguageModel(), RNNLanguageModel(**SMALL)])
def test_a_language_model_that_splits_words_reads_a_marker_as_one_token(model):
    model.set_params(analyzer="word").fit(["<s> a <unk> b </s>", PLAIN])
    assert model.vocabulary_.keys() == {"a", "b", *PLAIN.split()}
    assert len(model.token_log_probs(["<s> a <unk> b </s>"])[0]) == 4
    assert model.count_unknown(["a <unk> b", STYLED]) == 1


def test_a_language_model_that_splits_at_spaces_keeps_tokens_as_kenlm_does():
    assert NGramLanguageModel().fit([STYLED]).vocabulary_.keys() == set(STYLED.split())


def test_an_arpa_file_splits_text_by_the_rules_that_its_model_had(tmp_path):
    path = tmp_path / "model.arpa"
    NGramLanguageModel(analyzer="word").fit([PLAIN]).to_arpa(path)
    text = path.read_text("utf-8")
    assert NGramLanguageModel.from_arpa(path).count_unknown([STYLED]) == 0
    path.write_text(text.replace(', "version": 2', ""), "utf-8")  # as skrnn 0.1.0 wrote it
    assert NGramLanguageModel.from_arpa(path).count_unknown([STYLED]) == 2
    path.write_text(text.replace('"version": 2', '"version": 99'), "utf-8")
    with pytest.raises(ValueError, match="Upgrade skrnn"):
        NGramLanguageModel.from_arpa(path)
