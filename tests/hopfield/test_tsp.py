import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skrnn.hopfield import HopfieldTSPSolver
from skrnn.io import read_tsplib
from tests.support.conformance import assert_passes_every_check

METHODS = ["mean_field", "hopfield_tank", "discrete"]
SQUARE = [[0, 0], [0, 2], [2, 2], [2, 0]]


def cities(n, seed=0):
    return np.random.default_rng(seed).random((n, 2))


def solve(X, **params):
    return HopfieldTSPSolver(random_state=0, **params).fit(X)


def length(D, tour, closed=True):
    return sum(D[i, j] for i, j in itertools.pairwise([*tour, tour[0]] if closed else tour))


def ring(n):
    angles = np.random.default_rng(0).permutation(n) * 2 * np.pi / n
    return np.column_stack([np.cos(angles), np.sin(angles)]), 2 * n * np.sin(np.pi / n)


@pytest.mark.parametrize(
    "params", [{"n_init": 1}, {"metric": "precomputed", "n_init": 2, "polish": False}]
)
def test_passes_every_estimator_check(params):
    assert_passes_every_check(HopfieldTSPSolver(**params), at_least=38)


@pytest.mark.parametrize(
    ("method", "closed", "start", "end"),
    [
        ("mean_field", True, None, None),
        ("hopfield_tank", True, 2, None),
        ("discrete", False, None, None),
        ("hopfield_tank", False, 2, None),
        ("discrete", False, None, 4),
        ("mean_field", False, 2, 4),
    ],
)
def test_every_kind_of_route_matches_brute_force_on_asymmetric_costs(method, closed, start, end):
    D = np.random.default_rng(1).integers(1, 99, (7, 7))
    solver = solve(
        D, metric="precomputed", method=method, closed=closed, start=start, end=end, n_init=4
    )
    orders = itertools.permutations(range(7))
    legal = [tour for tour in orders if start in (None, tour[0]) and end in (None, tour[-1])]
    assert tuple(solver.tour_) in legal
    assert tuple(solver.network_tour_) in legal
    assert solver.tour_length_ == length(D, solver.tour_, closed)
    assert solver.tour_length_ == min(length(D, tour, closed) for tour in legal)
    assert solver.network_tour_length_ == length(D, solver.network_tour_, closed)
    assert solver.score(D) == -solver.tour_length_
    assert solver.network_valid_
    assert_array_equal(solver.activations_.argmax(axis=0), solver.network_tour_)


def test_the_network_alone_goes_round_a_ring_and_its_energy_ends_near_the_length():
    X, perimeter = ring(60)
    solver = solve(X, polish=False, n_init=2)
    assert solver.network_valid_
    assert solver.network_tour_length_ == pytest.approx(perimeter)
    assert solver.energy_curve_[-1] == pytest.approx(perimeter, rel=0.05)


def test_the_network_alone_follows_a_line_between_fixed_ends():
    x = np.random.default_rng(0).permutation(40)
    solver = solve(x[:, None], polish=False, closed=False, start=x.argmin(), end=x.argmax())
    assert_array_equal(x[solver.tour_], np.arange(40))


@pytest.mark.parametrize("change", ["toll", "forbidden legs", "twins"])
def test_the_network_is_not_misled_by_costs_that_change_no_good_tour(change):
    X, perimeter = ring(30)
    if change == "twins":
        X = np.repeat(X, 3, axis=0) + 1e-12 * cities(90)
    D = costs = cdist(X, X)
    if change != "twins":
        costs = D + 50 if change == "toll" else np.where(D > 1.9, 1e12, D)
    tour = solve(costs, metric="precomputed", polish=False, n_init=4).tour_
    assert length(D, tour) == pytest.approx(perimeter)


def test_the_network_stays_stable_with_a_dense_centre_and_remote_cities():
    X = np.random.default_rng(0).standard_t(1.5, (160, 2))
    solver = solve(X, n_init=1)
    assert solver.network_tour_length_ < 1.3 * solver.tour_length_


def test_polishing_leaves_the_networks_own_result_alone():
    plain, polished = (solve(cities(40), polish=polish, n_init=2) for polish in (False, True))
    assert_array_equal(plain.tour_, polished.network_tour_)
    assert polished.tour_length_ < plain.tour_length_


@pytest.mark.parametrize("method", METHODS)
def test_the_unit_of_distance_does_not_matter(method):
    small, large = (solve(cities(12) * f, method=method, n_init=2) for f in (2.0**-20, 2.0**20))
    assert_array_equal(small.network_tour_, large.network_tour_)
    assert_array_equal(small.tour_, large.tour_)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("X", "shortest"),
    [
        ([[1, 1]], 0),
        ([[0, 0], [3, 4]], 10),
        ([[0, 0], [3, 4], [3, 0]], 12),
        (np.ones((9, 2)), 0),
        (np.repeat(SQUARE, 3, axis=0), 8),
        (np.indices((4, 4)).reshape(2, -1).T, 16),
    ],
)
def test_degenerate_instances_get_their_optimum(method, X, shortest):
    solver = solve(X, method=method, n_init=1)
    assert sorted(solver.tour_) == list(range(len(X)))
    assert solver.tour_length_ == shortest


def test_three_cities_are_toured_in_the_cheaper_direction():
    assert solve([[0, 9, 1], [1, 0, 9], [9, 1, 0]], metric="precomputed").tour_.tolist() == [
        0,
        2,
        1,
    ]


@pytest.mark.parametrize("method", METHODS)
def test_out_of_time_the_state_is_repaired_into_a_tour_and_reported(method):
    solver = solve(cities(60), method=method, max_time=1e-9, n_init=10**9)
    assert sorted(solver.tour_) == sorted(solver.network_tour_) == list(range(60))
    assert not solver.network_valid_


def test_n_jobs_does_not_change_the_result():
    alone, shared = (solve(cities(15), n_init=13, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert_array_equal(alone.activations_, shared.activations_)
    assert_array_equal(alone.tour_, shared.tour_)


def test_london_is_344_km_from_paris():
    solver = solve([[51.5074, -0.1278], [48.8566, 2.3522]], metric="haversine", closed=False)
    assert solver.tour_length_ == pytest.approx(344, abs=1)


@pytest.mark.parametrize(
    "metric", ["cityblock", "seuclidean", "mahalanobis", lambda a, b: max(abs(a - b))]
)
def test_a_fitted_city_is_predicted_at_its_position_under_any_metric(metric):
    X = cities(10)
    solver = solve(X, metric=metric, n_init=1)
    assert_array_equal(solver.predict(X[solver.tour_[:4]]), range(4))
    assert_allclose(solver.score(X[:3]), -solver.tour_length_)


def test_score_adds_each_new_citys_cheapest_detour():
    assert solve(SQUARE).score([[1, 0], [1, -1]]) == pytest.approx(-8 - (2 * 2**0.5 - 2))
    line = [[0], [1], [2]]
    assert solve(line, closed=False, start=0).score([[5]]) == -2 - 3
    assert solve(line, closed=False, start=0, end=2).score([[5]]) == -2 - 6


def test_grid_search_over_a_pipeline_prefers_mean_field():
    X, rows = cities(20), np.arange(20)
    pipeline = make_pipeline(StandardScaler(), HopfieldTSPSolver(polish=False, random_state=0))
    grid = {"hopfieldtspsolver__method": ["discrete", "mean_field"]}
    search = GridSearchCV(pipeline, grid, cv=[(rows, rows)]).fit(X)
    assert search.best_params_ == {"hopfieldtspsolver__method": "mean_field"}
    assert_array_equal(search.best_estimator_.fit_predict(X), search.predict(X))


@pytest.mark.parametrize("n", [3, 30])
@pytest.mark.parametrize("diagonal", [0, 9999, np.inf, np.nan])
@pytest.mark.parametrize("kind", ["symmetric", "asymmetric"])
def test_a_cost_matrix_is_not_read_as_coordinates(kind, diagonal, n):
    D = cdist(cities(n), cities(n, seed=int(kind == "asymmetric")))
    np.fill_diagonal(D, diagonal)
    with pytest.raises(ValueError, match="needs metric='precomputed'"):
        solve(D)


@pytest.mark.parametrize(
    ("X", "metric"),
    [
        (np.random.default_rng(0).random((6, 6)), "euclidean"),
        (np.eye(5), "euclidean"),
        ([[0, 0, 0], [3, 0, 0], [0, 4, 0]], "euclidean"),
        (cdist(SQUARE, SQUARE), "minkowski"),
    ],
)
def test_as_many_coordinates_as_cities_are_still_coordinates(X, metric):
    shortest = min(length(cdist(X, X), tour) for tour in itertools.permutations(range(len(X))))
    assert solve(X, metric=metric, n_init=1).tour_length_ == pytest.approx(shortest)


@pytest.mark.parametrize(("name", "optimum"), [("ulysses22.tsp", 7013), ("br17.atsp", 39)])
def test_small_library_instances_are_solved(data_dir, name, optimum):
    distances = read_tsplib(data_dir / "tsplib" / name).distances
    assert solve(distances, metric="precomputed").tour_length_ == optimum


@pytest.mark.parametrize(
    ("X", "params", "message"),
    [
        ([[120, 0], [0, 0]], {"metric": "haversine"}, "latitude of 120"),
        (np.ones((3, 3)), {"metric": "haversine"}, "two columns"),
        (np.ones((3, 2)), {"metric": "precomputed"}, "square"),
        ([[0, np.nan], [np.inf, 0]], {"metric": "precomputed"}, r"X\[0, 1\] is NaN"),
        ([[0, -np.inf], [1, 0]], {"metric": "precomputed"}, "Negative"),
        ([[0, np.inf], [1, 0]], {}, "infinity"),
        (1e307 * np.arange(16).reshape(4, 4), {"metric": "precomputed"}, "could overflow"),
        ([[0, -1], [1, 0]], {"metric": "precomputed"}, "Negative"),
        (SQUARE, {"metric": "cosine"}, "distance of nan"),
        (np.ma.masked_equal(SQUARE, 2), {}, r"X\[1, 1\] is masked"),
        (SQUARE, {"start": 4}, "start=4"),
        (SQUARE, {"end": 1}, "closed=False"),
        (SQUARE, {"start": 1, "end": 1, "closed": False}, "closed=True"),
        (np.broadcast_to(0.0, (10**6, 10**6)), {"metric": "precomputed"}, "limit is 10,000"),
        (np.zeros((10_001, 2)), {"metric": "canberra"}, "limit is 10,000.*use one of euclidean"),
        (np.zeros((5_001, 2)), {"method": "discrete"}, "limit is 5,000.*method='mean_field'"),
        (np.zeros((50_001, 2)), {}, "limit is 50,000"),
        (1e300 * cities(160), {}, "distance of inf"),
    ],
)
def test_bad_input_is_refused_by_name(X, params, message):
    with pytest.raises(ValueError, match=message):
        solve(X, **params)
