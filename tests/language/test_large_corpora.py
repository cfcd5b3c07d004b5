"""A stream, an open file or a Dask bag gives the n-gram model that a list does."""

import gzip
import io
import sys
import tracemalloc
from itertools import cycle, islice

import dask.bag
import numpy as np
import pytest
from sklearn.base import clone

from skrnn import NGramLanguageModel
from skrnn.language._ngram.counts import _sort_rows
from tests.language.texts import assert_same_ngrams, zipf_lines

LINES, TEST = zipf_lines(150, 90), zipf_lines(30, 100, seed=1)
TOKENS = [[]] * 70 + [line.split() for line in LINES] + [[]] * 70
IDS = [[int(word[1:]) for word in row] for row in TOKENS]
MARKED = [f"<s> {line} <unk> <s> W1 </s>" for line in LINES]

SETTINGS = [
    (LINES, {"order": 1}),
    (LINES, {"order": 2, "smoothing": "mle"}),
    (LINES, {"order": 12, "smoothing": "witten_bell"}),
    (LINES, {"smoothing": "additive", "min_count": 3}),
    (LINES, {"order": 4, "max_vocab": 10, "prune": [0, 0, 1]}),
    (LINES, {"vocabulary": ["w9", "unseen", "w0"]}),
    (LINES, {"order": 6, "analyzer": "char", "prune": 1}),
    (MARKED, {"analyzer": "word", "lowercase": True, "stop_words": ["w2"], "n_jobs": 2}),
    (LINES[:9] * 60 + LINES, {"order": 4}),
    (TOKENS, {"min_count": 2}),
    (IDS, {"order": 5}),
]


def use_small_pieces(monkeypatch):
    for name, size in {
        "corpus._CHUNK": 60,
        "corpus._FAN_IN": 2,
        "tally._MIN_BUFFERED": 100,
        "counts._SHARD_SIZE": 200,
        "estimation._BLOCK": 50,
    }.items():
        monkeypatch.setattr(f"skrnn.language._ngram.{name}", size)


def bag_of(*partitions):
    return dask.bag.from_delayed([dask.delayed(rows, traverse=False) for rows in partitions])


def uneven_bag(rows):
    return bag_of([], rows[:3], [], [], rows[3:])


@pytest.mark.parametrize(("X", "parameters"), SETTINGS)
def test_the_model_is_the_same_however_the_text_arrives(X, parameters, monkeypatch):
    model = NGramLanguageModel(**parameters)
    expected = clone(model).fit(X)
    use_small_pieces(monkeypatch)
    # How a form is read depends on the kind of rows, and only their order could affect a setting.
    for form in [reversed] if X is LINES else [list, iter, reversed, uneven_bag]:
        assert_same_ngrams(clone(model).fit(form(X)), expected)
    model.partial_fit(iter(X[:100])).partial_fit(uneven_bag(X[100:120])).partial_fit(iter(X[120:]))
    assert_same_ngrams(model, expected)


@pytest.mark.parametrize("form", [iter, uneven_bag])
def test_a_new_fit_forgets_the_width_of_an_earlier_table(form):
    model = NGramLanguageModel().fit(np.ones((3, 4), int))
    assert_same_ngrams(model.fit(form(LINES)), NGramLanguageModel().fit(LINES))


@pytest.mark.parametrize("newline", [None, ""])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_files_lines_lose_their_ends_and_nothing_else(end, newline, tmp_path):
    lines, path = [" né ", "", "a\u2028b\t", "the last has no end"], tmp_path / "text.gz"
    path.write_bytes(gzip.compress(end.join(lines).encode()))
    expected = NGramLanguageModel(analyzer="char").fit(lines)
    with gzip.open(path, "rt", encoding="utf-8", newline=newline) as file:
        assert_same_ngrams(clone(expected).fit(file), expected)
        file.seek(0)
        assert expected.score(file) == expected.score(lines)


def test_a_model_that_learned_line_ends_is_given_them():
    model = NGramLanguageModel(analyzer="char").fit(["ab\n", "b\n"])
    assert model.score(io.StringIO("ab\nba\n")) == model.score(["ab\n", "ba\n"])


def test_memory_does_not_grow_with_a_text_that_adds_no_ngrams(monkeypatch):
    monkeypatch.setattr("skrnn.language._ngram.corpus._CHUNK", 2000)
    monkeypatch.setattr("skrnn.language._ngram.tally._MIN_BUFFERED", 4000)
    model, peaks = NGramLanguageModel(), []
    for n_rows in (200, 200, 2000):
        tracemalloc.start()
        model.fit(f"{line} " * 10 for line in islice(cycle(LINES[:20]), n_rows))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([*LINES, None, "a"], r"X\[150\] is None"),
        ([*LINES, b"a"], r"X\[150\] is b'a'.*Decode"),
        ([*LINES, *TOKENS], r"X\[150\] is \[\], where a string"),
        ([*TOKENS, ["a", 7]], r"X\[290\]\[1\] is 7"),
        ([*IDS, [1, 2.5]], r"X\[290\] is \[1, 2.5\]"),
        ([[]] * 60 + LINES, r"X\[0\] is \[\], where a string"),
        ([[]] * 200, "empty"),
        ([""] * 200, "no tokens"),
    ],
)
def test_an_error_names_the_row_in_the_whole_stream(X, message, monkeypatch):
    use_small_pieces(monkeypatch)
    model = NGramLanguageModel().fit(TEST)
    for form in (list, iter):
        with pytest.raises(ValueError, match=message):
            model.fit(form(X))
    assert_same_ngrams(model, NGramLanguageModel().fit(TEST))


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_source_that_cannot_be_read_is_refused_by_cause(method):
    used = io.StringIO("a b\n")
    fit = getattr(NGramLanguageModel().fit(used), method)
    latin = io.TextIOWrapper(io.BytesIO(b"a\n" * 20_000 + b"caf\xe9\n"), "utf-8")
    for X, message in [
        (used, "read only once"),
        (iter([]), "read only once"),
        (io.BytesIO(b"a b\n"), "binary mode"),
        (latin, r"X\[1\d{4}\] or soon after.*encoding"),
        (bag_of([], []), "no partition"),
        (bag_of(["a"], ["b", 7]), r"partition 1 of the bag: X\[1\] is 7"),
        (bag_of(["a"], [["b"]]), "documents.*lists of tokens"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit(X)


def test_other_input_needs_no_dask(monkeypatch):
    for name in ("dask", "dask.bag"):
        monkeypatch.setitem(sys.modules, name, None)
    assert NGramLanguageModel(order=2).fit(iter(["a"])).n_ngrams_ == [3, 2]


@pytest.mark.parametrize("smoothing", ["kneser_ney", "witten_bell", "additive", "mle"])
def test_single_precision_moves_no_score_by_much_and_stepping_is_still_exact(
    smoothing, monkeypatch, tmp_path
):
    double = NGramLanguageModel(order=4, smoothing=smoothing, prune=[0, 0, 0, 1]).fit(LINES)
    monkeypatch.setattr("skrnn.language._ngram.estimation._MAX_NGRAMS_IN_DOUBLE", 0)
    single = clone(double).fit(LINES)
    scores, exact = (np.concatenate(each.token_log_probs(TEST)) for each in (single, double))
    assert scores.dtype == np.float64
    assert not np.array_equal(scores, exact)
    np.testing.assert_allclose(scores, exact, rtol=0, atol=2e-6)
    single.to_arpa(tmp_path / "model.arpa")
    loaded = NGramLanguageModel.from_arpa(tmp_path / "model.arpa")
    assert loaded.score(LINES) == pytest.approx(double.score(LINES), abs=1e-6)
    for line, log_probs in zip(TEST, single.token_log_probs(TEST), strict=True):
        state = single.start([""])
        for token, expected in zip(line.split(), log_probs, strict=False):
            assert single.next_log_probs(state)[0, single.vocabulary_.get(token, 1)] == expected
            (log_prob,), state = single.step(state, [token])
            assert log_prob == expected


@pytest.mark.parametrize("n_bits", [3, 21, 22])
def test_rows_are_sorted_whether_or_not_they_fit_in_one_integer(n_bits):
    rows = np.random.default_rng(0).choice([0, 1, 5, 2**n_bits - 1], (200, 3))
    assert np.transpose(_sort_rows(*rows.T)).tolist() == sorted(rows.tolist())
