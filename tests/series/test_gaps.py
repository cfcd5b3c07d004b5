"""NaN is a missing reading."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array

from skrnn import BiRNNSequenceTagger, RNNRegressor, RNNSentimentClassifier
from skrnn._core.arrays import Ragged
from skrnn._core.moments import updated_moments
from skrnn._preprocessing.series import filled

RNG = np.random.default_rng(0)
STEPS = RNG.integers(9, size=(16, 10, 2)) / 1
GAPPY = np.where(RNG.random(STEPS.shape) < 0.3, np.nan, STEPS)
Y = np.arange(16) % 2
SMALL = {"hidden_size": 3, "max_iter": 1, "random_state": 0}


def outputs(X, **parameters):
    return RNNRegressor(**SMALL, **parameters).fit(X, Y).predict(X)


def with_none(array):
    return np.where(np.isnan(array), None, array)


@pytest.mark.parametrize(
    ("from_the_past", "peer"),
    [(True, pd.DataFrame.ffill), (False, lambda frame: frame.interpolate(limit_direction="both"))],
)
def test_gaps_are_filled_within_each_row_as_pandas_fills_them(from_the_past, peer):
    rows = [row[:n] for row, n in zip(GAPPY, [0, 1, 1, 2, 10, 0, 3, 9] * 2, strict=True)]
    expected = np.concatenate([peer(pd.DataFrame(row)) for row in rows])
    np.testing.assert_allclose(filled(Ragged.from_rows(rows), from_the_past).values, expected)


def test_moments_leave_out_gaps_and_keep_those_of_a_column_with_no_reading():
    values = np.array([[1, np.nan], [np.nan, np.nan], [5, np.nan]])
    moments = updated_moments(np.full(2, 7.0), np.full(2, 9.0), values, update_weight=1)
    np.testing.assert_array_equal(moments, [[3, 7], [2, 9]])


@pytest.mark.parametrize(
    "contain",
    [
        lambda steps: with_none(steps).tolist(),
        lambda steps: pd.DataFrame(steps, dtype="Int64"),
        lambda steps: pd.DataFrame(steps, dtype="Float64").astype(object),
        lambda steps: pl.DataFrame(steps, orient="row").fill_nan(None).cast(pl.Int64),
    ],
)
def test_none_and_a_frames_nulls_are_gaps_too(contain):
    np.testing.assert_array_equal(outputs(list(map(contain, GAPPY))), outputs(GAPPY))
    table = GAPPY[:, :, 0]
    for input_type in ("series", "auto"):
        expected = outputs(table, input_type=input_type)
        np.testing.assert_array_equal(outputs(contain(table), input_type=input_type), expected)


@pytest.mark.parametrize("shape", [(), (3, 1), (40, 1)], ids=["table", "short", "long"])
def test_a_gap_can_itself_be_the_evidence(shape):
    X, y = RNG.standard_normal((200, *(shape or (2,)))), np.arange(200) % 2
    X[y == 1, 1] = np.nan
    model = RNNSentimentClassifier(hidden_size=8, max_iter=12, random_state=0)
    assert model.fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.9


@pytest.mark.parametrize("estimator", [RNNRegressor, RNNSentimentClassifier])
def test_a_model_that_saw_no_gap_reads_one_as_the_line_between_its_neighbours(estimator):
    model, whole = estimator(**SMALL).fit(STEPS, Y), STEPS.copy()
    whole[:, 4] = (whole[:, 3] + whole[:, 5]) / 2
    gappy = np.where(np.arange(10)[:, None] == 4, np.nan, whole)
    np.testing.assert_allclose(model.embed(gappy), model.embed(whole))
    assert np.isfinite(model.partial_fit(gappy, Y).predict(np.full((2, 5, 2), np.nan))).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_model_of_the_first_format_carries_the_last_reading_over_a_gap():
    saved = joblib.load(Path(__file__).parents[1] / "golden" / "format-1" / "regressor.joblib")
    gappy, repeated = np.array(saved["X"]), np.array(saved["X"])
    gappy[:, 2], repeated[:, 2] = np.nan, repeated[:, 1]
    np.testing.assert_array_equal(saved["model"].predict(gappy), saved["model"].predict(repeated))


def test_a_channel_that_is_never_read_does_no_harm():
    assert np.isfinite(outputs(np.dstack([GAPPY, np.full((16, 10), np.nan)]))).all()


def test_the_tagger_takes_gaps():
    model = BiRNNSequenceTagger(**SMALL).fit(GAPPY, STEPS[:, :, 0] > 4)
    assert np.isfinite(np.concatenate(model.predict_proba(GAPPY))).all()


def test_in_a_sparse_table_a_gap_is_no_entry():
    table = GAPPY[:, :, 0]
    expected = outputs(csr_array(np.nan_to_num(table)))
    np.testing.assert_array_equal(outputs(csr_array(table)), expected)


def test_infinity_and_missing_token_ids_are_refused():
    with pytest.raises(ValueError, match="infinity"):
        outputs(np.nan_to_num(GAPPY[:, :, 0], nan=np.inf))
    with pytest.raises(ValueError, match=r"X\[0\] contains NaN.*token ids"):
        outputs(GAPPY[:, :, 0], input_type="tokens")
