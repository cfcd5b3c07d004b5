"""Frames of text, categories and numbers."""

from datetime import date, datetime, timedelta

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from skrnn import RNNRegressor, RNNSentimentClassifier
from skrnn.text import ContextualVectors
from tests.support.corpora import reviews, tickets
from tests.support.encoders import hashed_vectors

SMALL = {"hidden_size": 6, "embedding_size": 6, "random_state": 0}
BRIEF = {"max_iter": 2, "batch_size": 30}
TABLE, LABELS = tickets(60)
FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])


def classifier(**parameters):
    return RNNSentimentClassifier(**SMALL | parameters)


def brief(**parameters):
    """For a test that needs nothing to be learned."""
    return classifier(**BRIEF | parameters)


@pytest.fixture(scope="module")
def model():
    return brief().fit(pd.DataFrame(TABLE), LABELS)


def test_a_fitted_attribute_says_how_each_column_was_read(model):
    expected = {"subject": "text", "body": "text", "plan": "category", "seats": "number"}
    assert model.column_types_ == expected
    assert (model.feature_names_in_.tolist(), model.n_features_in_) == (list(TABLE), 4)


@FRAMES
@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ([True, False, None], "number"),
        ([date(2020, 1, 1), date(2021, 1, 1), None], "number"),
        ([datetime(2020, 1, 1, 9), datetime(2021, 1, 1), None], "number"),
        ([timedelta(days=1), timedelta(hours=3), None], "number"),
        (["New York", "Oslo", " "], "category"),
        ([None, None, None], "category"),
        (["it does not work", "all is well", ""], "text"),
        ([["a", "b"], [], None], "text"),
    ],
)
def test_a_columns_kind_is_told_from_its_cells(frame, cells, kind):
    X = frame({"body": TABLE["body"][:12], "other": cells * 4})
    fitted = brief().fit(X, LABELS[:12])
    assert fitted.column_types_["other"] == kind
    assert np.isfinite(fitted.predict_proba(X)).all()


def test_text_columns_and_a_categorical_dtype_decide_in_place_of_the_cells():
    X = pd.DataFrame(TABLE).astype({"seats": "category"})
    fitted = classifier(text_columns=["plan"], max_iter=1).fit(X, LABELS)
    assert list(fitted.column_types_.values()) == ["category", "category", "text", "category"]


@pytest.mark.parametrize(
    "X",
    [
        pl.DataFrame(TABLE),
        pd.DataFrame(TABLE).convert_dtypes(),
        pd.DataFrame(TABLE, dtype=object, index=np.arange(60)[::-1]),
        pd.DataFrame(TABLE).fillna({"subject": "", "plan": " "}),
        pd.DataFrame(TABLE).astype({"plan": "category"}),
        pd.DataFrame(TABLE).set_axis(range(4), axis=1),
    ],
)
def test_the_same_cells_give_the_same_model_in_any_frame(model, X):
    expected = model.predict_proba(pd.DataFrame(TABLE))
    np.testing.assert_array_equal(brief().fit(X, LABELS).predict_proba(X), expected)


@pytest.mark.parametrize("decides", ["body", "plan", "seats", "emptiness"])
def test_any_one_column_can_decide_the_label(decides):
    table, y = tickets(500)
    X = pd.DataFrame(table)
    rules = {
        "plan": X.plan == "team",
        "seats": X.seats.between(15, 35),
        "emptiness": X.seats.isna(),
    }
    y = np.asarray(rules.get(decides, y))
    assert classifier().fit(X[:400], y[:400]).score(X[400:], y[400:]) >= 0.9


def test_a_word_can_mean_opposite_things_in_two_columns():
    texts, y = reviews(400)
    X = pd.DataFrame({"about us": texts, "about them": np.roll(texts, 1)})
    assert classifier().fit(X[:300], y[:300]).score(X[300:], y[300:]) >= 0.95


def test_the_regressor_adds_up_a_text_a_category_and_a_number():
    table, labels = tickets(300)
    X = pl.DataFrame(table)
    seats, is_team = X["seats"].fill_null(25).to_numpy(), np.array(table["plan"]) == "team"
    y = 2.0 * (labels == "pos") + 2 * is_team + seats / 15
    regressor = RNNRegressor(**SMALL, max_iter=25).fit(X[:240], y[:240])
    assert regressor.score(X[240:], y[240:]) > 0.9


def test_with_no_text_the_defaults_learn_what_two_columns_say_only_together():
    X = pd.DataFrame(np.random.default_rng(0).choice(list("SML"), (300, 2)), columns=["a", "b"])
    assert RNNSentimentClassifier(random_state=0).fit(X, X.a == X.b).score(X, X.a == X.b) == 1


@pytest.mark.parametrize("form", [pd.Series, lambda days: days.dt.date])
@pytest.mark.parametrize("others", [{}, {"x": 1.5}])
def test_dates_need_no_text_beside_them_and_their_unit_is_no_matter(form, others):
    days = pd.Series(pd.date_range("2020", periods=12)).mask(np.arange(12) == 3)
    X = pd.DataFrame({"day": form(days), **others})
    fitted = RNNRegressor(**SMALL, max_iter=2).fit(X, np.arange(12))
    np.testing.assert_array_equal(
        fitted.predict(X.assign(day=days.dt.as_unit("s"))), fitted.predict(X)
    )


def test_intervals_are_categories():
    X = pd.DataFrame({"body": TABLE["body"], "band": pd.cut(range(60), 3).astype(object)})
    assert brief().fit(X, LABELS).column_types_["band"] == "category"


@FRAMES
def test_empty_rows_and_unseen_values_get_a_prediction_whatever_is_beside_them(model, frame):
    odd = {
        "subject": [None, "zzz"],
        "body": [None, "qq"],
        "plan": [None, "x"],
        "seats": [None, 1e300],
    }
    together = model.predict_proba(frame(odd))
    for i in range(2):
        alone = model.predict_proba(frame({name: cells[i : i + 1] for name, cells in odd.items()}))
        np.testing.assert_allclose(alone[0], together[i], atol=1e-5, equal_nan=False)


def test_a_whole_number_is_the_same_category_after_pandas_has_made_it_a_float():
    X = pd.DataFrame({"body": TABLE["body"], "shop": pd.Categorical(np.arange(60) % 3)})
    fitted = classifier().fit(X, np.arange(60) % 3)
    np.testing.assert_array_equal(fitted.predict(X.astype({"shop": float})), np.arange(60) % 3)


@FRAMES
def test_one_text_column_may_have_empty_cells_but_a_list_may_not(frame):
    X, filled = frame({"subject": TABLE["subject"]}), [text or "" for text in TABLE["subject"]]
    expected = brief().fit(filled, LABELS).predict_proba(filled)
    np.testing.assert_array_equal(brief().fit(X, LABELS).predict_proba(X), expected)
    with pytest.raises(ValueError, match=rf"X\[{filled.index('')}\] is None"):
        classifier().fit(TABLE["subject"], LABELS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns="plan"), "now missing:\n- plan"),
        (lambda X: X.rename(columns={"plan": "tier"}), "unseen at fit time:\n- tier"),
        (lambda X: X[["body", "subject", "plan", "seats"]], "same order"),
        (lambda X: X.assign(seats="many"), "Row 0 of X has 'many' in the number column 'seats'"),
        (lambda X: X.assign(seats=np.inf), "Row 0 of X has inf"),
        (lambda X: X.assign(body=[b"text"] * 60), "b'text' in the text column 'body'"),
        (lambda X: X.body, r"Pass a frame with the columns \['subject'"),
        (lambda X: X[:0], "X is empty"),
    ],
)
def test_a_frame_unlike_that_of_fit_is_refused_with_the_cause(model, change, message):
    with pytest.raises(ValueError, match=message):
        model.predict(change(pd.DataFrame(TABLE)))


@pytest.mark.parametrize(
    ("estimator", "X", "message"),
    [
        (classifier(text_columns=["title"]), pd.DataFrame(TABLE), "text_columns has 'title'"),
        (classifier(text_columns=["body"]), TABLE["body"], "X is not a pandas or polars frame"),
        (classifier(text_columns="body"), pd.DataFrame(TABLE), "a list of column names"),
        (classifier(), pd.DataFrame(TABLE).to_numpy(), "a pandas or polars frame"),
        (RNNRegressor(pooling=None), pd.DataFrame(TABLE), "pooling=None X must be sequences"),
    ],
)
def test_fit_refuses_what_it_cannot_read_as_a_table(estimator, X, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, np.arange(60) % 2)


def test_a_weight_is_as_many_copies_and_rows_differ_by_any_cell():
    X, weights = pd.DataFrame(TABLE).assign(subject="a b c", body="d e f"), np.arange(60) % 3
    copies = np.arange(60).repeat(weights)[::-1]
    expected = brief().fit(X.iloc[copies], LABELS[copies]).predict_proba(X)
    np.testing.assert_array_equal(brief().fit(X, LABELS, weights).predict_proba(X), expected)


def test_a_stream_learns_a_category_and_numbers_that_its_first_rows_lacked():
    X, stream = pd.DataFrame(tickets(200)[0]), classifier(learning_rate_init=0.03)
    y = (X.plan == "team") | (X.seats > 40)
    stream.partial_fit(X[:4].assign(plan="free", seats=1), y[:4], [0, 1])
    for _ in range(8):
        stream.partial_fit(X, y)
    assert stream.score(X, y) > 0.9


@pytest.mark.parametrize(
    ("frame", "estimator"),
    [
        (pd.DataFrame, brief(early_stopping=True, scoring="accuracy")),
        (pl.DataFrame, brief(embeddings=ContextualVectors(hashed_vectors), stop_words=["the"])),
        (pl.DataFrame, RNNRegressor(**SMALL, **BRIEF)),
    ],
)
def test_a_search_on_a_frame_can_be_saved_and_loaded(frame, estimator, tmp_path):
    X, y = frame(TABLE), 1 * (LABELS == "pos")
    search = GridSearchCV(estimator, {"pooling": ["max", "mean"]}, cv=2, error_score="raise")
    joblib.dump(search.fit(X, y), tmp_path / "search.joblib")
    expected = clone(search.best_estimator_).fit(X, y).predict(X)
    np.testing.assert_array_equal(joblib.load(tmp_path / "search.joblib").predict(X), expected)


def test_workers_and_a_validation_frame_read_the_table_as_fit_does():
    X = pd.DataFrame(TABLE)
    fits = [
        classifier(n_shards=2, n_jobs=n_jobs, max_iter=2).fit(
            X, LABELS, X_val=X[:9], y_val=LABELS[:9]
        )
        for n_jobs in (1, 2)
    ]
    assert fits[0].validation_scores_ == fits[1].validation_scores_ != []


def test_a_later_fit_on_texts_forgets_the_columns():
    refitted = brief().fit(pd.DataFrame(TABLE), LABELS).fit(TABLE["body"], LABELS)
    assert not hasattr(refitted, "column_types_")
    assert not hasattr(refitted, "feature_names_in_")


def amounts(n=600):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n)}), rng


@pytest.mark.parametrize("others", [{}, {"plan": "free"}, {"row": np.arange(600.0)}], ids=",".join)
def test_one_extreme_value_does_not_spoil_its_column(others):
    X, _ = amounts()
    y = X.a > 0
    X.loc[3, "a"] = 999_999
    X = X.assign(**others)
    assert classifier(max_iter=10).fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.95


@pytest.mark.parametrize(("others", "unit"), [({}, 1), ({"plan": "free"}, 1e-5)])
def test_the_rare_values_of_a_mostly_zero_column_are_told_apart(others, unit):
    X, rng = amounts(1000)
    y = np.where(np.arange(1000) % 50, 0, rng.uniform(20, 900, 1000))
    X = X.assign(a=y * unit, **others)
    regressor = RNNRegressor(**SMALL, max_iter=12, early_stopping=False).fit(X, y)
    low, high = regressor.predict(X[:2].assign(a=[20 * unit, 900 * unit]))
    assert high - low > 440


def test_a_frame_of_numbers_and_its_array_give_the_same_model():
    X, _ = amounts(60)
    from_frame, from_array = (classifier(max_iter=2).fit(x, LABELS) for x in (X, X.to_numpy()))
    np.testing.assert_array_equal(from_frame.predict_proba(X), from_array.predict_proba(X.values))


def test_a_stream_of_single_rows_learns_the_scale_of_its_numbers():
    X = 1e-3 * amounts(300)[0].to_numpy() + 7
    y, stream = (X[:, 0] - 7) * 1e3, RNNRegressor(**SMALL, learning_rate_init=0.02)
    for i in range(100):
        stream.partial_fit(X[i : i + 1], y[i : i + 1])
    assert stream.score(X[150:], y[150:]) > 0.9


def test_values_beyond_the_first_thousand_rows_range_are_still_learned():
    X = np.linspace(0, 1, 1200)[:, None]
    model = RNNRegressor(**SMALL, max_iter=6, warm_start=True, learning_rate_init=0.03)
    model.fit(X, X[:, 0]).fit(10 * X, 10 * X[:, 0])
    np.testing.assert_allclose(model.predict([[3.0], [5.0], [8.0]]), [3, 5, 8], atol=1)
