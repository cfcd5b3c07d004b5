"""A table's saved statistics are precise enough to encode a number, but give none away."""

import numpy as np
import pandas as pd
import pytest

from skrnn import RNNRegressor
from skrnn._features.tables.numbers import NumberEncoding
from tests.support.saving import saved_bytes

CARDS = np.random.default_rng(0).integers(4 * 10**15, 5 * 10**15, 41).astype(float)


def encoding_of(*chunks):
    encoding = NumberEncoding.empty(1)
    for i, chunk in enumerate(chunks):
        encoding = encoding.fit(np.reshape(chunk, (-1, 1)), 1 / (i + 1))
    return encoding


@pytest.mark.parametrize("ids", [CARDS, CARDS[:2], np.array([219099999.0])], ids=len)
def test_no_identifier_of_one_row_is_saved_however_often_it_is_learned(ids):
    X = pd.DataFrame({"id": pd.Series(ids), "x": pd.Series(np.linspace(0, 1, 41))})
    saved = saved_bytes(RNNRegressor(hidden_size=2, max_iter=1).fit(X, X.x))
    assert not any(each.tobytes() in saved for each in ids)
    encoding = encoding_of(*[ids] * 10)
    assert abs(encoding.quantiles.T - ids).min() > 1000
    assert encoding.limits == np.rint(encoding.limits)


def test_nor_is_one_that_comes_alone_after_small_values():
    assert abs(encoding_of(np.arange(9.0), [219099999.0]).quantiles - 219099999).min() > 1000


@pytest.mark.parametrize("n_chunks", [1, 10])
def test_timestamps_within_one_minute_keep_their_z_scores(n_chunks):
    seconds = np.random.default_rng(0).uniform(0, 60, 2000)
    stamps = 1.7e9 + seconds
    z_scores = encoding_of(*np.split(stamps, n_chunks)).transform(stamps[:, None])[:, 1]
    np.testing.assert_allclose(z_scores, (seconds - 30) / (60 / 12**0.5), atol=0.15)


def test_values_that_many_rows_share_keep_their_middle_ranks():
    values = np.repeat([0.1, 0.2, 0.7], 100)
    bins = encoding_of(values).transform(np.array([[0.1], [0.2], [0.7]]))[:, 2:]
    np.testing.assert_allclose(bins @ np.linspace(0, 1, 5), [1 / 6, 1 / 2, 5 / 6], atol=0.02)
