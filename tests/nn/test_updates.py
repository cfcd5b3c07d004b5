"""Clipping, optimisers and weight averaging."""

import numpy as np
import pytest

from skrnn._nn.averaging import POWER, Average
from skrnn._nn.linear import dropout_mask
from skrnn._nn.optimizers import SGD, Adam, add_l2_gradient, clip_norm
from skrnn._nn.types import RowGradient, sum_by_row


@pytest.mark.parametrize(
    ("ceiling", "floor", "norm"), [(1, None, 1), (10, None, 5), (None, 20, 20), (9, 2, 5)]
)
def test_clipping_rescales_the_whole_gradient_and_keeps_its_direction(ceiling, floor, norm):
    gradients = {"a": np.array([3.0]), "b": RowGradient(np.array([7]), np.array([[-4.0]]))}
    assert clip_norm(gradients, ceiling, floor) == 5
    np.testing.assert_allclose(gradients["a"], 0.6 * norm)
    np.testing.assert_allclose(gradients["b"].values, -0.8 * norm)


def test_a_zero_gradient_stays_zero():
    gradients = {"a": np.zeros(3)}
    assert clip_norm(gradients, 5, 1) == 0
    assert not gradients["a"].any()


@pytest.mark.parametrize("size", [1e30, 1e-30])
def test_clipping_survives_squares_beyond_float32(size):
    gradients = {"a": np.full(4, size, np.float32)}
    with np.errstate(over="ignore"):
        clip_norm(gradients, 2, 2)
    np.testing.assert_allclose(gradients["a"], 1, rtol=1e-6)


@pytest.mark.parametrize(("ours", "theirs"), [(SGD, "SGD"), (Adam, "Adam")])
def test_updates_with_a_penalty_equal_pytorchs(ours, theirs):
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    weights, optimizer = {"w": rng.standard_normal((4, 3))}, ours()
    expected = torch.tensor(weights["w"], requires_grad=True)
    peer = getattr(torch.optim, theirs)([expected], lr=0.1, weight_decay=0.01)
    for gradient in rng.standard_normal((20, 4, 3)):
        expected.grad = torch.tensor(gradient)
        peer.step()
        gradients = {"w": gradient.copy()}
        add_l2_gradient(gradients, weights, 0.01)
        optimizer.update(weights, gradients, 0.1)
    np.testing.assert_allclose(weights["w"], expected.detach().numpy())


@pytest.mark.parametrize("shape", [(0, 3), (50,), (50, 1), (50, 3), (3000, 20)])
def test_gradients_of_a_repeated_row_are_summed(shape):
    rng = np.random.default_rng(0)
    rows, values = rng.integers(40, size=shape[0]), rng.standard_normal(shape)
    summed = sum_by_row(rows, values)
    assert sorted(summed.rows) == sorted(set(rows))
    for row, total in zip(*summed, strict=True):
        np.testing.assert_allclose(total, values[rows == row].sum(axis=0))


def test_only_the_rows_read_are_updated():
    weights, optimizer = {"table": np.zeros((3, 2))}, Adam()
    optimizer.update(weights, {"table": RowGradient(np.array([0]), np.ones((1, 2)))}, 0.1)
    optimizer.update(weights, {"table": RowGradient(np.array([2]), np.ones((1, 2)))}, 0.1)
    np.testing.assert_allclose(weights["table"][:2, 0], [-0.1, 0])
    assert weights["table"][2, 0] < 0


def test_the_lazy_average_equals_the_plain_weighted_one():
    rng = np.random.default_rng(0)
    weights, average, history = {"table": rng.standard_normal((5, 2))}, Average(), []
    for _ in range(70):
        step = RowGradient(rng.permutation(5)[:2], rng.standard_normal((2, 2)))
        weights["table"][step.rows] -= step.values
        average.record(weights, {"table": step})
        history.append(weights["table"].copy())
    expected = np.average(history, axis=0, weights=np.diff(np.arange(71.0) ** POWER))
    np.testing.assert_allclose(average.of(weights)["table"], expected)
    np.testing.assert_allclose(average.latest({"table": expected})["table"], weights["table"])


def test_dropout_drops_its_share_and_keeps_the_mean():
    mask = dropout_mask((301, 333), 0.3, np.random.default_rng(0), np.dtype(np.float32))
    assert np.mean(mask == 0) == pytest.approx(0.3, abs=0.005)
    assert mask.mean() == pytest.approx(1, abs=0.01)
