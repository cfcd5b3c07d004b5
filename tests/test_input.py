"""The input contract, as the classifier applies it."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from skrnn import RNNSentimentClassifier
from tests.support.corpora import reviews

TEXTS, LABELS = reviews(12)
RNG = np.random.default_rng(0)
IDS = [RNG.integers(1, 9, n).tolist() for n in RNG.integers(1, 6, 12)]
PADDED = np.array([row + [0] * (6 - len(row)) for row in IDS])
SERIES = RNG.standard_normal((12, 5))


def fitted(X, y=LABELS, **parameters):
    small = {"hidden_size": 3, "max_iter": 1, "batch_size": 6, "random_state": 0}
    return RNNSentimentClassifier(**small, **parameters).fit(X, y)


def probabilities(X, y=LABELS, **parameters):
    return fitted(X, y, **parameters).predict_proba(X)


@pytest.fixture(scope="module")
def from_lists():
    return probabilities(TEXTS)


@pytest.mark.parametrize(
    "contain",
    [
        tuple,
        np.array,
        lambda texts: np.array(texts, object),
        lambda texts: np.array(texts, np.dtypes.StringDType()),
        lambda texts: pd.Series(texts, index=RNG.permutation(12)),
        lambda texts: pd.Series(texts, dtype="category"),
        lambda texts: pd.DataFrame({"text": texts}),
        pl.Series,
        lambda texts: pl.DataFrame({"text": texts}),
        lambda texts: [text.split() for text in texts],
        lambda texts: pd.Series([text.split() for text in texts]),
        lambda texts: pl.Series([text.split() for text in texts]),
    ],
)
def test_every_container_of_the_same_texts_gives_the_same_probabilities(contain, from_lists):
    np.testing.assert_array_equal(probabilities(contain(TEXTS)), from_lists)


@pytest.mark.parametrize(
    "y",
    [
        LABELS.tolist(),
        pd.Series(LABELS, index=RNG.permutation(12), dtype="category"),
        pd.Series(LABELS == "pos", dtype="boolean"),
        pd.Series(LABELS == "pos", dtype="Int64"),
        pl.Series(LABELS, dtype=pl.Categorical),
    ],
)
def test_every_container_of_the_same_labels_gives_the_same_probabilities(y, from_lists):
    np.testing.assert_array_equal(probabilities(TEXTS, y), from_lists)


def test_generators_are_read_once(from_lists):
    model = fitted(iter(TEXTS), iter(LABELS))
    np.testing.assert_array_equal(model.predict_proba(iter(TEXTS)), from_lists)


def test_padded_ids_equal_ragged_ones():
    padded = probabilities(PADDED, input_type="tokens", pad_id=0)
    np.testing.assert_array_equal(padded, probabilities(IDS))


def test_ids_that_happen_to_be_of_one_length_are_still_ids_at_predict():
    model = fitted(IDS)
    np.testing.assert_allclose(model.predict_proba(IDS[:1]), model.predict_proba(IDS)[:1], 1e-5)


def test_every_form_of_the_same_series_gives_the_same_probabilities():
    expected = probabilities(SERIES[:, :, None])
    np.testing.assert_array_equal(probabilities(SERIES, input_type="series"), expected)
    np.testing.assert_array_equal(probabilities(list(SERIES)), expected)
    np.testing.assert_array_equal(probabilities(list(SERIES[:, :, None])), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_numeric_input_keeps_its_dtype(dtype):
    assert fitted(SERIES.astype(dtype)).embed(SERIES).dtype == dtype


def test_a_huge_sparse_table_is_never_made_dense():
    X = sparse.csr_array((np.ones(12), RNG.integers(10**7, size=12), np.arange(13)), (12, 10**7))
    assert len(fitted(X).weights_["embedding"]) == 12


def test_a_refit_on_text_forgets_the_tables_width():
    assert not hasattr(fitted(SERIES).fit(TEXTS, LABELS), "n_features_in_")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("one text", r"single string.*\[text\]"),
        ([*TEXTS[:7], None, *TEXTS[8:]], r"X\[7\] is None"),
        (pd.Series([*TEXTS[:7], np.nan, *TEXTS[8:]]), r"X\[7\] is nan"),
        ([text.encode() for text in TEXTS], "Decode"),
        ([["a"]] * 11 + [["a", 3]], r"X\[11\]\[1\] is 3"),
        ([[{"word": "a"}]] * 12, "token features"),
        ([np.ones((2, 3))] * 11 + [np.ones((2, 4))], r"X\[11\] has shape \(2, 4\)"),
        ([np.ones(2)] * 11 + [np.array([1, np.inf, 2])], r"X\[11\] contains infinity"),
        ([[1, 2]] * 11 + [[1, None, 2]], r"X\[11\] contains NaN.*token ids.*input_type='series'"),
        ([""] * 12, "no tokens"),
        (set(TEXTS), "in order"),
        (pd.DataFrame({"key": range(12), "value": 0.5}).groupby("key"), "frame for _, frame in X"),
        (TEXTS[:5], "5 and 12"),
    ],
)
def test_bad_input_is_refused_with_its_cause(X, message):
    with pytest.raises(ValueError, match=message):
        fitted(X)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([["a"], ["a", "b"]] * 6, "MultiLabelBinarizer"),
        (["a", "b"] * 5 + ["a", np.nan], r"y\[11\] is nan"),
        (pd.Series(["a", "b"] * 5 + ["a", None], dtype="string"), r"y\[11\] is <NA>"),
        (np.linspace(0, 1, 12), "RNNRegressor"),
        (["a"] * 12, "only one class"),
    ],
)
def test_bad_labels_are_refused_with_their_cause(y, message):
    with pytest.raises(ValueError, match=message):
        fitted(TEXTS, y)


@pytest.mark.parametrize(
    ("X", "other", "message"),
    [
        (TEXTS, IDS, "fitted on documents.*token ids"),
        (IDS, TEXTS, "fitted on sequences of token ids.*documents"),
        (TEXTS, SERIES, "fitted on documents.*table"),
        (SERIES, TEXTS, "fitted on a table.*documents"),
        (SERIES[:, :, None], np.ones((2, 3, 4)), "4 features per step"),
    ],
)
def test_predict_refuses_another_kind_by_name(X, other, message):
    with pytest.raises(ValueError, match=message):
        fitted(X).predict(other)


STEPS = RNG.standard_normal((12, 5, 2))
FRAMES = [pd.DataFrame, lambda steps, columns: pl.DataFrame(steps, columns, orient="row")]


@pytest.mark.parametrize("frame", FRAMES)
def test_a_list_of_frames_is_numeric_sequences_whose_columns_are_checked(frame):
    frames = [frame(steps, columns=["a", "b"]) for steps in STEPS]
    model = fitted(frames)
    np.testing.assert_array_equal(model.predict_proba(frames), probabilities(STEPS))
    with pytest.raises(ValueError, match="same order as they were in fit"):
        model.predict([frames[0][["b", "a"]]])
    with pytest.raises(ValueError, match=r"X\[11\] has the columns \['b', 'a'\]"):
        fitted([*frames[:11], frames[11][["b", "a"]]])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("other", [["x", "y"], np.array(["2020", "2021"], "datetime64[ms]")])
def test_a_frames_column_of_names_or_dates_is_refused_by_name(frame, other):
    with pytest.raises(ValueError, match=r"X\[0\] is a frame.*column 'key'"):
        fitted([frame({"value": [0.5, 1.5], "key": other})] * 12)


@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize(("table", "input_type"), [(SERIES, "series"), (PADDED[:, :5], "tokens")])
def test_a_frame_of_steps_keeps_its_column_names(frame, table, input_type):
    X = frame(table, columns=list("abcde"))
    model = fitted(X, input_type=input_type)
    assert model.feature_names_in_.tolist() == list("abcde")
    assert len(model.predict(table[:, :3])) == 12
    with pytest.raises(ValueError, match="same order as they were in fit"):
        model.predict(X[list("edcba")])
    with pytest.raises(ValueError, match="seen at fit time, yet now missing"):
        model.predict(X[["a"]])


def test_channels_before_time_are_pointed_out():
    X = RNG.standard_normal((12, 1, 80))
    with pytest.raises(ValueError, match=r"\(1, 80\).*input_type='channels_first'"):
        fitted(X)
    with pytest.raises(ValueError, match=r"X\[1\].*\(samples, channels, time\)"):
        fitted([sample[:, i:] for i, sample in enumerate(X)])
    assert fitted([sample.T for sample in X]).hidden_states([X[0].T])[0].shape == (80, 6)
    assert fitted(X, input_type="features").hidden_states(X)[0].shape == (1, 6)


def test_labels_may_be_of_numpys_string_dtype(tmp_path):
    y = LABELS.astype(np.dtypes.StringDType())
    joblib.dump(fitted(TEXTS, y, class_weight={"pos": 2}), tmp_path / "model")
    model = joblib.load(tmp_path / "model", mmap_mode="r").partial_fit(TEXTS, y, classes=y)
    assert model.score(TEXTS, y) == np.mean(model.predict(TEXTS) == LABELS)
