import itertools

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

from skrnn.hopfield._tsp.polish import Polisher


def length(costs, tour):
    return sum(costs[i, j] for i, j in itertools.pairwise([*tour, tour[0]]))


@pytest.mark.parametrize("seed", range(5))
def test_no_reversal_shortens_a_polished_tour(seed):
    rng = np.random.default_rng(seed)
    costs = squareform(pdist(rng.random((30, 2))))
    tour = Polisher(costs).descend(rng.permutation(30)).tolist()
    assert sorted(tour) == list(range(30))
    pairs = itertools.combinations(range(31), 2)
    reversals = (tour[:i] + tour[i:j][::-1] + tour[j:] for i, j in pairs)
    assert min(length(costs, other) for other in reversals) >= length(costs, tour) - 1e-9


@pytest.mark.parametrize("seed", range(10))
def test_no_exchange_of_stretches_shortens_a_polished_asymmetric_tour(seed):
    rng = np.random.default_rng(seed)
    costs = rng.random((9, 9))
    tour = Polisher(costs).descend(rng.permutation(9)).tolist()
    cuts = itertools.combinations(range(10), 3)
    exchanges = (tour[:i] + tour[j:k] + tour[i:j] + tour[k:] for i, j, k in cuts)
    assert min(length(costs, other) for other in exchanges) >= length(costs, tour) - 1e-9


@pytest.mark.parametrize("n", [4, 5, 20])
def test_every_move_shortens_an_asymmetric_tour(n):
    rng = np.random.default_rng(n)
    costs, gains = rng.random((n, n)), []
    polisher = Polisher(costs)
    for a, step in itertools.product(rng.integers(n, size=300), (1, -1)):
        polisher._take(tour := rng.permutation(n))
        if move := polisher._find_move(a, step, least=1e-9):
            polisher._move(a, step, *move)
            gains.append(length(costs, tour) - length(costs, polisher.tour))
    assert len(gains) > 100
    assert min(gains) > 0


def test_a_move_that_only_seems_to_gain_is_undone_so_the_search_ends(monkeypatch):
    monkeypatch.setattr(Polisher, "_find_move", lambda *_: (2, 2, True))
    assert Polisher(np.ones((6, 6))).descend(np.arange(6)).tolist() == [0, 1, 2, 3, 4, 5]


def test_huge_costs_of_many_sizes_do_not_hide_small_gains():
    # Going round a ring is shortest, and the legs across it are huge, differently each way.
    rng = np.random.default_rng(0)
    costs = np.abs(np.subtract.outer(range(20), range(20))).astype(float)
    costs = np.minimum(costs, 20 - costs)
    costs = np.where(costs > 3, rng.uniform(1e15, 1e18, costs.shape), costs)
    costs[4, 3] = 1e18
    start = np.array([0, 1, 2, 3, 4, 5, 7, 6, *range(8, 20)])
    assert length(costs, Polisher(costs).descend(start)) == 20


def test_kicks_reach_the_optimum_of_a_grid():
    rng = np.random.default_rng(0)
    costs = squareform(pdist(np.indices((10, 10)).reshape(2, -1).T))
    assert length(costs, Polisher(costs).polish([rng.permutation(100)], 500, rng)) == 100
