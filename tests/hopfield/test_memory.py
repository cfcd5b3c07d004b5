import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer

from skrnn.hopfield import HopfieldMemory
from tests.support.conformance import assert_passes_every_check

RULES = ["auto", "pseudo_inverse", "hebb", "storkey", "dense"]
UPDATES = ["random", "sequential", "synchronous"]
TRIANGLE = [[0, 5, 3], [5, 0, 2], [3, 2, 0]]
overloaded = pytest.mark.filterwarnings("ignore::UserWarning")


def random_signs(count, units, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], (count, units))


def with_flips(patterns, count):
    cues = patterns.copy()
    for seed, cue in enumerate(cues):
        cue[np.random.default_rng(seed).permutation(len(cue))[:count]] *= -1
    return cues


def random_weights(units, seed):
    upper = np.triu(np.random.default_rng(seed).integers(-3, 4, (units, units)), 1)
    return upper + upper.T


@overloaded
@pytest.mark.parametrize("rule", RULES)
def test_passes_every_estimator_check(rule):
    assert_passes_every_check(HopfieldMemory(rule=rule), at_least=44)


def test_three_unit_example_flips_its_first_unit_and_settles():
    memory = HopfieldMemory.from_weights(TRIANGLE, update="sequential")
    assert_array_equal(memory.energy([[1, -1, 1]]), [4])
    states, energies = memory.trajectory([1, -1, 1])
    assert_array_equal(states, [[1, -1, 1], [-1, -1, 1], [-1, -1, -1]])
    assert_array_equal(energies, [4, 0, -10])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("update", ["random", "sequential"])
def test_each_flip_lowers_the_energy_and_recall_ends_where_the_trajectory_does(update, seed):
    W, cue = random_weights(70, seed), random_signs(1, 70, seed)
    memory = HopfieldMemory.from_weights(W, update=update, random_state=seed)
    states, energies = memory.trajectory(cue)
    assert_array_equal(energies, [-x @ np.triu(W) @ x for x in states])
    assert np.all(np.diff(energies) < 0)
    assert np.all((states[1:] != states[:-1]).sum(axis=1) == 1)
    assert 0 < len(states) - 1 <= np.abs(W).max() * 70 * 69
    assert np.all(states[-1] * (W @ states[-1]) >= 0)
    assert_array_equal(memory.predict(cue), states[-1:])


def test_a_batch_equals_the_plain_loop_over_cues_and_units():
    W, cues = random_weights(150, 0), random_signs(8, 150)
    expected = cues.copy()
    for x in expected:
        while np.any(x * (W @ x) < 0):
            for i in range(150):
                x[i] = np.sign(W[i] @ x) or x[i]
    assert_array_equal(HopfieldMemory.from_weights(W, update="sequential").predict(cues), expected)


def test_a_synchronous_cycle_is_detected():
    memory = HopfieldMemory.from_weights([[0, 1], [1, 0]], update="synchronous", max_sweeps=10**9)
    with pytest.warns(ConvergenceWarning, match="1 of 2 cues.*cycle"):
        assert_array_equal(memory.predict([[1, -1], [1, 1]]), [[1, -1], [1, 1]])
    assert_array_equal(memory.trajectory([1, -1]).states, [[1, -1], [-1, 1], [1, -1]])


def test_running_out_of_sweeps_warns():
    memory = HopfieldMemory.from_weights(random_weights(80, 0), max_sweeps=1, random_state=0)
    with pytest.warns(ConvergenceWarning, match="max_sweeps=1"):
        memory.predict(random_signs(5, 80))


def test_hebb_weights_are_the_sums_of_products():
    X = random_signs(2, 30)
    expected = sum(np.outer(x, x) - np.eye(30) for x in X) / 29
    assert_allclose(HopfieldMemory(rule="hebb").fit(X).weights_, expected)


@overloaded
def test_storkey_weights_follow_the_papers_formula():
    n, X = 9, random_signs(4, 9)
    W = np.zeros((n, n))
    for x in X:
        old = W.copy()
        for i, j in itertools.permutations(range(n), 2):
            h_ij, h_ji = (
                sum(old[a, k] * x[k] for k in range(n) if k not in (i, j)) for a in (i, j)
            )
            W[i, j] += (x[i] * x[j] - x[i] * h_ji - h_ij * x[j]) / n
    assert_allclose(HopfieldMemory(rule="storkey").fit(X).weights_, W, atol=1e-12)


def test_pseudo_inverse_weights_are_the_projection_without_its_diagonal():
    X = random_signs(6, 20)
    expected = np.linalg.pinv(X) @ X * (1 - np.eye(20))
    memory = HopfieldMemory(rule="pseudo_inverse").fit(np.vstack([X, X[:2]]))
    assert_allclose(memory.weights_, expected, atol=1e-12)


def test_a_dense_step_on_binary_patterns_is_attention():
    X, cue = random_signs(30, 16), random_signs(1, 16, seed=1)[0]
    memory = HopfieldMemory(rule="dense", beta=0.7, max_sweeps=1)
    with pytest.warns(UserWarning, match="Increase beta"):
        memory.fit(X)
    states, energies = memory.trajectory(cue)
    step = softmax(0.7 * X @ cue) @ X
    assert_array_equal(states[1], np.sign(step))
    paper = [x @ x / 2 - np.log(np.exp(0.7 * X @ x).sum()) / 0.7 + 16 / 2 for x in (cue, step)]
    assert_allclose(energies, paper)


@overloaded
@pytest.mark.parametrize("seed", range(5))
def test_dense_energy_never_rises(seed):
    rng = np.random.default_rng(seed)
    memory = HopfieldMemory(rule="dense", beta=2.0).fit(rng.random((40, 6)))
    cue = rng.random((1, 6))
    states, energies = memory.trajectory(cue)
    assert len(energies) > 2
    assert np.all(np.diff(energies) < 1e-12)
    assert_allclose(memory.predict(cue), states[-1:])


@pytest.mark.parametrize(("rule", "update"), list(itertools.product(RULES, UPDATES)))
def test_noise_is_corrected(rule, update):
    X = random_signs(6, 120)
    memory = HopfieldMemory(rule=rule, update=update, random_state=0).fit(X)
    assert_array_equal(memory.predict(with_flips(X, 15)), X)


def test_the_dense_rule_holds_ten_times_as_many_patterns_as_units():
    X = random_signs(1000, 100)
    assert_array_equal(HopfieldMemory(rule="dense").fit(X).predict(with_flips(X, 10)), X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [10, 30, 40, 50, 60, 80, 500])
def test_the_default_rule_corrects_noise_at_any_load(count):
    X = random_signs(count, 100)
    recalled = HopfieldMemory(random_state=0).fit(X).predict(with_flips(X, 10))
    assert (recalled == X).all(axis=1).mean() >= 0.85


def test_the_default_rule_is_the_pseudo_inverse_where_that_holds_the_patterns():
    for X in (random_signs(30, 100), np.tile(random_signs(3, 40), (20, 1))):
        expected = np.linalg.pinv(X) @ X * (1 - np.eye(X.shape[1]))
        assert_allclose(HopfieldMemory().fit(X).weights_, expected, atol=1e-12)


def test_the_default_rule_allows_for_correlation_and_for_patterns_added_later():
    X, memory = np.where(load_digits().data[:30] > 8, 1, -1), HopfieldMemory()
    assert hasattr(memory.partial_fit(X[:5]), "weights_")
    assert_array_equal(memory.partial_fit(X[5:]).predict(with_flips(X, 3)), X)


def test_the_default_rule_needs_no_weights_for_very_many_units():
    X = random_signs(2, 100_000)
    assert_array_equal(HopfieldMemory().fit(X).predict(with_flips(X, 999)), X)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("step", [2, 0.05])
def test_two_close_patterns_among_thousands_stay_apart(step):
    X = random_signs(2100, 200).astype(float)
    X[1] = X[0]
    X[1, 0] -= step * X[0, 0]
    assert_array_equal(HopfieldMemory().fit(X).predict(X[:2]), X[:2])


def test_correlated_patterns_are_kept_by_default_and_hebb_warns():
    X = np.repeat(random_signs(1, 100), 3, axis=0)
    for k in range(3):
        X[k, 5 * k : 5 * k + 5] *= -1
    with warnings.catch_warnings(action="error"):
        assert_array_equal(HopfieldMemory().fit(X).predict(X), X)
    with pytest.warns(UserWarning, match="3 of 3 stored patterns.*auto"):
        HopfieldMemory(rule="hebb").fit(X)


def test_any_twenty_digits_are_fixed_points():
    for X in np.split(load_digits().data[:400] > 8, 20):
        assert_array_equal(HopfieldMemory(rule="pseudo_inverse").fit(X).predict(X), X)


def test_a_full_pseudo_inverse_warns_that_it_corrects_nothing():
    with pytest.warns(UserWarning, match="too many for 10 units"):
        HopfieldMemory(rule="pseudo_inverse").fit(random_signs(30, 10))


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(
    "levels", [[0, 1], [False, True], [-1.0, 1.0], np.uint8([0, 255]), np.int8([-128, 127])]
)
def test_patterns_come_back_in_the_callers_encoding(rule, levels):
    signs, levels = random_signs(3, 60), np.array(levels)
    X, cues = (levels[(x + 1) // 2] for x in (signs, with_flips(signs, 5)))
    assert_array_equal(
        HopfieldMemory(rule=rule, random_state=0).fit(X).predict(cues), X, strict=True
    )


@pytest.mark.parametrize("top", [1.0, 255.0])
def test_grey_images_come_back_exactly_by_default(top):
    X = load_digits().data[:200] * top / 16
    noisy = X + np.random.default_rng(0).normal(0, 0.05 * top, X.shape)
    assert_array_equal(HopfieldMemory().fit(X).predict(noisy), X)


def test_a_dim_pattern_is_not_captured_by_a_bright_one():
    X = np.array([[0.6, 0.6, 0.4], [1, 1, 0]])
    assert_array_equal(HopfieldMemory(rule="dense").fit(X).predict(X), X)


@pytest.mark.parametrize("rule", ["pseudo_inverse", "dense"])
def test_binarize_sets_the_threshold(rule):
    memory = HopfieldMemory(rule=rule, binarize=1).fit([[0, 2, 9, 1]])
    assert_array_equal(memory.predict([[0, 2, 9, 1]]), [[0, 9, 9, 0]])


@pytest.mark.parametrize(("value", "other"), [(1, 0), (1, -1), (0, 1), (-1, 1), (255, 0)])
def test_a_pattern_of_one_value_is_recalled(value, other):
    memory = HopfieldMemory().fit([[value] * 6])
    assert_array_equal(memory.predict([[other] + [value] * 5]), [[value] * 6])


@pytest.mark.parametrize("rule", RULES)
def test_completion_ignores_what_the_unknown_units_hold(rule):
    X, known = random_signs(4, 120), np.arange(120) < 45
    memory = HopfieldMemory(rule=rule, random_state=0).fit(X)
    for filler in (np.nan, -X):
        assert_array_equal(memory.recall(np.where(known, X, filler), known=known), X)
    masked = np.ma.array(np.where(known, X, 999), mask=np.tile(~known, (4, 1)))
    assert_array_equal(memory.recall(masked, known=~masked.mask), X)


@pytest.mark.parametrize(("rule", "update"), list(itertools.product(RULES, UPDATES)))
def test_known_units_stay_clamped_even_when_wrong(rule, update):
    X = random_signs(3, 120)
    known = np.random.default_rng(1).random(X.shape) < 0.6
    cues = with_flips(X, 6)
    memory = HopfieldMemory(rule=rule, update=update, random_state=0).fit(X)
    assert_array_equal(memory.recall(cues, known=known), np.where(known, cues, X))
    assert_array_equal(memory.trajectory(cues[0], known[0]).states[-1], np.where(known, cues, X)[0])


@overloaded
@pytest.mark.parametrize("rule", RULES)
def test_partial_fit_equals_one_fit_even_as_the_range_grows(rule):
    X = np.random.default_rng(0).random((6, 40)) * [[1], [1], [0.9], [0.9], [1.3], [1.3]]
    whole, parts = (HopfieldMemory(rule=rule, random_state=0) for _ in range(2))
    for count in (2, 4, 6):
        parts.partial_fit(X[count - 2 : count])
        assert_allclose(parts.energy(X), whole.fit(X[:count]).energy(X), atol=1e-9)


def test_refitting_with_another_rule_drops_the_old_ones_attributes():
    memory = HopfieldMemory().fit(random_signs(2, 20))
    assert not hasattr(memory.set_params(rule="dense").fit(random_signs(2, 20)), "weights_")
    assert not hasattr(memory.set_params(rule="hebb").fit(random_signs(2, 20)), "beta_")


def test_a_network_that_does_nothing_scores_only_the_bits_left_unflipped():
    assert HopfieldMemory.from_weights(np.zeros((50, 50))).score(random_signs(9, 50)) == 0.9


@overloaded
def test_grid_search_over_a_pipeline_rejects_hebb_for_digits():
    X, rows = load_digits().data[:10], np.arange(10)
    pipeline = make_pipeline(Binarizer(threshold=8), HopfieldMemory(random_state=0))
    grid = {"hopfieldmemory__rule": ["hebb", "pseudo_inverse"]}
    search = GridSearchCV(pipeline, grid, cv=[(rows, rows)]).fit(X)
    assert search.best_params_ == {"hopfieldmemory__rule": "pseudo_inverse"}
    assert search.best_score_ > 0.95


def test_a_frame_keeps_its_column_names():
    frame = pd.DataFrame([[1, 1, 0, 0]], columns=list("abcd"))
    recalled = HopfieldMemory().set_output(transform="pandas").fit_transform(frame)
    pd.testing.assert_frame_equal(recalled, frame)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.from_weights([[0, 1], [2, 0]]), "symmetric"),
        (lambda m: m.from_weights([[1, 1], [1, 0]]), "zero diagonal"),
        (lambda m: m.from_weights([[0, 1, 2]]), "square"),
        (lambda m: m.from_weights(TRIANGLE, rule="dense"), "no weights"),
        (lambda m: m.partial_fit([[1, 1, 1]]), "from_weights"),
        (lambda m: m.recall([[1, 1, 1]], known=[True]), "mask of shape"),
        (lambda m: m.recall([[1, 1, 1]], known=[0, 1, 2]), "not a list of units"),
        (lambda m: m.recall([[np.nan, 1, 1]], known=[1, 1, 0]), "NaN"),
        (lambda m: m.trajectory(np.ones((2, 3))), "one cue"),
        (lambda m: m.set_params(rule="hebb").fit(np.ones((1, 10**5))), "limit is 16,384.*dense"),
        (lambda m: m.fit(np.ma.masked_equal(TRIANGLE, 2)), r"X\[1, 2\] is masked"),
        (lambda m: m.from_weights(np.ma.masked_equal(TRIANGLE, 2)), r"W\[1, 2\] is masked"),
        (lambda m: m.predict([np.ma.masked_equal([1, 1, 9], 9)]), r"X\[0, 2\] is masked.*known"),
        (lambda m: m.trajectory(np.ma.masked_equal([1, 9, 1], 9), [1, 1, 0]), "is masked"),
    ],
)
def test_bad_input_is_refused_by_name(call, message):
    with pytest.raises(ValueError, match=message):
        call(HopfieldMemory.from_weights(TRIANGLE))
