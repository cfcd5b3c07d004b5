import itertools

import numpy as np
import pytest
from scipy.special import log_softmax, softmax

from skrnn._nn.sampled_softmax import exact_log_probs, inclusion_probs, sampled_softmax
from tests.support.gradients import assert_gradients_match, dense

TARGETS = np.array([0, 3, 3, 5])


@pytest.fixture
def arrays():
    rng = np.random.default_rng(0)
    shapes = {"table": (6, 3), "bias": (6,), "states": (4, 3)}
    return {name: rng.standard_normal(shape) for name, shape in shapes.items()}


def test_with_every_class_certain_it_is_the_full_softmax(arrays):
    logits = arrays["states"] @ arrays["table"].T + arrays["bias"]
    expected = log_softmax(logits, axis=1)[np.arange(4), TARGETS]
    loss, _ = sampled_softmax(**arrays, targets=TARGETS, negatives=np.arange(6), q=np.ones(6))
    assert loss == pytest.approx(-expected.sum())
    np.testing.assert_allclose(exact_log_probs(**arrays, targets=TARGETS), expected)


@pytest.mark.parametrize("negatives", [[1, 3, 4], [3], []])
def test_gradients_match_finite_differences(arrays, negatives):
    given = {"targets": TARGETS, "negatives": np.array(negatives, int), "q": np.linspace(1, 0.1, 6)}
    gradients = sampled_softmax(**arrays, **given)[1]._asdict()
    assert_gradients_match(lambda: sampled_softmax(**arrays, **given)[0], arrays, gradients)


def test_the_true_distribution_is_where_the_expected_gradient_is_zero():
    bias, q = np.array([1.0, 0.0, -1.0, 0.5]), np.array([0.9, 0.2, 0.5, 0.1])
    expected_gradient = np.zeros(4)
    for target, *drawn in itertools.product(range(4), *[[False, True]] * 4):
        _, gradients = sampled_softmax(
            np.zeros((4, 1)),
            bias,
            np.zeros((1, 1)),
            np.array([target]),
            np.flatnonzero(drawn),
            q,
        )
        probability = softmax(bias)[target] * np.where(drawn, q, 1 - q).prod()
        expected_gradient += probability * dense(gradients.bias, bias)
    np.testing.assert_allclose(expected_gradient, 0, atol=1e-12)


def test_inclusion_probs_are_proportional_up_to_certainty():
    np.testing.assert_allclose(inclusion_probs(np.array([1.0, 100, 2, 1]), 2), [0.25, 1, 0.5, 0.25])
    np.testing.assert_array_equal(inclusion_probs(np.array([1.0, 100]), 5), 1)


def test_huge_logits_give_finite_results(arrays):
    arrays["table"] *= 1e4
    assert np.isfinite(exact_log_probs(**arrays, targets=TARGETS)).all()
    loss, gradients = sampled_softmax(
        **arrays, targets=TARGETS, negatives=np.arange(3), q=np.ones(6)
    )
    assert np.isfinite(loss + gradients.states).all()
