"""`max_time`, on a clock that only counted work moves."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from skrnn.hopfield import (
    HopfieldJobShopScheduler,
    HopfieldTSPSolver,
    _deadlines,
    jobshop,
    minimize_qubo,
    qubo,
    tsp,
)
from skrnn.hopfield._jobshop.network import ShopNetwork
from skrnn.hopfield._jobshop.polish import _Graph
from skrnn.hopfield._jobshop.shop import Shop
from skrnn.hopfield._qubo_network import QuboNetwork
from skrnn.hopfield._tsp import mean_field, penalty_networks
from skrnn.hopfield._tsp.polish import Polisher

CITIES = np.random.default_rng(0).random((60, 2))


@pytest.fixture
def clock(monkeypatch):
    """After ``clock.charge(owner, name, seconds)``, each call of that function takes so long."""

    def charge(owner, name, seconds):
        function = getattr(owner, name)

        def slow(*args, **kwargs):
            clock.now += seconds
            return function(*args, **kwargs)

        monkeypatch.setattr(owner, name, slow)

    clock = SimpleNamespace(now=0, charge=charge, time=lambda: clock.now)
    monkeypatch.setattr(_deadlines, "time", clock)
    return clock


def greedy_length(cities):
    D, tour, left = cdist(cities, cities), [0], set(range(1, len(cities)))
    while left:
        tour.append(min(left, key=D[tour[-1]].item))
        left.remove(tour[-1])
    return D[tour, np.roll(tour, -1)].sum()


def square_shop(size):
    rng = np.random.default_rng(0)
    machines = np.concatenate([rng.permutation(size) for _ in range(size)])
    return np.column_stack([np.arange(size**2) // size, machines, rng.integers(1, 99, size**2)])


@pytest.mark.parametrize("polish", [True, False])
@pytest.mark.parametrize("method", ["mean_field", "hopfield_tank", "discrete"])
def test_a_network_cut_short_warns_and_loses_nothing_to_nearest_neighbour(clock, method, polish):
    clock.charge(mean_field._Network, "field", 1)
    clock.charge(penalty_networks, "field", 1)
    clock.charge(Polisher, "_find_move", 1)
    solver = HopfieldTSPSolver(method=method, polish=polish, max_time=1, random_state=0)
    with pytest.warns(ConvergenceWarning, match="did not finish within max_time=1"):
        solver.fit(CITIES)
    assert solver.tour_length_ == pytest.approx(greedy_length(CITIES))
    assert solver.network_tour_length_ > 2 * solver.tour_length_
    assert not solver.network_valid_


@pytest.mark.filterwarnings("error")
def test_networks_that_finish_in_time_do_not_warn(clock):
    assert HopfieldTSPSolver(max_time=1, n_init=1, random_state=0).fit(CITIES).network_valid_
    assert HopfieldJobShopScheduler(max_time=1, n_init=1).fit([[0, 0, 1], [1, 0, 2]]).makespan_ == 3


def test_a_network_that_could_not_finish_leaves_its_time_to_polishing(clock):
    clock.charge(tsp, "run_batch", 100)
    clock.charge(Polisher, "_find_move", 0.001)
    cities = np.random.default_rng(0).random((1000, 2))
    with pytest.warns(ConvergenceWarning, match="did not finish"):
        solver = HopfieldTSPSolver(max_time=0.3).fit(cities)
    assert clock.now == pytest.approx(0.3, abs=0.003)
    assert solver.tour_length_ < greedy_length(cities)
    assert sorted(solver.network_tour_) == list(range(1000))


@pytest.mark.parametrize("set_up", [0, 50, 90])
def test_a_tours_time_includes_the_set_up(clock, set_up):
    clock.charge(tsp, "distances_between", set_up)
    clock.charge(mean_field._Network, "field", 1)
    clock.charge(Polisher, "_find_move", 1)
    HopfieldTSPSolver(max_time=100, random_state=0).fit(CITIES)
    assert 100 <= clock.now <= 101


@pytest.mark.parametrize("set_up", [0, 50, 90])
def test_a_schedules_time_includes_the_set_up(clock, set_up):
    clock.charge(jobshop, "read_cells", set_up)
    clock.charge(ShopNetwork, "field", 1)
    clock.charge(_Graph, "measure", 1)
    with pytest.warns(ConvergenceWarning, match="did not finish within max_time=100"):
        HopfieldJobShopScheduler(max_time=100, random_state=0).fit(square_shop(10))
    assert clock.now == 100


def test_ten_thousand_operations_in_a_second_are_dispatched_without_setting_the_network_up(clock):
    clock.charge(ShopNetwork, "__init__", 100)
    clock.charge(_Graph, "measure", 0.5)
    with pytest.warns(ConvergenceWarning, match="did not finish"):
        scheduler = HopfieldJobShopScheduler(max_time=1).fit(square_shop(100))
    assert clock.now == 1
    assert scheduler.makespan_ <= scheduler.network_makespan_


def test_a_schedule_cut_short_is_no_worse_than_most_work_remaining(clock):
    clock.charge(ShopNetwork, "field", 1)
    X = square_shop(7)
    shop = Shop(*X.T)
    by_rule = shop.makespan(shop.decode(-shop.work_left[None], patience=0)[0])
    with pytest.warns(ConvergenceWarning, match="most work remaining"):
        scheduler = HopfieldJobShopScheduler(
            max_time=1, polish=False, n_init=1, random_state=0
        ).fit(X)
    assert scheduler.makespan_ == by_rule < scheduler.network_makespan_


@pytest.mark.parametrize(("set_up", "sweeps"), [(0, 90), (50, 40), (200, 0)])
def test_a_qubos_time_includes_the_set_up_and_the_descents(clock, set_up, sweeps):
    clock.charge(qubo, "QuboNetwork", set_up)
    clock.charge(QuboNetwork, "_sweep", 1)
    clock.charge(QuboNetwork, "_descend", 1)
    Q = np.random.default_rng(0).normal(size=(30, 30))
    result = minimize_qubo(Q, max_time=100, random_state=0)
    assert clock.now == max(100, set_up + 1)
    assert result.nit <= 32 * sweeps
    assert not result.success
    assert all(x @ Q @ x >= result.fun for x in result.x ^ np.eye(30, dtype=int))
