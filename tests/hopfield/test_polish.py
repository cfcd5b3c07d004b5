import itertools

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from skrnn.hopfield._tsp import moves, polish
from skrnn.hopfield._tsp.costs import Costs
from skrnn.hopfield._tsp.moves import find_move
from skrnn.hopfield._tsp.polish import Polisher


def polisher_of(costs, suggested=()):
    return Polisher(Costs(costs), np.array(suggested, int).reshape(-1, 2))


def length(costs, tour):
    return sum(costs[i, j] for i, j in itertools.pairwise([*tour, tour[0]]))


@pytest.mark.parametrize("seed", range(5))
def test_no_reversal_shortens_a_polished_tour(seed):
    rng = np.random.default_rng(seed)
    costs = squareform(pdist(rng.random((30, 2))))
    tour = polisher_of(costs).descend(rng.permutation(30)).tolist()
    assert sorted(tour) == list(range(30))
    pairs = itertools.combinations(range(31), 2)
    reversals = (tour[:i] + tour[i:j][::-1] + tour[j:] for i, j in pairs)
    assert min(length(costs, other) for other in reversals) >= length(costs, tour) - 1e-9


@pytest.mark.parametrize("seed", range(10))
def test_no_exchange_of_stretches_shortens_a_polished_asymmetric_tour(seed):
    rng = np.random.default_rng(seed)
    costs = rng.random((9, 9))
    tour = polisher_of(costs).descend(rng.permutation(9)).tolist()
    cuts = itertools.combinations(range(10), 3)
    exchanges = (tour[:i] + tour[j:k] + tour[i:j] + tour[k:] for i, j, k in cuts)
    assert min(length(costs, other) for other in exchanges) >= length(costs, tour) - 1e-9


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("n", [4, 5, 20])
def test_every_move_shortens_the_tour_by_what_it_reports(n, symmetric):
    rng = np.random.default_rng(n)
    costs, gains = rng.random((n, n)), []
    costs = costs + costs.T if symmetric else costs
    polisher = polisher_of(costs)
    for a, step in itertools.product(rng.integers(n, size=300), (1, -1)):
        tour = polisher._editable(order := rng.permutation(n))
        if move := find_move(tour, polisher.candidates[step], a, step, min_gain=1e-9):
            gains.append(-tour.apply(move))
            assert gains[-1] == pytest.approx(length(costs, order) - length(costs, tour.order))
            tour.undo(move)
            assert length(costs, tour.order) == pytest.approx(length(costs, order))
    assert len(gains) > 100
    assert min(gains) > 0


def test_a_move_that_only_seems_to_gain_is_undone_so_the_search_ends(monkeypatch):
    monkeypatch.setattr(polish, "find_move", lambda *_: [(0, 1, 3, 4)])
    assert polisher_of(np.ones((6, 6))).descend(np.arange(6)).tolist() == [0, 1, 2, 3, 4, 5]


def test_huge_costs_of_many_sizes_do_not_hide_small_gains():
    # Going round a ring is shortest, and the legs across it are huge, differently each way.
    rng = np.random.default_rng(0)
    costs = np.abs(np.subtract.outer(range(20), range(20))).astype(float)
    costs = np.minimum(costs, 20 - costs)
    costs = np.where(costs > 3, rng.uniform(1e15, 1e18, costs.shape), costs)
    costs[4, 3] = 1e18
    start = np.array([0, 1, 2, 3, 4, 5, 7, 6, *range(8, 20)])
    assert length(costs, polisher_of(costs).descend(start)) == 20


def test_kicks_reach_the_optimum_of_a_grid():
    rng = np.random.default_rng(0)
    costs = squareform(pdist(np.indices((10, 10)).reshape(2, -1).T))
    assert length(costs, polisher_of(costs).polish([rng.permutation(100)], 500, rng)) == 100


def test_a_suggested_leg_is_tried_where_nearness_would_miss_it(monkeypatch):
    monkeypatch.setattr(moves, "EDGES_OF_A_SMALL_PROBLEM", 0)
    # Four distant rows of 60 cities, at a square's corners, are toured in a figure of eight.
    corners = np.array([[0, 0], [1000, 1000], [1000, 0], [0, 1000]])
    cities = (corners[:, None] + np.c_[np.zeros(60), np.arange(60)] / 60).reshape(-1, 2)
    costs, crossed = squareform(pdist(np.roll(cities, 30, axis=0))), np.arange(240)
    assert length(costs, polisher_of(costs).descend(crossed)) > 4800
    assert length(costs, polisher_of(costs, [(89, 209)]).descend(crossed)) < 4010


def test_a_kick_copies_a_stretch_of_another_tour():
    rng = np.random.default_rng(0)
    polisher, guide = polisher_of(np.ones((30, 30))), np.arange(30)
    tour = polisher._editable(rng.permutation(30))
    for _ in range(100):
        polish._copy_segment(tour, guide, rng)
    assert set((np.roll(tour.order, 1) - tour.order) % 30) in ({1}, {29})
