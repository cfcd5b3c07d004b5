"""Models written to ARPA files and read from them. The format itself is in tests/io."""

import pickle
import re
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator

from skrnn.io._files import read_lines
from skrnn.language import InterpolatedLanguageModel, NGramLanguageModel
from tests.language.texts import zipf_lines

TRAIN, TEST = zipf_lines(300), zipf_lines(40, 50, seed=1)
SETTINGS = [
    {"order": 1},
    {"order": 5},
    {"order": 4, "prune": [0, 0, 1], "max_vocab": 20},
    {"smoothing": "witten_bell"},
    {"smoothing": "additive", "alpha": 0.1},
    {"prune": 999},
]

# The trigram's context, "x y", is not listed, and two entries cross a sentence's edge.
HANDMADE = """\\data\\
ngram 1=5
ngram 2=4
ngram 3=1

\\1-grams:
-1 </s> -9
-99 <s> -0.5
-2 <UNK>
-0.3 x -0.25
-0.7 y

\\2-grams:
-0.2 <s> x -0.125
-0.1 </s> <s>
-0.1 x <s>
-0.4 y </s>

\\3-grams:
-0.05 x y </s>

\\end\\
"""


def log10_probs(model, X):
    return np.concatenate(model.token_log_probs(X)) / np.log(10)


def kenlm_log10_probs(path, X):
    model = pytest.importorskip("kenlm").Model(str(path))
    return [score for line in X for score, _, _ in model.full_scores(line)]


def from_text(tmp_path, text, **arguments):
    (tmp_path / "model.arpa").write_text(text, encoding=arguments.get("encoding", "utf-8"))
    return NGramLanguageModel.from_arpa(tmp_path / "model.arpa", **arguments)


@pytest.mark.parametrize("name", ["model.arpa", "model.arpa.gz"])
@pytest.mark.parametrize("parameters", SETTINGS)
def test_a_model_comes_back_from_its_file(tmp_path, name, parameters):
    model = NGramLanguageModel(**parameters).fit(TRAIN)
    model.to_arpa(tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b" if "gz" in name else b"\\data\\")
    read = pickle.loads(pickle.dumps(NGramLanguageModel.from_arpa(tmp_path / name)))
    assert (read.order, read.n_ngrams_) == (model.order, model.n_ngrams_)
    assert read.vocabulary_ == model.vocabulary_
    np.testing.assert_allclose(log10_probs(read, TEST), log10_probs(model, TEST), atol=1e-6)


@pytest.mark.parametrize("parameters", [*SETTINGS, {"smoothing": "mle"}])
def test_kenlm_gives_our_scores_from_our_file(tmp_path, parameters):
    model = NGramLanguageModel(**parameters).fit(TRAIN)
    model.to_arpa(tmp_path / "model.arpa")
    theirs = kenlm_log10_probs(tmp_path / "model.arpa", TEST)
    # A probability of zero is written as -99.
    ours = np.maximum(log10_probs(model, TEST), -99)
    np.testing.assert_allclose(np.maximum(theirs, -99), ours, atol=1e-5)


@pytest.mark.parametrize("bos", [True, False])
@pytest.mark.parametrize("eos", [True, False])
@pytest.mark.parametrize("parameters", SETTINGS[:3])
def test_fragments_score_as_in_kenlm(tmp_path, parameters, bos, eos):
    model = NGramLanguageModel(**parameters).fit(TRAIN)
    model.to_arpa(tmp_path / "model.arpa")
    peer = pytest.importorskip("kenlm").Model(str(tmp_path / "model.arpa"))
    edges = {"bos": bos, "eos": eos}
    expected = [peer.score(line, **edges) * np.log(10) for line in TEST]
    alone = [model.score_samples([line], **edges)[0] for line in TEST]
    np.testing.assert_allclose([alone, model.score_samples(TEST, **edges)], [expected] * 2, 1e-5)
    events = [score for line in TEST for score, _, _ in peer.full_scores(line, **edges)]
    ours = np.concatenate(model.token_log_probs(TEST, **edges))
    np.testing.assert_allclose(ours / np.log(10), events, atol=1e-5)
    assert model.perplexity(TEST, **edges) == pytest.approx(10 ** -np.mean(events))


def test_backs_off_as_the_format_says(tmp_path):
    model = from_text(tmp_path, HANDMADE)
    expected = [-0.2, -0.125 - 0.25 - 0.7, -0.05, -0.5 - 2, -0.3, -0.25 - 1]
    np.testing.assert_allclose(log10_probs(model, ["x y", "zzxq x"]), expected)
    np.testing.assert_allclose(log10_probs(model, [["x", "y"], ["zzxq", "x"]]), expected)
    assert set(model.vocabulary_) == {"x", "y"}
    assert model.predict_proba(["x", ""]).sum(axis=1) == pytest.approx(1)

    model.to_arpa(tmp_path / "again.arpa")
    again = kenlm_log10_probs(tmp_path / "again.arpa", ["x y", "zzxq x"])
    np.testing.assert_allclose(again, expected, atol=1e-5)


def test_a_file_may_have_another_encoding_and_words_in_another_case(tmp_path):
    model = from_text(tmp_path, HANDMADE.replace("y", "é"), encoding="latin-1", lowercase=True)
    assert model.count_unknown(["X É"]) == 0


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("space", "\u00a0\u2009\u202f\u3000\u2028\x85\x1c\x1f\ufeff", ids=ascii)
def test_only_ascii_white_space_ends_a_word(tmp_path, space, lowercase):
    word = f"10{space}km"
    model = from_text(tmp_path, HANDMADE.replace("y", word), lowercase=lowercase)
    X, expected = [f"x\t{word}\r\n"], [-0.2, -0.125 - 0.25 - 0.7, -0.05]
    for n_rows in (1, 500):
        np.testing.assert_allclose(log10_probs(model, X * n_rows), expected * n_rows)
    assert model.complete([f"x 10{space}"]) == [[f"x {word}"]]


def test_text_with_any_spaces_is_counted_written_and_read_as_kenlm_scores_it(tmp_path):
    spaces = [chr(code) for code in range(0x3001) if chr(code).isspace()]
    X = [f"about 10{space}km {space} {space}on{space}" for space in spaces]
    model = NGramLanguageModel().fit(X)
    assert {"10\u00a0km", "\u3000", "km"} <= model.vocabulary_.keys()
    model.to_arpa(tmp_path / "model.arpa")
    theirs = kenlm_log10_probs(tmp_path / "model.arpa", X)
    for each in (model, NGramLanguageModel.from_arpa(tmp_path / "model.arpa")):
        np.testing.assert_allclose(log10_probs(each, X), theirs, atol=1e-5)


def test_a_word_with_a_form_feed_is_written_back_as_it_was_read(tmp_path):
    from_text(tmp_path, HANDMADE.replace("y", "a\fb\v")).to_arpa(tmp_path / "again.arpa")
    assert set(NGramLanguageModel.from_arpa(tmp_path / "again.arpa").vocabulary_) == {"x", "a\fb\v"}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_model_of_an_earlier_release_still_splits_at_every_space():
    old = joblib.load(Path(__file__).parents[1] / "golden" / "format-2" / "ngram.joblib")["model"]
    members = [("new", NGramLanguageModel()), ("old", FrozenEstimator(old))]
    for model in (old.partial_fit(["10\u00a0km"]), InterpolatedLanguageModel(members).fit(["km"])):
        assert [len(row) for row in model.token_log_probs(["10\u00a0km"] * 999)] == [3] * 999
        assert model.count_unknown(["10 km"]) == 0


def test_a_character_model_comes_back_with_its_spaces_and_its_analyzer(tmp_path):
    text = ["To be,\tor\nnot\u00a0to\rbe \\ # \u2028"]
    model = NGramLanguageModel(analyzer="char", lowercase=True).fit(text)
    model.to_arpa(tmp_path / "model.arpa")
    read = NGramLanguageModel.from_arpa(tmp_path / "model.arpa")
    assert (read.analyzer, read.lowercase, read.vocabulary_) == ("char", True, model.vocabulary_)
    assert read.score(text) == pytest.approx(model.score(text))
    theirs = kenlm_log10_probs(tmp_path / "model.arpa", ["t o <U+0020> b"])
    np.testing.assert_allclose(theirs, log10_probs(model, ["to b"]), atol=1e-5)


@pytest.mark.parametrize("token", ["New York", "", "<UNK>", "<U+0020>", "\ud800"])
def test_a_token_that_cannot_be_written_is_named_and_the_old_file_kept(tmp_path, token):
    (tmp_path / "model.arpa").write_text("old")
    with pytest.raises(ValueError, match=re.escape(repr(token))):
        NGramLanguageModel().fit([["a", token]]).to_arpa(tmp_path / "model.arpa")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_what_a_file_cannot_do_is_refused(tmp_path):
    with pytest.raises(ValueError, match="raw counts"):
        from_text(tmp_path, HANDMADE).partial_fit(["x"])
    with pytest.raises(ValueError, match="cannot set order"):
        from_text(tmp_path, HANDMADE, order=2)


def test_a_missing_end_is_an_unknown_word_and_a_missing_unknown_word_all_but_impossible(tmp_path):
    no_end = from_text(tmp_path, HANDMADE.replace("</s>", "z"))
    np.testing.assert_allclose(log10_probs(no_end, [""]), [-0.5 - 2])
    no_unknown = from_text(tmp_path, HANDMADE.replace("<UNK>", "z"))
    np.testing.assert_allclose(log10_probs(no_unknown, ["zzxq"]), [-0.5 - 100, -1])


@pytest.mark.parametrize(
    "name",
    [
        "cmu_quicklm_turtle.arpa",
        "cmuclmtk_100.arpa.gz",
        "kaldi_0.1k_3gram.arpa",
        "kenlm_test.arpa",
        "kenlm_test_nounk.arpa",
        "kenlm_toy0.arpa",
        "moses_backward.arpa",
        "moses_lm.en.arpa.gz",
    ],
)
def test_files_from_other_toolkits_score_as_in_kenlm(data_dir, tmp_path, name):
    model = NGramLanguageModel.from_arpa(data_dir / "arpa" / name)
    words = np.random.default_rng(0).choice(model.classes_[1:], (50, 6))
    X = [*map(" ".join, words), *model.sample(100, max_length=12, random_state=0), "zzxq"]
    (tmp_path / "tidy.arpa").write_text("\n".join(tidied(data_dir / "arpa" / name)), "utf-8")
    theirs = kenlm_log10_probs(tmp_path / "tidy.arpa", X)
    np.testing.assert_allclose(log10_probs(model, X), theirs, rtol=0, atol=1e-4)


def tidied(path):
    """The file's lines as KenLM needs them: with tabs, and with no preamble."""
    order = None
    for _, line in read_lines(path):
        if line == "\\data\\":
            order = 0
        elif order is None:
            continue
        elif heading := re.fullmatch(r"\\(\d)-grams:", line):
            order = int(heading[1])
        elif order and len(fields := line.split()) > order:
            line = "\t".join([fields[0], " ".join(fields[1 : order + 1]), *fields[order + 1 :]])
        yield line
    yield ""


def test_the_files_that_kenlm_refuses_load_too(data_dir):
    no_context = NGramLanguageModel.from_arpa(data_dir / "arpa" / "kaldi_missing_backoffs.arpa")
    np.testing.assert_allclose(log10_probs(no_context, ["a b"]), [-1.3049, -0.34958, -0.2394])
    no_end = NGramLanguageModel.from_arpa(data_dir / "arpa" / "irstlm_mini.en.3g.arpa")
    assert no_end.rerank(["emergency of state a", "a state of emergency"]).tolist() == [1, 0]
