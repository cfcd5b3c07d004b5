"""How the classifier reads a series, and what it learns from a few."""

import numpy as np
from scipy.ndimage import convolve1d

from skrnn import RNNSentimentClassifier
from skrnn._input.sequences import Kind, Sequences
from skrnn._preprocessing.patches import PatchPreprocessor
from skrnn.inspection import running_scores, token_importance

RNG = np.random.default_rng(0)


def bumps(n_rows, length=200):
    """A narrow or a wide bump, anywhere on a noisy slope."""
    y, time = np.arange(n_rows) % 2, np.arange(length)
    centres, slopes = RNG.uniform(20, length - 20, (n_rows, 1)), RNG.normal(0, 0.01, (n_rows, 1))
    X = np.exp(-(((time - centres) / (3 + 6 * y[:, None])) ** 2)) + slopes * time
    return (X + RNG.normal(0, 0.1, X.shape))[:, :, None], y


def test_a_step_reads_its_readings_its_place_and_the_extremes_of_each_shape():
    def filtered(x, kernel):
        return convolve1d(x, kernel, mode="nearest")

    rows = [RNG.standard_normal((n, 1)) for n in (11, 0, 7)]
    patches = PatchPreprocessor(size=3, n_lags=2).rows(Sequences(Kind.NUMERIC, rows))
    for row, steps in zip(rows, patches.series, strict=True):
        x = row[:, 0]
        smooth = filtered(x, [0.25, 0.5, 0.25])
        shapes = [x, filtered(x, [1, -1, 0]), filtered(x, [1, -2, 1])]
        shapes += [filtered(smooth, [1, 0, 0, 0, -1]), filtered(smooth, [1, 0, -2, 0, 1])]
        assert len(steps) == np.ceil(len(x) / 3)
        for i, step in enumerate(steps):
            readings = np.append(x, [x[-1]] * 2)[3 * i : 3 * i + 3]
            extremes = [f(shape[3 * i : 3 * i + 3]) for shape in shapes for f in (min, max)]
            np.testing.assert_allclose(step, [*readings, (i + 0.5) / len(steps), *extremes])


def test_the_defaults_learn_a_shape_from_thirty_rows_with_gaps():
    X, y = bumps(130)
    X[RNG.random(X.shape) < 0.1] = np.nan
    model = RNNSentimentClassifier(random_state=0).fit(X[:30], y[:30])
    assert model.score(X[30:], y[30:]) >= 0.9


def test_one_long_series_does_not_change_how_the_others_are_cut():
    rows = [*bumps(60, length=48)[0], *bumps(1, length=2400)[0]]
    patches = PatchPreprocessor.for_series(rows)
    assert (patches.size, 2 ** (patches.n_lags - 1)) == (48 / 16, 4)  # lags up to 48 / 8


def test_one_of_many_independent_draws_can_still_decide_the_label():
    X = RNG.standard_normal((700, 40, 1)).astype(np.float32)
    y = X[:, -2, 0] > 0
    model = RNNSentimentClassifier(hidden_size=8, pooling="last", max_iter=8, random_state=0)
    model.set_params(learning_rate_init=0.03)
    assert model.fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.9


def test_states_and_explanations_are_of_each_reading():
    X, y = bumps(8, length=70)
    model = RNNSentimentClassifier(hidden_size=3, max_iter=1).fit(X, y)
    assert [len(states) for states in model.hidden_states([X[0], X[0, :0], X[0, :4]])] == [70, 0, 4]
    whole, *without = model.decision_function([X[0], *(np.delete(X[0], i, 0) for i in range(70))])
    importance = token_importance(model, X[:1], target=1)[0].scores
    np.testing.assert_allclose(importance, whole - np.array(without), atol=1e-9)
    prefixes = model.decision_function([X[0, : i + 1] for i in range(70)])
    np.testing.assert_allclose(running_scores(model, X[:1])[0].scores, prefixes, atol=1e-9)


def test_a_weight_is_as_many_copies_of_a_ragged_row():
    X, y = bumps(6)
    rows, weights = [x[: 30 * (i + 1)] for i, x in enumerate(X)], [9, 1, 1, 1, 1, 2]
    model, copies = RNNSentimentClassifier(max_iter=1, random_state=0), np.arange(6).repeat(weights)
    expected = model.fit([rows[i] for i in copies], y[copies]).predict_proba(rows)
    np.testing.assert_array_equal(model.fit(rows, y, weights).predict_proba(rows), expected)
