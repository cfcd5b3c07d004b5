"""Channels first, and a target at every step; and each new form in a search and in a file."""

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.model_selection import GridSearchCV, cross_val_predict

from skrnn import RNNRegressor, RNNSentimentClassifier
from skrnn.inspection import token_importance
from tests.support.estimators import assert_same_output

RNG = np.random.default_rng(0)
STEPS = RNG.standard_normal((24, 9, 2))
RAGGED = [row[: 3 + i % 7] for i, row in enumerate(STEPS)]
GAPPY = np.where(RNG.random(STEPS.shape) < 0.1, np.nan, STEPS)
LABELS = np.arange(24) % 2
SMALL = {"hidden_size": 3, "max_iter": 2, "random_state": 0}


def per_step(**parameters):
    return RNNRegressor(pooling=None, **SMALL | parameters)


def transposed(rows):
    return rows.swapaxes(1, 2) if isinstance(rows, np.ndarray) else [row.T for row in rows]


@pytest.mark.parametrize("X", [STEPS, RAGGED, STEPS[:, :, :1]], ids=["array", "ragged", "one"])
def test_channels_first_is_the_transpose_for_a_held_out_scorer_too(X):
    plain = RNNSentimentClassifier(**SMALL, early_stopping=True, scoring="neg_brier_score")
    first = clone(plain).set_params(input_type="channels_first").fit(transposed(X), LABELS)
    assert first.validation_scores_ == plain.fit(X, LABELS).validation_scores_
    np.testing.assert_array_equal(first.predict_proba(transposed(X)), plain.predict_proba(X))
    assert token_importance(first, transposed(X[:1])) == token_importance(plain, X[:1])


def test_under_channels_first_a_table_is_one_channel():
    model = RNNRegressor(**SMALL, input_type="channels_first").fit(STEPS[:, :, 0], LABELS)
    np.testing.assert_array_equal(model.predict(STEPS[:, None, :, 0]), model.predict(STEPS[..., 0]))


def test_channels_that_differ_are_refused_in_the_shape_that_was_given():
    model = RNNRegressor(**SMALL, input_type="channels_first")
    with pytest.raises(ValueError, match=r"X\[1\] has shape \(4, 2\), where \(3, time\) is"):
        model.fit(RAGGED, LABELS)
    with pytest.raises(ValueError, match=r"9 features per step.*\(channels, time\)"):
        model.fit(transposed(STEPS), LABELS).predict(STEPS)


FORMS = {
    "gaps": (RNNSentimentClassifier(**SMALL), GAPPY, LABELS),
    "table_with_gaps": (RNNRegressor(**SMALL), GAPPY[:, 0], LABELS),
    "channels": (RNNRegressor(**SMALL, input_type="channels_first"), transposed(STEPS), LABELS),
    "ragged_channels": (
        RNNSentimentClassifier(**SMALL, input_type="channels_first"),
        transposed(RAGGED),
        LABELS,
    ),
    "steps": (per_step(input_type="series"), STEPS[:, :, 0], GAPPY[:, :, 1]),
    "outputs_at_steps": (per_step(), GAPPY, STEPS),
    "ragged_steps": (per_step(), RAGGED, [row[:, 0].tolist() for row in RAGGED]),
    "ragged_outputs": (per_step(), RAGGED, RAGGED),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_works_in_a_search_and_after_saving(name, tmp_path):
    estimator, X, y = FORMS[name]
    estimator = clone(estimator).set_params(batch_size=8)
    search = GridSearchCV(estimator, {"early_stopping": [False, True]}, cv=2, error_score="raise")
    search.fit(X, y, sample_weight=np.arange(24) % 3)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    joblib.dump(search, tmp_path / "model")
    loaded = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_same_output(loaded.predict(X), search.predict(X))
    for predicted in (loaded.predict(X), cross_val_predict(estimator, X, y, cv=2)):
        assert list(map(np.shape, predicted)) == list(map(np.shape, y))


def test_learns_a_target_at_every_step_from_the_half_that_are_known():
    X = RNG.standard_normal((150, 8, 1))
    y = np.maximum.accumulate(abs(X[:, :, 0]), axis=1)
    known = np.where(RNG.random(y.shape) < 0.5, y, np.nan)
    model = per_step(hidden_size=8, max_iter=25, learning_rate_init=0.03)
    assert model.fit(X[:100], known[:100]).score(X[100:], y[100:]) > 0.9


def test_a_forward_network_never_sees_a_later_step_even_across_a_gap():
    X = GAPPY + np.arange(9)[:, None]
    model = per_step().fit(X, STEPS + np.arange(9)[:, None])
    for n in (1, 4):
        np.testing.assert_allclose(model.predict(X[:, :n] * 2), model.predict(X * 2)[:, :n])


def test_by_default_the_next_value_of_white_noise_cannot_be_read_off_the_input():
    noise = np.random.default_rng(0).standard_normal((120, 9, 1))
    X, y = noise[:, :-1], noise[:, 1:, 0]
    model = per_step(hidden_size=8, max_iter=10, learning_rate_init=0.03)
    assert model.fit(X[:80], y[:80]).score(X[80:], y[80:]) < 0.05
    assert model.set_params(bidirectional=True).fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.5


@pytest.mark.parametrize(("pooling", "y", "both"), [(None, STEPS, False), ("max", LABELS, True)])
def test_the_directions_that_auto_chose_can_be_passed_back_but_not_changed(pooling, y, both):
    model = RNNRegressor(**SMALL, pooling=pooling).fit(STEPS, y)
    assert model.training_params_["bidirectional"] is both
    assert model.hidden_states(STEPS)[0].shape == (9, 6 if both else 3)
    model.set_params(bidirectional=both).partial_fit(STEPS, y)
    with pytest.raises(ValueError, match=f"bidirectional was {both}"):
        model.set_params(bidirectional=not both).partial_fit(STEPS, y)


def test_the_score_is_r2_over_the_known_steps_with_their_rows_weights():
    model, weights = per_step().fit(STEPS, GAPPY), np.arange(24)
    predicted, at_steps = model.predict(STEPS), weights.repeat(9).reshape(24, 9)
    expected = [
        r2_score(y[known], guess[known], sample_weight=at_steps[known])
        for y, guess, known in zip(GAPPY.T.mT, predicted.T.mT, np.isfinite(GAPPY.T.mT), strict=True)
    ]
    assert model.score(STEPS, GAPPY, weights) == pytest.approx(np.mean(expected))


def test_a_weight_is_as_many_copies_and_a_row_with_no_known_target_is_none():
    y, weights = STEPS[:, :, 0].copy(), np.arange(24) % 3
    copies = per_step().fit(STEPS.repeat(weights, axis=0), y.repeat(weights, axis=0))
    y[weights == 0] = np.nan
    weighted = per_step().fit(STEPS, y, np.maximum(weights, 1))
    np.testing.assert_allclose(weighted.predict(STEPS), copies.predict(STEPS))


def test_a_scorer_is_given_the_steps_as_one_array():
    X, y = STEPS, STEPS[:, :, 0] ** 2
    model = per_step(scoring="neg_mean_absolute_error").fit(X, y, X_val=X[:5], y_val=y[:5])
    expected = mean_absolute_error(y[:5], model.predict(X[:5]))
    assert max(model.validation_scores_) == pytest.approx(-expected)
    assert len(model.set_params(early_stopping=True).fit(X, y).validation_scores_) == 2


def test_tokens_and_empty_sequences_take_a_target_at_every_step():
    X = [["a", "bb"], [], ["bb", "bb", "a"]]
    model = per_step(max_iter=60, dropout=0, word_dropout=0, learning_rate_init=0.05)
    predicted = model.fit(X, [list(map(len, row)) for row in X]).predict(X)
    assert [row.round().tolist() for row in predicted] == [[1, 2], [], [2, 2, 1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: per_step().fit(STEPS, LABELS), r"X\[0\] has 9 steps but y\[0\] has shape \(\)"),
        (lambda: per_step().fit(RAGGED, STEPS), r"X\[0\] has 3 steps but y\[0\] has shape \(9, 2"),
        (lambda: per_step().fit(STEPS[:2], [STEPS[0], STEPS[1, :, 0]]), r"y\[1\].*\(time, 2\)"),
        (lambda: per_step().fit(STEPS, np.inf * STEPS), r"y\[0\] contains infinity"),
        (lambda: per_step().fit(STEPS, np.nan * STEPS), "no target that is known"),
        (lambda: per_step().fit(STEPS[:, :, 0], STEPS[:, :, 1]), "input_type='series'"),
        (lambda: per_step().fit(["a b"], [[1, 2]]), "lists of tokens"),
        (lambda: per_step(stop_words=["a"]).fit([["a", "b"]], [[1, 2]]), "stop_words"),
        (lambda: per_step().fit(STEPS, STEPS).partial_fit(STEPS, STEPS[..., 0]), "1 outputs"),
        (lambda: per_step().fit(STEPS, STEPS).embed(STEPS), "hidden_states"),
        (lambda: token_importance(per_step().fit(STEPS, STEPS), STEPS), "pooling=None"),
        (lambda: RNNSentimentClassifier(pooling=None).fit(STEPS, LABELS), "'pooling' parameter"),
    ],
)
def test_what_does_not_suit_a_target_at_every_step_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
