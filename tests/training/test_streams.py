"""Rows that come a few at a time are scaled and counted as if they had come at once."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from skrnn import BiRNNSequenceTagger, RNNRegressor
from skrnn._core.estimator import fitted_model
from skrnn._features.series.numbers import DriftingNumbers
from skrnn._features.tables.tabular import SparseRow
from skrnn._features.text import rare_tokens
from skrnn._features.text.feature_dicts import FeatureDicts
from skrnn._features.text.words import Words
from tests.support.parts import part_of

RNG = np.random.default_rng(0)
STEPS = 5e3 + 1e3 * RNG.standard_normal((600, 3, 2))
TARGETS = 1e4 + 7 * STEPS[:, -1, 0]


def small(**parameters):
    return RNNRegressor(hidden_size=8, embedding_size=4, random_state=0, **parameters)


def streamed(model, X, y, cuts):
    for start, stop in zip([0, *cuts], [*cuts, len(y)], strict=True):
        model.partial_fit(X[start:stop], y[start:stop])
    return model


def test_a_first_call_on_one_row_does_not_fix_the_scales():
    X = STEPS[:, -1:]
    model = streamed(small(), X, TARGETS, cuts=[1, 2, 10, 100, 300])
    head, numbers = fitted_model(model).head, part_of(model, DriftingNumbers)
    for moments, values in [(head, TARGETS[:, None]), (numbers, X[:, 0])]:
        np.testing.assert_allclose(moments.mean, values.mean(axis=0))
        np.testing.assert_allclose(moments.deviation, values.std(axis=0))
    for _ in range(4):
        model.partial_fit(X, TARGETS)
    assert model.score(X, TARGETS) > 0.9


def test_the_scales_settle_so_that_an_outlier_does_not_undo_training():
    model = small(pooling="last")
    for _ in range(8):
        model.partial_fit(STEPS, TARGETS)
    assert model.partial_fit(1e6 * STEPS[:1], 1e6 * TARGETS[:1]).score(STEPS, TARGETS) > 0.9


def test_sparse_rows_and_token_features_are_scaled_by_more_than_the_first_row():
    X = csr_array(np.diag([0, 1e-3, 300, 400]))
    sparse = part_of(streamed(small(), X, np.arange(4), cuts=[1, 2]), SparseRow)
    assert sparse.scale == pytest.approx(250)
    tagger = streamed(BiRNNSequenceTagger(), [[{"n": 1}], [{"n": 900}]], [["O"], ["O"]], cuts=[1])
    assert part_of(tagger, FeatureDicts).scales.tolist() == [900]


@pytest.mark.parametrize(
    ("kind", "min_count"), [("words", 3), ("ids", 2), ("tagger", 2), ("features", 3)]
)
def test_min_count_counts_over_all_calls_and_a_repeated_row_once(kind, min_count):
    ids = np.random.default_rng(0).integers(60, size=(40, 3))
    counts = np.bincount(ids.ravel())
    expected, X = np.flatnonzero(counts >= min_count), ids.astype(str).tolist()
    if kind in ("words", "ids"):
        model, y = small(min_count=min_count, input_type="tokens"), np.arange(40)
        X = ids if kind == "ids" else X
    else:
        model, y = BiRNNSequenceTagger(hidden_size=2, min_count=min_count), [["O"] * 3] * 40
        X = [[[token] for token in row] for row in X] if kind == "features" else X
    for cuts in (range(1, 40), [7]):
        streamed(model, X, y, cuts)
        if kind == "features":
            known = part_of(model, FeatureDicts).features.numbers
        else:
            known = model.vocabulary_
        assert sorted(map(int, known)) == expected.tolist()


def test_the_memory_of_rare_words_is_capped(monkeypatch):
    monkeypatch.setattr(rare_tokens, "MAX_OCCURRENCES", 10)
    model = streamed(small(min_count=2), [f"a w{i}" for i in range(30)], range(30), [9, 20])
    assert len(part_of(model, Words).rare) == 10
