import itertools
import math

import numpy as np
import pytest
from scipy import sparse

from skrnn.hopfield import minimize_qubo

STATES = np.array(list(itertools.product([0, 1], repeat=12)))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["general", "triangular", "sparse", "wide", "tiny"])
def test_the_minimum_is_that_of_brute_force(kind, seed):
    rng = np.random.default_rng(seed)
    Q = rng.normal(size=(12, 12))
    Q = {
        "general": Q,
        "triangular": np.triu(np.rint(5 * Q)),
        "sparse": Q * (rng.random(Q.shape) < 0.06),
        "wide": Q * 10 ** rng.uniform(-3, 3, Q.shape),
        "tiny": Q * 1e-30,
    }[kind]
    result = minimize_qubo(sparse.coo_matrix(Q) if kind == "sparse" else Q, random_state=seed)
    lowest = np.vecdot(STATES @ Q, STATES).min()
    np.testing.assert_allclose([result.fun, result.x @ Q @ result.x], lowest)
    assert result.success


def test_the_maximum_cut_of_a_grid_takes_every_edge():
    line = sparse.eye_array(16, k=1)
    edges = sparse.kronsum(line, line)
    degrees = sparse.diags_array((edges + edges.T).sum(axis=1))
    assert minimize_qubo(2 * edges - degrees, random_state=0).fun == -2 * 16 * 15


def test_the_container_does_not_change_the_result():
    Q = np.random.default_rng(0).normal(size=(40, 40))
    dense, packed = (
        minimize_qubo(kind(Q), n_init=1, n_sweeps=2, random_state=0).x
        for kind in (np.array, sparse.csc_array)
    )
    np.testing.assert_array_equal(dense, packed)


@pytest.mark.parametrize("density", [0.04, 1])
@pytest.mark.parametrize("seed", range(10))
def test_descent_ends_where_no_flip_beats_rounding_whatever_the_magnitudes(seed, density):
    rng = np.random.default_rng(seed)
    Q = rng.choice([0.1, 1, 2**31 - 1, 1e18], (30, 30)) * rng.choice([-1, 1], (30, 30))
    Q *= rng.random(Q.shape) < density
    x = minimize_qubo(Q, n_init=2, n_sweeps=1, random_state=seed).x
    for unit, terms in enumerate(np.hstack([Q, Q.T])):
        others = np.where(np.arange(30) == unit, 0.5, x)
        change = (1 - 2 * x[unit]) * math.fsum(terms * np.tile(others, 2))
        assert change >= -1e-13 * np.abs(terms).sum()


def test_out_of_time_it_says_so_and_still_ends_where_no_flip_helps():
    Q = np.random.default_rng(0).normal(size=(30, 30))
    result = minimize_qubo(Q, n_sweeps=10**9, n_init=10**9, max_time=0.01)
    assert not result.success
    assert "max_time" in result.message
    assert all(x @ Q @ x >= result.fun for x in result.x ^ np.eye(30, dtype=int))


@pytest.mark.parametrize(("Q", "lowest"), [([[-1]], -1), ([[2]], 0), (np.zeros((3, 3)), 0)])
def test_trivial_problems(Q, lowest):
    assert minimize_qubo(Q).fun == lowest


@pytest.mark.parametrize(
    ("Q", "options", "message"),
    [
        (np.ones((2, 3)), {}, "square"),
        ([[np.nan]], {}, "NaN"),
        ([[1e300]], {}, "overflow"),
        ([[1]], {"n_init": 0}, "n_init"),
        (np.broadcast_to(1.0, (10**6, 10**6)), {}, "limit is 8,192.*sparse"),
        (sparse.coo_array((10**10, 10**10)), {}, "limit is 10,000,000"),
    ],
)
def test_bad_input_is_refused_by_name(Q, options, message):
    with pytest.raises(ValueError, match=message):
        minimize_qubo(Q, **options)
