"""Explanations of tables, several labels and series."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.calibration import CalibratedClassifierCV

from skrnn import RNNRegressor, RNNSentimentClassifier
from skrnn.inspection import gradient_flow, running_scores, token_importance, top_features
from tests.support.corpora import BAD, GOOD, reviews

X, y = reviews(80)
SMALL = {"hidden_size": 4, "embedding_size": 4, "max_iter": 4, "random_state": 0}
FRAME = pd.DataFrame(
    {
        "title": X[::-1],
        "<shop>": [{"pos": "north", "neg": "south"}[label] for label in y],
        "body": X,
        "price": np.arange(80.0),
    }
)


@pytest.fixture(scope="module")
def of_tables():
    return RNNSentimentClassifier(**SMALL, text_columns=["title", "body"]).fit(FRAME, y)


def rows(*cells):
    return pd.DataFrame(cells, columns=FRAME.columns)


def test_a_rows_records_are_its_tokens_and_cells_and_what_each_adds(of_tables):
    edited = rows(
        [None, "south", "so  dull", 3.0],
        ["Plot", None, "so  dull", 3.0],
        ["Plot", "south", "dull", 3.0],
        ["Plot", "south", "so", 3.0],
        ["Plot", "south", "so  dull", None],
        ["Plot", "south", "so  dull", 3.0],
    )
    scores = of_tables.decision_function(edited)
    (importance,) = token_importance(of_tables, edited[-1:], target="pos")
    assert importance.to_dict() == {
        "token": ["Plot", "south", "so", "dull", "3"],
        "score": pytest.approx(scores[-1] - scores[:-1], abs=1e-5),
        "start_char": [0, None, 0, 4, None],
        "end_char": [4, None, 2, 8, None],
        "column": ["title", "<shop>", "body", "body", "price"],
    }
    assert importance._repr_html_().count("&lt;shop&gt;") == 1
    assert running_scores(of_tables, edited[-1:])[0].scores[-2] == pytest.approx(
        scores[4], abs=1e-5
    )
    assert token_importance(of_tables, rows([None, None, "", None])) == [[]]
    assert gradient_flow(of_tables, edited).size


def test_a_tables_top_features_name_their_column(of_tables):
    best = [(r.column, r.token) for r in top_features(of_tables, 30, FRAME, max_length=1)["neg"]]
    assert {("<shop>", "south"), ("body", BAD[0])} <= set(best)
    assert "price" not in dict(best)
    assert {r.column for r in top_features(of_tables, 30)["neg"]} <= {"title", "body"}


def test_a_calibrated_table_has_the_same_records(of_tables):
    model = CalibratedClassifierCV(of_tables, cv=2).fit(FRAME, y)
    plain, calibrated = (token_importance(m, FRAME[:1])[0] for m in (of_tables, model))
    assert (calibrated.tokens, calibrated.offsets) == (plain.tokens, plain.offsets)


@pytest.mark.parametrize("length", [4, 80])
def test_each_label_is_explained_by_its_own_log_odds(length):
    tokens = [text.split() for text in X]
    labels = pd.DataFrame({"plot": ["plot" in row for row in tokens], "good": np.equal(y, "pos")})
    model = RNNSentimentClassifier(**SMALL).fit(tokens, labels)
    row = [word for each in tokens for word in each][:length]
    p = model.predict_proba([row[:i] + row[i + 1 :] for i in range(length + 1)])
    scores = np.log(p / (1 - p))
    for place, label in enumerate(labels):
        (importance,) = token_importance(model, [row], target=label)
        assert_allclose(importance.scores, scores[-1, place] - scores[:-1, place], atol=1e-4)
    assert running_scores(model, [row])[0].target == labels.columns[p[-1].argmax()]
    best = top_features(model, 1, tokens, max_length=1)
    assert best["plot"].tokens == ["plot"]
    assert best["good"].tokens[0] in GOOD


@pytest.mark.parametrize("estimator", [RNNRegressor, RNNSentimentClassifier])
def test_a_series_with_its_channels_first_is_explained_by_time_step(estimator):
    series = np.random.default_rng(0).normal(size=(8, 2, 90))
    model = estimator(**SMALL | {"max_iter": 1}, input_type="channels_first").fit(
        series, [0, 1] * 4
    )
    score = getattr(model, "decision_function", model.predict)
    expected = score(series[:1]) - score([np.delete(series[0], i, axis=1) for i in range(90)])
    (importance,) = token_importance(
        model, series[:1], target=model.classes_[1] if estimator is not RNNRegressor else 0
    )
    assert importance.tokens == list(range(90))
    assert_allclose(importance.scores, expected, atol=1e-5)
    assert gradient_flow(model, series).size
    with pytest.raises(ValueError, match="no words"):
        top_features(model)


def test_a_target_at_every_step_has_no_one_score():
    series = np.random.default_rng(0).normal(size=(8, 5, 1))
    model = RNNRegressor(**SMALL, pooling=None).fit(series, series[..., 0])
    for explain in (token_importance, running_scores):
        with pytest.raises(ValueError, match="pooling=None"):
            explain(model, series)
    assert gradient_flow(model, series).shape == (5,)
