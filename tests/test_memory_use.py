"""Memory does not grow with the longest text, nor far beyond the input."""

import runpy
import sys
import tracemalloc
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

from skrnn import RNNSentimentClassifier
from skrnn._core.arrays import Ragged
from skrnn._core.hashing import hash_rows
from skrnn._training import model as model_module
from skrnn._training.networks import POOLINGS
from tests.support.estimators import CASES


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["classifier", "wired", "vectorizer", "ngram"])
def test_a_polars_column_is_not_padded_to_its_longest_string(name):
    case = CASES[name]
    model, X = case.fitted(), pl.Series(["fine"] * 2000 + ["x" * 100_000])  # 800 MB, if padded
    assert peak_bytes(lambda: case.output(model, X)) < 2e7


def test_a_long_text_takes_no_more_than_its_tokens_do_however_many_classes_there_are(monkeypatch):
    """The text, the windows and the bound are all a quarter of their real size."""
    monkeypatch.setattr(model_module, "MAX_TOKENS", model_module.MAX_TOKENS // 4)
    monkeypatch.setattr(model_module, "_WINDOW", model_module._WINDOW // 4)
    words = [f"w{i}" for i in range(200)]
    model = RNNSentimentClassifier(hidden_size=2, embedding_size=2, max_iter=1, cell="elman")
    model.fit(words, words).predict(words)
    short, long = (peak_bytes(lambda n=n: model.predict([" ".join(words * n)])) for n in (21, 42))
    assert (long - short) / 4200 < 300  # its class scores alone are 4,000 bytes per token
    assert long < 1e8 / 4


STACKS = list(product(["lstm", "gru"], [1, 3], [False, True]))


# Each pooling gets two stacks that differ in every option, so every pair of values occurs.
@pytest.mark.parametrize(
    ("pooling", "cell", "n_layers", "bidirectional"),
    [(pooling, *STACKS[j]) for i, pooling in enumerate(POOLINGS) for j in (i, -1 - i)],
)
def test_a_text_read_in_windows_gives_what_it_gives_whole(
    pooling, cell, n_layers, bidirectional, monkeypatch
):
    case, rng = CASES["classifier"], np.random.default_rng(0)
    shape = {"pooling": pooling, "cell": cell, "n_layers": n_layers, "bidirectional": bidirectional}
    model = clone(case.estimator).set_params(**shape, learn_initial_state=True, max_iter=1)
    for weight in model.fit(case.X, case.y).weights_.values():
        weight[...] = rng.standard_normal(weight.shape)
    X = [" ".join(case.X[:3])]
    whole = model.decision_function(X), model.embed(X)
    monkeypatch.setattr(model_module, "MAX_TOKENS", 10)
    monkeypatch.setattr(model_module, "_WINDOW", 4)
    monkeypatch.setattr(model_module.Context, "run", None)
    np.testing.assert_allclose(model.decision_function(X), whole[0], rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(model.embed(X), whole[1], atol=1e-5)


@pytest.mark.parametrize("shape", [(500, 1000, 2), (1, 1_000_000, 1), (20_000, 1, 50)])
def test_hashing_rows_takes_little_beyond_them(shape):
    rows = Ragged.from_rows(np.random.default_rng(0).random(shape))
    assert peak_bytes(lambda: hash_rows(rows)) < 0.3 * rows.values.nbytes


@pytest.mark.parametrize(("platform", "reported"), [("darwin", 2**20), ("linux", 2**10)])
def test_the_benchmarks_read_peak_memory_in_each_systems_unit(platform, reported, monkeypatch):
    resource = pytest.importorskip("resource")
    script = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "peak_memory.py"))
    monkeypatch.setattr(resource, "getrusage", lambda who: SimpleNamespace(ru_maxrss=reported))
    monkeypatch.setattr(sys, "platform", platform)
    assert script["peak_bytes"]() == 2**20
