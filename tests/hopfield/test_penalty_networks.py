import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist, squareform

from skrnn.hopfield import tsp_weights
from skrnn.hopfield._tsp.penalty_networks import descend, field, relax


def distances(n, seed=0):
    return squareform(pdist(np.random.default_rng(seed).random((n, 2))))


def written_out_energy(x, d, A):
    n = len(x)
    broken = ((x.sum(axis=0) - 1) ** 2).sum() + ((x.sum(axis=1) - 1) ** 2).sum()
    cells = itertools.product(range(n), repeat=3)
    return A / 2 * broken + sum(d[i, j] * x[i, a] * x[j, (a + 1) % n] for i, j, a in cells)


def test_each_weight_is_the_textbooks():
    d = np.random.default_rng(0).random((5, 5))
    weights, bias, constant = tsp_weights(d, 7)
    for i, a, j, b in itertools.product(range(5), repeat=4):
        if (i == j) != (a == b):
            expected = -7
        else:
            expected = -(d[i, j] + d[j, i]) / 2 if (a - b) % 5 in (1, 4) else 0
        assert weights[5 * i + a, 5 * j + b] == pytest.approx(expected)
    assert_array_equal(bias, np.full(25, 7))
    assert constant == 35


@pytest.mark.parametrize("n", [2, 3, 4, 7])
def test_the_weights_give_the_written_out_energy_and_the_structured_field(n):
    d = distances(n)
    weights, bias, constant = tsp_weights(d, 1.5)
    for graded in np.random.default_rng(n).random((10, n, n)):
        assert_allclose(field(graded, d, 1.5).ravel(), weights @ graded.ravel() + bias)
        x = graded.round().ravel()
        energy = -x @ weights @ x / 2 - bias @ x + constant
        assert energy == pytest.approx(written_out_energy(x.reshape(n, n), d, 1.5))


def test_the_energy_of_a_tour_is_its_length():
    d, tour = distances(6), np.array([3, 0, 5, 1, 2, 4])
    weights, bias, constant = tsp_weights(d, 9)
    x = np.eye(6)[:, tour].ravel()
    length = d[tour, np.roll(tour, -1)].sum()
    assert -x @ weights @ x / 2 - bias @ x + constant == pytest.approx(length)


@pytest.mark.parametrize("seed", range(5))
def test_the_discrete_network_descends_to_a_state_that_no_flip_improves(seed):
    rng = np.random.default_rng(seed)
    d = rng.random((6, 6)) * (1 - np.eye(6))
    states, energies = descend(d, 2, rng, math.inf)
    assert np.all(np.diff(energies) <= 0)
    for x, final, A in zip(states, energies[:, -1], (2.1 * d.max(), d.mean()), strict=True):
        assert final == pytest.approx(written_out_energy(x, d, A))
        flips = np.abs(x - np.eye(36).reshape(36, 6, 6))
        assert min(written_out_energy(flipped, d, A) for flipped in flips) >= final - 1e-9
    assert_array_equal(states[0] @ states[0].T, np.eye(6))  # the high penalty allows only tours


def test_the_continuous_network_ends_with_every_unit_on_or_off():
    d = distances(8)
    (v,), (energies,) = relax(d, 1, np.random.default_rng(0), math.inf)
    assert_allclose(v, v.round(), atol=0.05)
    assert energies[-1] == pytest.approx(written_out_energy(v.round(), d, 2.1 * d.max()), rel=0.2)


@pytest.mark.parametrize(
    ("D", "penalty", "message"),
    [
        (np.ones((2, 3)), 1, "square"),
        (np.ones((129, 129)), 1, "limit is 128"),
        (np.ma.masked_equal([[0, 9], [1, 0]], 9), 1, r"D\[0, 1\] is masked"),
        ([[0]], -1, "penalty"),
    ],
)
def test_bad_input_is_refused_by_name(D, penalty, message):
    with pytest.raises(ValueError, match=message):
        tsp_weights(D, penalty)
