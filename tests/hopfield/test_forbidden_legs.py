import itertools
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from skrnn.hopfield import HopfieldTSPSolver
from skrnn.hopfield._tsp.tours import lower_huge_costs

METHODS = ["mean_field", "hopfield_tank", "discrete"]
INF = np.inf
may_use_one = pytest.mark.filterwarnings("ignore:The best tour found uses")


def solve(D, **params):
    return HopfieldTSPSolver(metric="precomputed", n_init=2, random_state=0, **params).fit(D)


def half_forbidden(n, symmetric):
    """Whole distances, and the legs to forbid."""
    rng = np.random.default_rng(0)
    cities, forbidden = 100 * rng.random((n, 2)), rng.random((n, n)) < 0.5
    if symmetric:
        forbidden = np.triu(forbidden) | np.triu(forbidden).T
    return cdist(cities, cities).round(), forbidden


def legs(tour):
    return tour, np.roll(tour, -1)


@may_use_one
@pytest.mark.parametrize(
    ("symmetric", "method", "polish"),
    [(True, "mean_field", True), (True, "hopfield_tank", False), (False, "discrete", True)],
)
def test_any_large_cost_gives_the_tour_that_ten_million_gives(symmetric, method, polish):
    D, forbidden = half_forbidden(20, symmetric)
    expected = solve(np.where(forbidden, 1e7, D), method=method, polish=polish).tour_
    assert not (polish and forbidden[legs(expected)].any())
    for cost in (2**31 - 1, np.int64(2**63 - 1), np.float32(1e18), sys.float_info.max, INF):
        matrix = np.where(forbidden, cost, D.astype(type(cost)))
        assert_array_equal(solve(matrix, method=method, polish=polish).tour_, expected)


def test_a_large_cost_may_be_added_to_the_distance_or_mixed_with_inf():
    D, forbidden = half_forbidden(20, symmetric=False)
    assert_array_equal(solve(D + 1e15 * forbidden).tour_, solve(D + 1e7 * forbidden).tour_)
    mixed = np.where(forbidden, np.random.default_rng(0).choice([1e9, 2e9, 1e18, INF], D.shape), D)
    assert solve(mixed).tour_length_ <= 1.05 * solve(np.where(forbidden, INF, D)).tour_length_


@may_use_one
@pytest.mark.parametrize(("seed", "symmetric"), [(seed, seed % 4 < 2) for seed in range(30)])
def test_the_search_ends_with_a_tour_whatever_magnitudes_the_costs_mix(seed, symmetric):
    rng = np.random.default_rng(seed)
    n = rng.integers(4, 16)
    sizes = rng.choice([0, 1e-9, 0.1, 1, 1e3, 1e7, 2**31 - 1, 2**53, 1e18, INF], rng.integers(2, 6))
    D = rng.choice(sizes, (n, n)) * rng.uniform(1, 1 + seed % 2, (n, n)) + rng.random((n, n))
    if symmetric:
        D = np.triu(D) + np.triu(D, 1).T
    solver = solve(D, method=METHODS[seed % 3])
    assert sorted(solver.tour_) == list(range(n))
    assert solver.tour_length_ == pytest.approx(D[legs(solver.tour_)].sum())
    assert solver.tour_length_ <= solver.network_tour_length_ * (1 + 1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_lowering_huge_costs_keeps_the_order_of_all_tours(seed):
    rng = np.random.default_rng(seed)
    costs = rng.integers(9, size=(5, 5)) + rng.choice([0, 10**3, 10**12], (5, 5))
    lowered = lower_huge_costs(costs.astype(float))
    assert lowered.max() < 1e4
    tours = list(itertools.permutations(range(5)))
    before, after = (np.array([c[legs(tour)].sum() for tour in tours]) for c in (costs, lowered))
    assert_array_equal(before[:, None] < before, after[:, None] < after)


def test_a_tour_that_needs_a_forbidden_leg_says_which_and_is_infinitely_long():
    one_way = np.where(np.eye(6, k=1), 1, INF)
    with pytest.warns(UserWarning, match="uses 1 forbidden edge.*from city 5 to city 0"):
        solver = solve(one_way)
    assert solver.tour_.tolist() == [0, 1, 2, 3, 4, 5]
    assert (solver.tour_length_, solver.score(one_way)) == (INF, -INF)
    assert np.isfinite(solver.energy_curve_).all()


@pytest.mark.filterwarnings("error")
def test_an_open_route_does_without_the_forbidden_leg_home():
    assert solve(np.where(np.eye(6, k=1), 1, INF), closed=False).tour_length_ == 5


def test_predict_and_score_avoid_forbidden_legs():
    ring = np.where(np.roll(np.eye(4), 1, axis=1), 2, INF)
    solver = solve(ring)
    assert solver.predict(ring).tolist() == [0, 1, 2, 3]
    assert solver.score(ring) == -8
    rows = [[INF, 4, 3, INF], [INF, INF, INF, 1], [sys.float_info.max, 4, 3, 9]]
    assert solver.predict(rows).tolist() == [2, 3, 2]
    assert solver.score(rows) == -8 - (4 + 3 - 2) - (1 + 1) - (4 + 3 - 2)
    assert solver.score([[INF] * 4]) == -INF
    with pytest.warns(UserWarning, match="Every edge is forbidden in 1 row"):
        solver.predict([[INF] * 4])
