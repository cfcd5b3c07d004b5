import itertools
import math

import numpy as np
import pytest
from joblib import parallel_config
from scipy import sparse

from skrnn.hopfield import minimize_qubo
from skrnn.hopfield._qubo.network import QuboNetwork

STATES = np.array(list(itertools.product([0, 1], repeat=12)))


@pytest.mark.parametrize(
    ("seed", "kind"), list(enumerate(["general", "triangular", "sparse", "wide", "tiny"]))
)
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


def test_a_dict_is_answered_by_label_and_adds_up_both_orders_of_a_pair():
    Q = {(7, 7): -3, ("a", "a"): -2, (None, (1, 2)): -1, (7, "a"): 1.5, ("a", 7): 1.5}
    result = minimize_qubo(Q, random_state=0)
    assert (result.x, result.fun) == ({7: 1, "a": 0, None: 1, (1, 2): 1}, -4)


def test_a_dok_matrix_is_a_matrix_though_it_is_a_dict():
    Q = sparse.dok_array(np.diag([0.0, 1, -1]))
    assert minimize_qubo(Q, random_state=0).x[1:].tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_a_model_of_dimods_has_the_minimum_that_dimod_finds(seed):
    dimod = pytest.importorskip("dimod")
    labels = [3, 0, "a", "b", ("a", 1), (0, 3), frozenset("xy"), 2.5, -1]
    model = dimod.generators.gnp_random_bqm(labels, 0.6, "SPIN", random_state=seed)
    model.scale(-1 if seed else 1)
    Q, offset = model.to_qubo()
    result = minimize_qubo(Q, random_state=seed)
    assert result.fun == pytest.approx(dimod.qubo_energy(result.x, Q))
    assert result.fun + offset == pytest.approx(dimod.ExactSolver().sample(model).first.energy)
    with pytest.raises(ValueError, match="to_qubo"):
        minimize_qubo(model)


@pytest.mark.parametrize("density", [0.04, 1])
def test_n_jobs_does_not_change_the_result(density):
    rng = np.random.default_rng(0)
    Q = rng.normal(size=(60, 60)) * (rng.random((60, 60)) < density)
    options = {"n_init": 130, "n_sweeps": 2, "random_state": 0}
    with parallel_config("threading"):
        one, two = (minimize_qubo(Q, n_jobs=n_jobs, **options) for n_jobs in (1, 2))
    assert (one.x.tolist(), one.nit) == (two.x.tolist(), two.nit)
    assert one.nit == 260


@pytest.mark.parametrize(("n_groups", "penalty"), [(5, 2), (40, 1e3), (5, 1e9), (40, 1e9)])
def test_costs_are_seen_under_one_hot_penalties_of_any_size(n_groups, penalty):
    costs = np.random.default_rng(0).random((n_groups, 8))
    one_hot = np.kron(np.eye(n_groups), np.ones((8, 8)) - 2 * np.eye(8))
    x = minimize_qubo(penalty * one_hot + np.diag(costs.ravel()), n_init=2, random_state=0).x
    np.testing.assert_array_equal(x.reshape(costs.shape), np.eye(8)[costs.argmin(axis=1)])


@pytest.mark.parametrize(("apart", "step"), [(2, 1), (2, -1), (4, 1)])
def test_slots_with_sorted_rewards_take_a_few_moves_each(monkeypatch, apart, step):
    rewards, calls, move = np.arange(1.0, 2001)[::step], itertools.count(), QuboNetwork._move
    monkeypatch.setattr(QuboNetwork, "_move", lambda *args: (next(calls), move(*args))[1])
    clashes = [np.full(2000 - gap, 6000.0) for gap in range(1, apart)]
    Q = sparse.diags_array([-rewards, *clashes], offsets=range(apart))
    result = minimize_qubo(Q, n_init=4, random_state=0)
    assert result.fun == -sum(range(2000, 0, -apart))
    assert next(calls) < 15 * 2000


@pytest.mark.parametrize(("Q", "lowest"), [([[-1]], -1), ([[2]], 0), (np.zeros((3, 3)), 0)])
def test_trivial_problems(Q, lowest):
    assert minimize_qubo(Q).fun == lowest


@pytest.mark.parametrize(
    ("Q", "options", "message"),
    [
        (np.ones((2, 3)), {}, "square"),
        ([[np.nan]], {}, "NaN"),
        (np.ma.masked_equal([[1, 9], [0, 1]], 9), {}, r"Q\[0, 1\] is masked"),
        ([[1e300]], {}, "overflow"),
        ([[1]], {"n_init": 0}, "n_init"),
        ([[1]], {"n_sweeps": "many"}, "n_sweeps"),
        ([[1]], {"n_jobs": 0}, "n_jobs"),
        ({}, {}, "empty"),
        ({"ab": 1}, {}, "key 'ab'.*pair"),
        ({(0, 1, 2): 1}, {}, r"key \(0, 1, 2\).*pair"),
        ({("a", "b"): "1"}, {}, r"Q\[\('a', 'b'\)\] is '1'"),
        ({(0, 0): 1, (0, 1): np.nan}, {}, r"Q\[\(0, 1\)\] is nan"),
        ({(0, 1): None}, {}, "is None"),
        (({(0, 1): 1}, 0.5), {}, r"pass Q\[0\]"),
        (np.broadcast_to(1.0, (10**6, 10**6)), {}, "limit is 8,192.*sparse"),
        (sparse.coo_array((10**10, 10**10)), {}, "limit is 10,000,000"),
    ],
)
def test_bad_input_is_refused_by_name(Q, options, message):
    with pytest.raises(ValueError, match=message):
        minimize_qubo(Q, **options)
