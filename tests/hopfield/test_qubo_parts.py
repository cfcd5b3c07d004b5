"""Simulated bifurcation, crossover and the descent by pairs, each without the others' help."""

import itertools
import math

import numpy as np
import pytest
from scipy import sparse

from skrnn.hopfield._qubo.bifurcation import Bifurcation
from skrnn.hopfield._qubo.network import QuboNetwork
from skrnn.hopfield._qubo.search import crossover


def bifurcate(Q):
    """The value of Q at the end of each of 8 restarts."""
    network, rng = QuboNetwork(Q), np.random.default_rng(0)
    x = rng.integers(2, size=(network.n_units, 8))
    x = Bifurcation(network, math.inf).run(x, np.linspace(0, 1, 300), rng)[network.unit_of_variable]
    return np.sum(x * (Q @ x), axis=0)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("n_parts", "density"), [(1, 0.5), (1, 0.9), (2, 0.5), (6, 0.5)])
def test_bifurcation_cuts_graphs_whose_units_would_all_swing_together(n_parts, density, container):
    part = np.triu(np.random.default_rng(0).random((80, 80)) < density, 1)
    edges = np.kron(np.eye(n_parts), part + part.T)
    cuts = -bifurcate(container(edges - np.diag(edges.sum(axis=1))))
    # A large random graph's best cut exceeds half its edges by this, with Parisi's constant.
    surplus = 0.763 * np.sqrt(density * (1 - density) * 80**3) / 2
    assert cuts.min() / n_parts >= part.sum() / 2 + 0.8 * surplus


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
def test_bifurcation_follows_linear_terms_at_any_scale(scale):
    Q = scale * np.random.default_rng(0).normal(size=(12, 12))
    states = np.array(list(itertools.product([0, 1], repeat=12)))
    assert bifurcate(Q).min() / np.vecdot(states @ Q, states).min() == pytest.approx(1)


def test_bifurcation_solves_weak_terms_beside_strong_ones():
    path = sparse.diags_array([np.ones(7), np.ones(7)], offsets=[1, -1])
    cut = path - sparse.diags_array(path.sum(axis=1))
    assert bifurcate(sparse.csr_array(sparse.block_diag([cut, 1e8 * cut]))).min() == -7e8 - 7


@pytest.mark.parametrize("seed", range(5))
def test_crossover_is_as_good_as_the_better_parent_in_each_separate_part(seed):
    rng = np.random.default_rng(seed)
    blocks, parents = rng.normal(size=(20, 4, 4)), rng.integers(2, size=(2, 20, 4)).astype(float)
    network = QuboNetwork(sparse.csr_array(sparse.block_diag(list(map(sparse.csr_array, blocks)))))
    in_units = parents.reshape(2, -1)[:, np.argsort(network.unit_of_variable)]
    child = crossover(network, *in_units)[network.unit_of_variable].reshape(1, 20, 4)
    family = np.concatenate([child, parents])
    of_child, *of_parents = np.einsum("sbi,bij,sbj->sb", family, blocks, family)
    assert (of_child <= np.min(of_parents, axis=0) + 1e-12).all()


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("seed", range(5))
def test_after_descent_by_pairs_no_one_or_two_flips_help(seed, container):
    rng = np.random.default_rng(seed)
    Q = rng.normal(size=(70, 70)) * (rng.random((70, 70)) < 0.2)
    network = QuboNetwork(container(Q))
    x = network.descend_by_pairs(network.descend(np.zeros(70)))[network.unit_of_variable].astype(
        bool
    )
    one = np.eye(70, dtype=bool)
    neighbours = x ^ (one[:, None] | one)
    assert np.vecdot(neighbours @ Q, neighbours).min() >= x @ Q @ x


def test_descent_by_pairs_passes_over_an_unconnected_unit_beside_a_gain_within_rounding():
    Q = np.array([[-1, 0.3, 0], [0, -0.1 - 0.2, 0], [0, 0, 0]])
    network = QuboNetwork(Q)
    start = np.array([1.0, 0, 0])[np.argsort(network.unit_of_variable)]
    assert network.energy(network.descend_by_pairs(start)) == pytest.approx(-1)
