import numpy as np
import pytest

from skrnn import RNNRegressor
from tests.support.conformance import assert_passes_every_check
from tests.support.corpora import reviews
from tests.support.text_checks import assert_conforms_on


def small(**parameters):
    return RNNRegressor(**{"hidden_size": 8, "max_iter": 20, "random_state": 0} | parameters)


def test_the_defaults_pass_every_estimator_check():
    assert_passes_every_check(RNNRegressor(), at_least=58)


def test_the_same_checks_hold_on_text():
    X, labels = reviews(40)
    assert_conforms_on(small(max_iter=2), X, 1.0 * (labels == "pos"), "predict")


def test_learns_ratings_from_text():
    (X, y), (new_X, new_y) = reviews(100), reviews(40, seed=1)
    model = small().fit(X, np.where(y == "pos", 5, 1))
    assert model.score(new_X, np.where(new_y == "pos", 5, 1)) > 0.8


def test_learns_several_outputs_of_ragged_series_in_any_units():
    rng = np.random.default_rng(0)
    X = [1e6 + 1e3 * rng.standard_normal((n, 2)) for n in rng.integers(2, 7, 400)]
    y = np.array([[1e-9 * steps[0, 0], steps[-1, 1]] for steps in X])
    model = small(pooling="last", learning_rate_init=0.02).fit(X[:300], y[:300])
    assert model.predict(X[300:]).shape == (100, 2)
    assert model.score(X[300:], y[300:]) > 0.95


def test_partial_fit_refuses_another_number_of_outputs():
    model = small().partial_fit(["a", "b"], [1, 2])
    with pytest.raises(ValueError, match="2 outputs, but the network has 1"):
        model.partial_fit(["a", "b"], [[1, 2], [3, 4]])


def test_a_wild_target_late_in_a_stream_does_not_undo_what_was_learned():
    rng = np.random.default_rng(0)
    ids, values = rng.integers(30, size=(1400, 6)), rng.normal(size=30)
    y = values[ids].sum(axis=1)
    model = RNNRegressor(hidden_size=2, input_type="tokens", random_state=0).fit(
        ids[:1200], y[:1200]
    )
    model.partial_fit(ids[1200:1300], np.append(1e12, y[1201:1300]))
    assert model.score(ids[1300:], y[1300:]) > 0.85
