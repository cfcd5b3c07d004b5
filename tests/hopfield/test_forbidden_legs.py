import itertools
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist

from skrnn.hopfield import HopfieldTSPSolver
from skrnn.hopfield._tsp.forbidden import lower_huge_costs

METHODS = ["mean_field", "hopfield_tank", "discrete"]
INF = np.inf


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


@pytest.mark.parametrize(
    ("symmetric", "method", "polish"),
    [(True, "mean_field", True), (True, "hopfield_tank", False), (False, "discrete", True)],
)
def test_any_large_cost_gives_the_tour_that_ten_million_gives(symmetric, method, polish):
    D, forbidden = half_forbidden(20, symmetric)
    expected = solve(np.where(forbidden, 1e7, D), method=method, polish=polish).tour_
    assert not forbidden[legs(expected)].any()
    for cost in (2**31 - 1, np.int64(2**63 - 1), np.float32(1e18), sys.float_info.max, INF):
        matrix = np.where(forbidden, cost, D.astype(type(cost)))
        assert_array_equal(solve(matrix, method=method, polish=polish).tour_, expected)


def test_a_large_cost_may_be_added_to_the_distance_or_mixed_with_inf():
    D, forbidden = half_forbidden(20, symmetric=False)
    assert_array_equal(solve(D + 1e15 * forbidden).tour_, solve(D + 1e7 * forbidden).tour_)
    mixed = np.where(forbidden, np.random.default_rng(0).choice([1e9, 2e9, 1e18, INF], D.shape), D)
    assert solve(mixed).tour_length_ <= 1.05 * solve(np.where(forbidden, INF, D)).tour_length_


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


def planted(n, symmetric, seed):
    """Random costs, with two allowed legs out of each city: one of a hidden tour, and any other."""
    rng, allowed = np.random.default_rng(seed), np.zeros((n, n), bool)
    allowed[legs(rng.permutation(n))] = allowed[np.arange(n), rng.integers(n, size=n)] = True
    D = rng.uniform(1, 100, (n, n))
    return (D + D.T, allowed | allowed.T) if symmetric else (D, allowed)


@pytest.mark.parametrize(
    ("seed", "symmetric", "cost", "params"),
    [
        *[(seed, False, INF, {}) for seed in range(6)],
        (6, True, INF, {"polish": False}),
        (7, False, INF, {"closed": False}),
        (8, True, INF, {"closed": False, "start": 3, "polish": False}),
        (9, False, 1e9, {"method": "discrete", "polish": False}),
    ],
)
def test_a_planted_tour_among_few_allowed_legs_is_found(seed, symmetric, cost, params):
    D, allowed = planted(40, symmetric, seed)
    tour = solve(np.where(allowed, D, cost), **params).tour_
    assert sorted(tour) == list(range(40))
    assert allowed[legs(tour)][: 40 if params.get("closed", True) else 39].all()


@pytest.mark.parametrize("seed", range(24))
def test_there_is_an_error_just_when_brute_force_finds_no_route(seed):
    rng, closed = np.random.default_rng(seed), seed % 4 < 2
    D = np.where(rng.random((6, 6)) < 0.45, rng.uniform(1, 9, (6, 6)), INF)
    if seed % 2:
        D = np.triu(D) + np.triu(D, 1).T
    routes = itertools.permutations(range(6))
    if any(np.isfinite(D[legs(route)][: 5 + closed]).all() for route in routes):
        assert np.isfinite(D[legs(solve(D, closed=closed, polish=False).tour_)][: 5 + closed]).all()
    else:
        with pytest.raises(ValueError, match="no tour without a forbidden edge"):
            solve(D, closed=closed, polish=False)


def test_the_error_names_a_leg_that_is_needed():
    with pytest.raises(ValueError, match="has 1, such as from city 5 to city 0"):
        solve(np.where(np.eye(6, k=1), 1, INF))


def test_changeovers_between_families_are_paid_without_a_search_for_a_way_round(monkeypatch):
    monkeypatch.delattr("skrnn.hopfield._tsp.forbidden.milp")
    family = np.arange(20) % 4
    assert solve(np.where(family[:, None] == family, 1, 500), closed=False).tour_length_ == 1516


@pytest.mark.parametrize("container", [np.ma.array, list])
@pytest.mark.parametrize("hidden", [0, -1, np.nan])
def test_a_masked_cost_forbids_its_leg_whatever_it_hides(hidden, container):
    ring = np.roll(np.eye(6, dtype=bool), -1, axis=1)
    D = container(np.ma.array(np.where(ring, 2, hidden), mask=~ring))
    solver = solve(D)
    assert (solver.tour_.tolist(), solver.score(D)) == ([0, 5, 4, 3, 2, 1], -12)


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
    with pytest.raises(ValueError, match=r"Every edge from X\[1\] is forbidden"):
        solver.predict([[1] * 4, [INF] * 4])
