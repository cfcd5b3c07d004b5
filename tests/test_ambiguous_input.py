"""Input that could be misread is read rightly, or refused with the remedy."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_digits

from skrnn import BiRNNSequenceTagger, NGramLanguageModel, RNNRegressor, RNNSentimentClassifier
from tests.support.corpora import reviews

N = 40
RNG = np.random.default_rng(0)
TEXTS, Y = reviews(N)[0], np.arange(N) % 2
IDS = [RNG.integers(2, 50, n) for n in RNG.integers(3, 13, N)]
PADDED = np.array([np.pad(row, (0, 12 - len(row))) for row in IDS])
READINGS = [(500 + 80 * np.sin(np.arange(20 + i) / 4)).astype(int) for i in range(N)]
STEPS = RNG.normal(size=(N, 6, 2))
MASK = RNG.random(STEPS.shape) < 0.1
BRIEF = {"hidden_size": 2, "embedding_size": 2, "max_iter": 1, "batch_size": N, "random_state": 0}

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:.*still improving")


def classifier(**parameters):
    return RNNSentimentClassifier(**BRIEF | parameters)


def regressor(**parameters):
    return RNNRegressor(**BRIEF | parameters)


AMBIGUOUS = {
    "a text in a list": ([[text] for text in TEXTS], "tokens"),
    "pairs": (list(zip(TEXTS, TEXTS[::-1], strict=True)), "tokens"),
    "a text and a category": ([(text, "free") for text in TEXTS], "tokens"),
    "lists of sentences": ([TEXTS[i : i + 1 + i % 3] for i in range(N)], "tokens"),
    "Japanese": ([["パスワードを忘れました"], ["請求書が届いていません"]] * 20, "tokens"),
    "short Japanese": ([["良い映画"], ["悪い映画だ"]] * 20, "tokens"),
    "pairs of titles": ([(f"part {i}", f"item {i}") for i in range(N)], "tokens"),
    "padded": (PADDED, "tokens"),
    "padded on the left": (PADDED[:, ::-1].tolist(), "tokens"),
    "padded with another id": (pd.DataFrame(np.where(PADDED, PADDED, 50256)), "features"),
    "one channel first": (RNG.normal(size=(N, 1, 80)), "channels_first"),
    "three channels first": (RNG.normal(size=(N, 3, 80)), "features"),
    "many channels first": (RNG.normal(size=(N, 12, 60)).cumsum(axis=2), "channels_first"),
    "readings": (READINGS, "series"),
    "noisy readings": ([(x + RNG.integers(60, size=len(x))).tolist() for x in READINGS], "tokens"),
}


@pytest.mark.parametrize(("X", "input_type"), AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_what_looks_like_another_form_is_refused_until_input_type_says_which(X, input_type):
    with pytest.raises(ValueError, match=f"input_type='{input_type}'"):
        classifier().fit(X, Y)
    assert len(classifier(input_type=input_type).fit(X, Y).predict(X)) == N


def test_a_table_with_a_pad_id_is_refused():
    with pytest.raises(ValueError, match="input_type='tokens'"):
        classifier(pad_id=0).fit(PADDED[:, :3], Y)


TABLES = {
    "counts": RNG.poisson(0.3, (N, 30)),
    "counts, the rarest last": RNG.poisson(20 / np.arange(1, 31) ** 2, (N, 30)),
    "ratings": RNG.integers(1, 6, (N, 8)),
    "one-hot": np.eye(8, dtype=int)[np.arange(N) % 8],
    "thermometer": np.tri(8, dtype=int)[np.arange(N) % 8],
    "named payments": pd.DataFrame(PADDED).add_prefix("month "),
    "pixels": load_digits().data[:N],
    "an optional amount": RNG.integers(1, 90, (N, 3)) * [1, 1, 0] + np.outer(Y, [0, 0, 7]),
}


@pytest.mark.parametrize("X", TABLES.values(), ids=TABLES)
def test_any_other_table_of_integers_is_a_table_with_no_warning(X):
    assert classifier().fit(X, Y).n_features_in_ == X.shape[1]


@pytest.mark.parametrize(
    "X",
    [
        [row + 100 * label for row, label in zip(IDS, Y, strict=True)],
        [row.repeat(4) for row in IDS],
        [["New York", "is", "big"], ["olive oil", "salt", "black pepper"]] * 20,
        [["whole milk", "sour cream"], ["sour cream", "rye bread"]] * 20,
        [["コンピューター"], ["スマートフォン"]] * 20,
        [np.unique(row) for row in IDS],
    ],
    ids=["ids by topic", "repeated ids", "phrases", "groceries", "katakana", "sorted baskets"],
)
def test_ordinary_ids_and_tokens_are_not_refused(X):
    assert set(X[0]) & {*classifier(lowercase=False).fit(X, Y).vocabulary_}


@pytest.mark.parametrize("shape", [(5, 20), (20, 300)])
def test_windows_and_word_vectors_are_not_taken_for_channels(shape):
    X = np.random.default_rng(0).normal(size=(N, *shape))
    assert len(classifier().fit(X, Y).predict(X[:, :3])) == N


@pytest.mark.parametrize(
    ("form", "input_type"),
    [
        (lambda x: x, "auto"),
        (list, "auto"),
        (lambda x: x[:, 0], "auto"),
        (lambda x: x[:, :, 0], "series"),
        (lambda x: [row[: 3 + i % 3, 0] for i, row in enumerate(x)], "auto"),
    ],
)
@pytest.mark.parametrize("dtype", [int, np.float32])
def test_a_masked_value_in_x_is_missing(form, input_type, dtype):
    values = (100 * STEPS).astype(dtype)
    masked = form(np.ma.array(np.where(MASK, 9999, values), mask=MASK))
    with_nan = form(np.where(MASK, np.nan, values))
    expected = regressor(input_type=input_type).fit(with_nan, Y).predict(with_nan)
    predicted = regressor(input_type=input_type).fit(masked, Y).predict(masked)
    np.testing.assert_array_equal(predicted, expected)


def test_a_masked_target_or_tag_of_a_step_is_unknown():
    masked, with_nan = np.ma.array(STEPS + 9999 * MASK, mask=MASK), np.where(MASK, np.nan, STEPS)
    first, second = (regressor(pooling=None).fit(STEPS, y) for y in (masked, with_nan))
    assert first.score(STEPS, masked) == second.score(STEPS, with_nan)
    tags = np.ma.array(np.where(MASK, 9, STEPS > 0), mask=MASK)[:, :, 0]
    assert BiRNNSequenceTagger(**BRIEF).fit(STEPS, tags).classes_.tolist() == [0, 1]


def masked(values):
    values = np.ma.array(values)
    values[3] = np.ma.masked
    return values


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: regressor().fit(STEPS, masked(Y)), "y contains NaN"),
        (lambda: regressor().fit(STEPS, Y).score(STEPS, masked(Y)), "contains NaN"),
        (lambda: regressor().fit(STEPS, Y, masked(Y)), "sample_weight contains NaN"),
        (lambda: classifier().fit(STEPS, masked(Y)), "y contains NaN"),
        (lambda: classifier().fit(STEPS, Y).score(STEPS, Y, masked(Y)), "contains NaN"),
        (lambda: classifier().fit(STEPS, masked(Y.astype(str))), r"y\[3\] is None"),
        (lambda: classifier().fit(STEPS, masked(np.eye(2)[Y])), r"y\[3, 0\] is nan"),
        (lambda: classifier().fit(masked(TEXTS), Y), r"X\[3\] is None"),
        (lambda: classifier(input_type="tokens").fit(masked(PADDED), Y), r"X\[3\] contains NaN"),
        (lambda: NGramLanguageModel().fit(masked(PADDED)), "contains NaN"),
    ],
)
def test_a_masked_value_is_refused_where_none_may_be_missing(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("form", "input_type"),
    [
        (lambda frame: frame, "auto"),
        (lambda frame: frame.astype({0: "category"}), "auto"),
        (lambda frame: frame, "series"),
        (lambda frame: [frame] * N, "auto"),
    ],
)
def test_reordered_columns_are_refused_though_their_names_are_integers(form, input_type):
    frame = pd.DataFrame(STEPS[:, :3, 0])
    model = regressor(input_type=input_type).fit(form(frame), Y)
    with pytest.raises(ValueError, match="in the order of fit"):
        model.predict(form(frame[[2, 1, 0]]))


@pytest.mark.parametrize("unit", [1e200, 1e-200])
def test_a_unit_whose_square_is_out_of_range_is_refused_or_harmless(unit):
    table = STEPS[:, 0]
    for X, y in [(STEPS * unit, Y), (STEPS, Y * unit), (csr_array(table * unit), Y)]:
        with pytest.raises(ValueError, match=r"largest value is.*Rescale"):
            regressor().fit(X, y)
    scaled = table * 2.0 ** round(np.log2(unit))
    model = regressor(max_iter=30, early_stopping=False, learning_rate_init=0.05)
    assert model.fit(scaled, table[:, 0]).score(scaled, table[:, 0]) > 0.9


def test_a_pyarrow_table_is_read_as_a_pandas_frame_is():
    pyarrow = pytest.importorskip("pyarrow")
    X, y = {"body": TEXTS, "x": STEPS[:, 0, 0]}, {"late": Y, "broken": 1 - Y}
    model = classifier().fit(pyarrow.table(X), pyarrow.table(y))
    assert model.classes_.tolist() == ["late", "broken"]
    peer = classifier().fit(pd.DataFrame(X), pd.DataFrame(y))
    expected = peer.predict_proba(pd.DataFrame(X))
    np.testing.assert_array_equal(model.predict_proba(pyarrow.table(X)), expected)
    assert model.score(pyarrow.table(X), pyarrow.table(y)) == peer.score(
        pd.DataFrame(X), np.c_[Y, 1 - Y]
    )
    with pytest.warns(UserWarning, match="A column-vector y"):
        assert classifier().fit(TEXTS, pyarrow.table({"label": Y})).classes_.tolist() == [0, 1]
