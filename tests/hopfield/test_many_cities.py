"""Beyond 150 cities: the banded network, and distances with no matrix."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import issparse
from scipy.spatial.distance import cdist

from skrnn.hopfield import HopfieldTSPSolver, tsp
from skrnn.hopfield._tsp import banded
from skrnn.hopfield._tsp.banded import nested_levels
from skrnn.hopfield._tsp.costs import Costs
from skrnn.hopfield._tsp.distances import NORMS, distances_between, metric_settings, space_of
from skrnn.hopfield._tsp.routes import Route

N = 160
CITIES = np.random.default_rng(0).random((N, 2))
SHUFFLED = np.random.default_rng(0).permutation(N)
RING = np.c_[np.cos(2 * np.pi * SHUFFLED / N), np.sin(2 * np.pi * SHUFFLED / N)]
PERIMETER = 2 * N * np.sin(np.pi / N)


def solve(X, **params):
    return HopfieldTSPSolver(**{"n_init": 1, "random_state": 0, **params}).fit(X)


def length(D, tour):
    return D[tour, np.roll(tour, -1)].sum()


@pytest.mark.parametrize("metric", NORMS)
def test_a_space_has_the_distances_and_neighbours_of_the_metrics_matrix(metric):
    X = CITIES[:20] @ [[80, 100], [0, 200]]
    settings = metric_settings(X, metric)
    D, space = distances_between(X, X, metric, settings), space_of(X, metric, settings)
    costs = Route.through(20, None, None, closed=True).costs(space)
    edge_cost, rows = costs.cost_function(), np.arange(20)
    assert_allclose(space[rows[:, None], rows], D)
    assert_allclose([[edge_cost(a, b) for b in rows] for a in rows], D)
    assert_array_equal(costs.nearest(rows, 5), D.argsort(axis=1)[:, 1:6])


def test_the_nearest_neighbour_tour_takes_the_first_of_equally_near_cities():
    X = np.random.default_rng(0).integers(9, size=(N, 2)).astype(float)
    D, tour, left = cdist(X, X), [0], list(range(1, N))
    while left:
        tour.append(min(left, key=D[tour[-1]].item))
        left.remove(tour[-1])
    for distances in (D, space_of(X, "euclidean", {})):
        costs = Route.through(N, None, None, closed=True).costs(distances)
        assert costs.nearest_neighbour_tour().tolist() == tour


def test_the_bands_field_is_that_of_the_network_with_every_unit():
    rng = np.random.default_rng(0)
    costs = Costs(cdist(CITIES, CITIES) * rng.uniform(1, 1.2, (N, N)))
    level, n = nested_levels(costs, rng)[-1], N - 1
    v = banded._sparse_rows(rng.random((n, n)).argsort()[:, :9], rng.random((n, 9)))
    band, positions = banded._BandedNetwork(costs, level, 1.0, v), np.arange(n)[:, None]
    full = np.zeros((n, n))
    full[positions, band.members] = band.v
    d, nearest = costs.edges[1:, 1:] - costs.offset, level.distances[:, :2].mean(axis=1).clip(0.05)
    np.fill_diagonal(d, banded.SELF_DISTANCE * nearest)
    field = banded.SELF_COUPLING * nearest * full[1:-1] - full[:-2] @ d - full[2:] @ d.T
    expected = np.take_along_axis(field, band.members[1:-1], axis=1)
    assert_allclose(band.field(band.v, 0)[1:-1], expected, atol=1e-5)


@pytest.mark.parametrize("toll", [None, 0, 50])
def test_the_network_alone_goes_round_a_ring(toll):
    D = cdist(RING, RING)
    X, metric = (RING, "euclidean") if toll is None else (D + toll, "precomputed")
    solver = solve(X, metric=metric, polish=False)
    assert solver.network_valid_
    assert length(D, solver.tour_) == pytest.approx(PERIMETER)
    assert solver.energy_curve_[-1] == pytest.approx(solver.tour_length_, rel=0.15)
    assert_array_equal(solver.activations_.argmax(axis=0), solver.tour_)


@pytest.mark.parametrize(
    ("start", "end", "polish"),
    [(0, N - 1, False), (0, None, True), (None, 0, False), (None, None, True)],
)
def test_an_open_route_follows_a_line(start, end, polish):
    rows = {None: None, 0: SHUFFLED.argmin(), N - 1: SHUFFLED.argmax()}
    solver = solve(SHUFFLED[:, None], closed=False, start=rows[start], end=rows[end], polish=polish)
    assert solver.tour_length_ == N - 1
    assert start in (None, SHUFFLED[solver.tour_[0]])
    assert end in (None, SHUFFLED[solver.tour_[-1]])


def test_one_way_costs_send_the_tour_round_the_cheaper_way():
    ahead = (SHUFFLED - SHUFFLED[:, None]) % N < N / 2
    solver = solve(cdist(RING, RING) * np.where(ahead, 1, 1.2), metric="precomputed")
    assert solver.tour_length_ == pytest.approx(PERIMETER)


@pytest.mark.parametrize("change", ["forbidden legs", "a charge at each city"])
def test_costs_unlike_a_maps_are_left_to_the_network_with_every_unit(change):
    D, rng = cdist(CITIES, CITIES), np.random.default_rng(0)
    forbidden = np.where(rng.random(D.shape) < 0.3, np.inf, D)
    costs = forbidden if change == "forbidden legs" else D + rng.random(N)
    solver = solve(costs, metric="precomputed", polish=False, n_init=4)
    assert solver.network_valid_
    assert np.count_nonzero(solver.activations_) > 2 * banded.BAND * N


@pytest.mark.parametrize(
    ("X", "shortest"),
    [
        (np.ones((N, 2)), 0),
        (np.tile([[0, 0], [0, 2], [2, 2], [2, 0]], (40, 1)), 8),
        (np.indices((12, 14)).reshape(2, -1).T, 168),
    ],
)
def test_degenerate_instances_get_their_optimum(X, shortest):
    assert solve(X).tour_length_ == shortest


def test_neither_the_unit_of_distance_nor_n_jobs_changes_the_result():
    small = solve(CITIES * 2.0**-20, n_init=2, n_jobs=1)
    large = solve(CITIES * 2.0**20, n_init=2, n_jobs=2)
    assert_array_equal(large.network_tour_, small.network_tour_)
    assert_array_equal(large.tour_, small.tour_)


def test_thousands_of_cities_need_no_matrix(monkeypatch):
    monkeypatch.setattr(banded, "STEPS", 10)
    monkeypatch.setattr(tsp, "MAX_DENSE_CITIES", 2_500)
    n = 2_600
    X = np.random.default_rng(0).random((n, 2))
    tracemalloc.start()
    try:
        solver = solve(X, polish=False)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * n**2  # half of one matrix of distances
    assert issparse(solver.activations_)
    assert sorted(solver.tour_) == list(range(n))
    # The optimum tends to 0.712 sqrt(n), and nearest neighbour is a quarter longer.
    assert solver.tour_length_ < 1.15 * 0.712 * n**0.5
