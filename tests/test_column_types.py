"""A column's type comes from its values, whether they are typed or held as strings."""

import io
import unicodedata
from datetime import time

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skrnn import RNNRegressor, RNNSentimentClassifier
from skrnn._input.columns import as_number
from tests.support.corpora import reviews

N = 40
Y = np.arange(N) % 2
RNG = np.random.default_rng(0)
NUMERALS = [f"{x:.2f}" for x in RNG.normal(size=N)]
SMALL = {"hidden_size": 4, "embedding_size": 4, "random_state": 0}


def brief(**parameters):
    return RNNRegressor(**SMALL | {"max_iter": 1, "batch_size": 20} | parameters)


def random_columns(rng):
    seconds = pd.to_timedelta(rng.integers(-(10**14), 10**14, N), "us")
    moments = pd.Timestamp("2020") + seconds
    return {
        "float": rng.normal(size=N) * 10.0 ** rng.integers(-20, 20),
        "integer": rng.integers(-5, 500, N),
        "flag": rng.random(N) < 0.5,
        "day": moments.date,
        "moment": moments,
        "zoned": moments.tz_localize("UTC").tz_convert("Asia/Kolkata"),
        "clock": moments.time,
        "duration": seconds,
        "days": seconds.floor("D"),
        "period": moments.to_period(rng.choice(["Y", "Q", "M", "W", "D", "h"])),
        "plan": rng.choice(["free", "team", "Zürich"], N),
        "code": rng.choice(["007", "012", "340"], N),
        "body": reviews(N)[0],
        "row": np.arange(N),
        "nothing": [None] * N,
    }


@pytest.mark.parametrize("seed", range(15))
def test_a_frame_gives_the_same_model_after_a_trip_through_csv_as_strings(seed):
    rng = np.random.default_rng(seed)
    columns = random_columns(rng)
    names = list(columns)
    others = rng.choice(names[: rng.choice([3, 10, 15])], rng.integers(1, 6)).tolist()
    typed = pd.DataFrame({name: columns[name] for name in [names[seed], *others]})
    typed = typed.mask(rng.random(typed.shape) < rng.choice([0, 0.1], typed.shape[1]))
    strings = pd.read_csv(io.StringIO(typed.to_csv(index=False)), dtype=str)
    first, second = brief().fit(typed, Y), brief().fit(strings, Y)
    assert first.column_types_ == second.column_types_
    assert {first.column_types_.get(name, "number") for name in names[:10]} == {"number"}
    for model, X in [(first, strings), (second, typed), (second, strings)]:
        np.testing.assert_array_equal(model.predict(X), first.predict(typed))


def test_so_does_a_polars_frame():
    columns = random_columns(np.random.default_rng(0))
    names = ["float", "integer", "flag", "day", "moment", "clock", "plan", "code"]
    typed = pl.DataFrame({name: columns[name].tolist() for name in names})
    strings = pl.read_csv(io.StringIO(typed.write_csv()), infer_schema=False)
    expected = brief().fit(typed, Y).predict(typed)
    np.testing.assert_array_equal(brief().fit(strings, Y).predict(strings), expected)


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        (" -1.5E2 ", -150),
        ("１２", 12),
        ("TRUE", 1),
        ("N/A", None),
        ("1970-01-02T01:00+01:00", 86400),
        (pd.Period("1970-02"), 31 * 86400),
        (pd.Period("1970Q2"), 90 * 86400),
        (pd.Period("1970-01-07", "W"), 4 * 86400),
        (time(1, 30), 5400),
        ("24:37", 88620),
        (pd.Timedelta(hours=-1), -3600),
        (np.timedelta64(3, "h"), 10800),
        (np.timedelta64(2 * 10**9, "ns"), 2),
        (np.timedelta64("NaT", "s"), None),
        (np.datetime64("1970-01-03"), 2 * 86400),
    ],
    ids=str,
)
def test_a_cell_is_its_number_or_its_seconds(cell, number):
    assert as_number(cell) == number


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["?", *NUMERALS[1:]], "number"),
        (pd.Series([np.timedelta64(i % 7, "D") for i in range(N)], dtype=object), "number"),
        ([f"{i * 7919 % 20000:05}" for i in range(N)], "category"),
        (["1", "2", "3", "4+"] * 10, "category"),
        (["+", "-"] * 20, "category"),
        (["パスワードを忘れてしまいました", "請求書が届いていません"] * 20, "text"),
        (range(N), "ignored"),
        (range(N, 0, -1), "ignored"),
        (RNG.integers(1, 9, N).cumsum(), "ignored"),
        (np.arange(N, dtype=float), "number"),
        (np.arange(N) // 2, "number"),
        (RNG.permutation(50)[:N], "ignored"),
        (10**6 + RNG.integers(1, 900, N).cumsum(), "ignored"),
        (range(1980, 1980 + N), "number"),
        (500 + RNG.integers(1, 200, N).cumsum(), "number"),
        (RNG.permutation(1000)[:N], "number"),
        (["07", *[f"{1.1 * i:.1f}" for i in range(1, 10)]] * 4, "category"),
        (["1", "1.0", "2", "2.5"] * 10, "number"),
        (["15000", "20000", "45000", "52500"] * 10, "number"),
        (["202001", "202002", "202011", "202112"] * 10, "number"),
        (["2020-01-31 09:30:00", "2020-02-01 10:00:00"] * 20, "number"),
        ([str(10001 + 977 * (i * 7 % N)) for i in range(N)], "number"),
    ],
)
def test_a_columns_type_is_told_from_its_values(cells, kind):
    X = pd.DataFrame({"x": RNG.normal(size=N), "other": cells})
    assert brief().fit(X, Y).column_types_ == {"x": "number", "other": kind}


CODES = {
    "postcodes": [str(10001 + 977 * i) for i in range(N)],
    "diagnoses": ["038.8", "008.45", *(f"{101 + 7 * i}.{i % 10}" for i in range(N))],
    "versions": ["3.1", "3.10", "3.9", "3.2"],
    "long ids": [str(10**18 + i) for i in range(4)],
    "marks": ["-", "--", "?", "NA"],
    "an answer beside blanks": ["None", None, "1", "2"],
    "stock codes": ["85123A", "POST", *(str(7 + 97 * i) for i in range(N))],
    "local dates": list(pd.date_range("2020", periods=30).strftime("%m/%d/%Y")),
}


@pytest.mark.parametrize("codes", CODES.values(), ids=CODES)
def test_codes_that_repeat_are_categories_and_stay_apart(codes):
    X = pd.DataFrame({"code": codes * 3, "x": 0.5})
    model = brief().fit(X, np.arange(len(X)) % len(codes))
    assert model.column_types_["code"] == "category"
    assert len(np.unique(model.predict(X[: len(codes)]))) == len(codes)


def test_one_leading_zero_does_not_make_codes_of_many_decimals():
    X = pd.DataFrame({"x": ["07", *(f"{0.3 * i:.1f}" for i in range(299))], "plan": "free"})
    assert brief().fit(X, np.arange(300)).column_types_["x"] == "number"


def test_a_new_value_in_a_column_of_numerals_is_refused_and_the_remedy_works():
    X = pd.DataFrame({"rooms": ["1", "2"] * 20, "x": 0.5})
    with pytest.raises(ValueError, match=r"Row 0 of X has '4\+'.*categorical dtype"):
        brief().fit(X, Y).predict(X.assign(rooms="4+"))
    assert len(brief().fit(X.astype({"rooms": "category"}), Y).predict(X.assign(rooms="4+"))) == N


def test_a_mark_among_numerals_is_a_missing_value():
    marked = pd.DataFrame({"x": ["?", *NUMERALS[1:]]})
    typed = pd.DataFrame({"x": [np.nan, *map(float, NUMERALS[1:])]})
    expected = brief().fit(typed, Y).predict(typed)
    np.testing.assert_array_equal(brief().fit(marked, Y).predict(marked), expected)


@pytest.mark.parametrize(
    ("cells", "row"),
    [
        ([*NUMERALS[:7], "see note", *NUMERALS[8:]], "7 of X has 'see note'"),
        ([f"{100 * i:,}" for i in range(N)], "10 of X has '1,000'"),
        ([cell.replace(".", ",") for cell in NUMERALS], "0 of X"),
        ([*NUMERALS[:25], *["unknown"] * 15], "25 of X"),
        ([*(str(18 + i * 7 % 25) for i in range(N - 1)), "unknown"], "39 of X"),
        (["1:02:03", *(f"59:{i:02}" for i in range(1, N))], "1 of X has '59:01'"),
        (pd.date_range("2020", periods=N).strftime("%d/%m/%Y"), "0 of X has '01/01/2020'"),
    ],
)
def test_any_other_stray_cell_is_refused_by_row_and_the_remedies_work(cells, row):
    X = pd.DataFrame({"x": cells, "plan": "free"})
    with pytest.raises(ValueError, match=f"Row {row}.*text_columns or as a categorical dtype"):
        brief().fit(X, Y)
    assert brief(text_columns=["x"]).fit(X, Y).column_types_["x"] == "text"
    assert brief().fit(X.astype("category"), Y).column_types_["x"] == "category"


@pytest.mark.parametrize("others", [{}, {"plan": "free"}], ids=["alone", "beside a category"])
def test_a_row_number_in_a_table_sorted_by_label_has_no_effect(others):
    y = np.arange(200) >= 100
    X = pd.DataFrame({"row": range(200), "x": RNG.normal(size=200) + 3 * y, **others})
    model = RNNSentimentClassifier(**SMALL, max_iter=4, learning_rate_init=0.03).fit(X, y)
    np.testing.assert_array_equal(model.predict_proba(X.assign(row=900)), model.predict_proba(X))
    assert model.score(X, y) > 0.85


def test_a_rising_column_is_kept_if_it_is_all_that_there_is_or_the_rows_are_few():
    X = pd.DataFrame({"year": range(N)})
    assert brief().fit(X, Y).column_types_["year"] == "number"
    assert brief().fit(X[:5].assign(x=0.5), Y[:5]).column_types_["year"] == "number"


@pytest.mark.parametrize(
    ("blank", "form", "others", "kind"),
    [
        (np.nan, lambda x: x, {}, "number"),
        (None, lambda x: x.astype(str), {"body": "it does not work at all"}, "number"),
        ("?", lambda x: np.where(x > 50, "high", "low"), {"plan": "free"}, "category"),
    ],
)
def test_the_first_values_of_a_column_that_was_empty_settle_its_type(blank, form, others, kind):
    x = np.random.default_rng(0).uniform(0, 100, 400)
    X, y = pd.DataFrame({"late": form(x), "noise": RNG.normal(size=400), **others}), x > 50
    model = RNNSentimentClassifier(**SMALL, learning_rate_init=0.05)
    model.partial_fit(X[:60].assign(late=blank), y[:60], [False, True])
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(X.assign(late=None)))
    for _ in range(4):
        model.partial_fit(X[60:300], y[60:300])
    assert model.column_types_["late"] == kind
    assert model.score(X[300:], y[300:]) > 0.9


def test_text_in_a_column_that_was_empty_is_refused_and_the_remedy_works():
    X = pd.DataFrame({"x": NUMERALS, "body": reviews(N)[0]})
    with pytest.raises(ValueError, match=r"'body' was empty at first.*text_columns"):
        brief().fit(X.assign(body=None), Y).partial_fit(X, Y)
    assert brief(text_columns=["body"]).fit(X.assign(body=None), Y).partial_fit(X, Y).n_iter_ == 2


def test_a_column_that_was_constant_for_a_thousand_rows_is_scaled_once_it_varies():
    X = np.column_stack([np.zeros(1400), RNG.normal(size=1400)])
    X[1000:, 0] = 1e-6 * RNG.normal(size=400)
    y, model = X[:, 0] > 0, RNNSentimentClassifier(**SMALL, learning_rate_init=0.05)
    model.partial_fit(X[:1000], y[:1000], [False, True])
    for _ in range(3):
        model.partial_fit(X[1000:1300], y[1000:1300])
    assert model.score(X[1300:], y[1300:]) > 0.85


@pytest.mark.parametrize("form", ["NFD", "NFKC"])
def test_a_category_is_matched_in_any_normal_form(form):
    X = pd.DataFrame({"city": ["Zürich", "서울", "ｶｰﾄﾞ", "Oslo"] * 10, "x": 0.5})
    model = brief().fit(X, Y)
    respelled = X.assign(city=[unicodedata.normalize(form, city) for city in X.city])
    np.testing.assert_array_equal(model.predict(respelled), model.predict(X))
    assert not np.any(model.predict(X.assign(city="Bonn")) == model.predict(X))
