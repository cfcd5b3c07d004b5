"""The regressor follows a trend, and loses nothing where there is none."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import mean_absolute_error

from skrnn import RNNRegressor
from skrnn._core.arrays import Ragged
from skrnn._linear import autoregression
from skrnn._preprocessing.series import autocorrelation
from skrnn._training.split import in_time_order

RNG = np.random.default_rng(0)
TIME = np.arange(500)
RISING = 100 + 0.1 * TIME + np.sin(TIME * np.pi / 3) + 0.1 * RNG.standard_normal(500)
X, Y = np.hsplit(sliding_window_view(RISING, 16), [12])
EARLY, LATE = slice(200), slice(300, None)


def small(**parameters):
    defaults = {"input_type": "series", "hidden_size": 8, "max_iter": 5, "random_state": 0}
    return RNNRegressor(**defaults | parameters)


def error_beside_ridges(predicted):
    peer = RidgeCV().fit(X[EARLY], Y[EARLY]).predict(X[LATE])
    return mean_absolute_error(Y[LATE], predicted) / mean_absolute_error(Y[LATE], peer)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_forecast_far_above_the_training_range_is_as_good_as_ridges(dtype):
    model = small().fit(X[EARLY].astype(dtype), Y[EARLY])
    assert error_beside_ridges(model.predict(X[LATE])) < 1.1
    assert {weight.dtype for weight in model.weights_.values()} == {np.dtype(dtype)}


def test_so_is_one_from_a_hundred_rows_whose_noise_the_network_could_learn():
    model = small(max_iter=60, learning_rate_init=0.03).fit(X[100:200], Y[100:200])
    assert error_beside_ridges(model.predict(X[LATE])) < 1.2


def test_so_is_one_that_was_learned_from_a_stream():
    model = small()
    for rows in np.split(np.arange(200), [1, 2, 10, 50, 120, 190]):
        model.partial_fit(X[rows], Y[rows])
    assert error_beside_ridges(model.predict(X[LATE])) < 1.1


def test_so_is_one_from_ragged_rows_with_a_second_channel_in_other_units():
    rows = [np.column_stack([RNG.random(12), 1e-6 * x])[RNG.integers(3) :] for x in X]
    model = small().fit(rows[EARLY], Y[EARLY])
    assert error_beside_ridges(model.predict(rows[LATE])) < 1.25
    assert np.isfinite(model.predict([rows[0][:0], rows[0][:1]])).all()


def test_a_forecast_from_every_step_follows_a_trend():
    inputs, targets = RISING[:-20].reshape(-1, 40), RISING[1:-19].reshape(-1, 40)
    model = small(pooling=None).fit(inputs[:6], targets[:6])
    errors = abs(model.predict(inputs[9:]) - targets[9:])[:, 12:]
    assert errors.mean() < 0.5 * abs(inputs - targets).mean()


def sine_stream(change):
    """A model that has seen a thousand windows, and the later ones. `change` alters those."""
    wave = np.sin(np.arange(1600) / 5) + 0.03 * np.random.default_rng(0).standard_normal(1600)
    wave[1100:] = change(wave[1100:])
    inputs, targets = np.hsplit(sliding_window_view(wave, 13), [12])
    return small(batch_size=100).partial_fit(inputs[:1080], targets[:1080]), inputs, targets


@pytest.mark.parametrize(("shift", "size", "n_calls"), [(30, 100, 2), (-100, 100, 2), (30, 1, 60)])
def test_a_stream_recovers_from_a_shift_in_level(shift, size, n_calls):
    model, inputs, targets = sine_stream(lambda wave: wave + shift)
    for rows in 1080 + np.arange(size * n_calls).reshape(n_calls, size):
        model.partial_fit(inputs[rows], targets[rows])
    assert mean_absolute_error(targets[1400:], model.predict(inputs[1400:])) < 0.15


@pytest.mark.parametrize("size", [1, 40])
def test_a_spike_in_a_stream_is_not_taken_for_a_new_level(size):
    model, inputs, targets = sine_stream(lambda wave: np.append(1e6, wave[1:]))
    for rows in np.arange(1080, 1120).reshape(-1, size):
        model.partial_fit(inputs[rows], targets[rows])
    assert mean_absolute_error(targets[1400:], model.predict(inputs[1400:])) < 0.06


def test_a_row_of_little_weight_hardly_moves_the_forecast():
    spoiled, weights = Y[EARLY] + 50 * (TIME[EARLY, None] % 5 == 0), np.ones(200)
    weights[::5] = 1e-9
    assert error_beside_ridges(small().fit(X[EARLY], spoiled, weights).predict(X[LATE])) < 1.2


def test_a_target_that_turns_on_the_level_is_still_learned():
    levels = RNG.uniform(-3, 3, (300, 1))
    rows, y = levels + 0.05 * RNG.standard_normal((300, 4)), np.hstack([abs(levels), levels**3])
    model = small(max_iter=40, learning_rate_init=0.03).fit(rows[:250], y[:250])
    assert model.score(rows[250:], y[250:]) > 0.98


def test_where_a_linear_model_explains_little_the_output_is_the_networks_alone():
    rows = RNG.standard_normal((200, 6))
    y = np.column_stack([abs(rows).max(axis=1), rows[:, 2]])
    model = small(max_iter=1).fit(rows, y)
    model.weights_["output.weight"][:] = model.weights_["output.bias"][:] = 0
    np.testing.assert_allclose(model.predict(rows)[:, 0], y[:, 0].mean())
    np.testing.assert_allclose(model.predict(rows)[:, 1], y[:, 1], atol=1e-4)


def test_autocorrelation_is_within_rows_and_leaves_out_gaps():
    rows = lfilter([1], [1, -0.6], RNG.standard_normal((200, 100, 2)), axis=1)[:, 50:] * [1, 0]
    rows[RNG.random(rows.shape) < 0.2] = np.nan
    np.testing.assert_allclose(autocorrelation(Ragged.from_rows(rows)), [0.6, 0], atol=0.03)


def test_ridge_from_running_sums_is_scikit_learns(monkeypatch):
    monkeypatch.setattr(autoregression, "_PENALTIES", np.array([0.3]))
    table, weights = 1e6 + RNG.standard_normal((50, 5)), RNG.random(50)
    sums = autoregression.RunningSums.empty(3, 2)
    for rows in np.split(np.arange(50), [1, 20]):
        sums = sums.with_rows(table[rows], weights[rows])
    peer = Ridge(0.3 * weights.sum()).fit(table[:, :3], table[:, 3:], weights)
    np.testing.assert_allclose(sums.ridge(sums.deviation[:3])[0], peer.coef_.T, 1e-6)


def test_ridge_knows_its_error_on_new_rows():
    x = RNG.standard_normal((4200, 60))
    y = x @ RNG.standard_normal((60, 1)) + RNG.standard_normal((4200, 1))
    sums = autoregression.RunningSums.empty(60, 1).with_rows(np.hstack([x, y])[:200], np.ones(200))
    coefficients, error = sums.ridge(np.ones(60))
    assert error[0] == pytest.approx(np.std((y - x @ coefficients)[200:]), rel=0.15)


@pytest.mark.parametrize("stride", [1, 2])
def test_shuffled_windows_are_put_back_in_order(stride):
    shuffled = RNG.permutation(100)
    assert shuffled[in_time_order(Y[::stride][shuffled])].tolist() == list(range(100))


@pytest.mark.parametrize("targets", [RNG.random((50, 4)), RNG.integers(2, size=(50, 4)), Y[:, :1]])
def test_rows_that_are_not_windows_have_no_order(targets):
    assert in_time_order(targets) is None


def test_the_earliest_windows_are_held_out():
    seen = []
    model = small(max_iter=1, scoring=lambda model, X, y: seen.append(y) or 0.0)
    model.fit(X[EARLY][::-1], Y[EARLY][::-1])
    np.testing.assert_array_equal(np.sort(seen[0], axis=0), np.sort(Y[:20], axis=0))
