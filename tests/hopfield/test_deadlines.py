"""`max_time`, on a clock that only counted work moves."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from skrnn.hopfield import (
    HopfieldJobShopScheduler,
    HopfieldTSPSolver,
    _restarts,
    minimize_qubo,
    qubo,
    tsp,
)
from skrnn.hopfield._jobshop import table
from skrnn.hopfield._jobshop.graph import ScheduleGraph
from skrnn.hopfield._jobshop.network import ShopNetwork
from skrnn.hopfield._jobshop.shop import Shop
from skrnn.hopfield._qubo.annealing import Annealing
from skrnn.hopfield._qubo.bifurcation import Bifurcation
from skrnn.hopfield._qubo.network import QuboNetwork
from skrnn.hopfield._tsp import banded, mean_field, networks, penalty_networks
from skrnn.hopfield._tsp import polish as polishing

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
    monkeypatch.setattr(_restarts, "time", clock)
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
    clock.charge(mean_field._MeanFieldNetwork, "field", 1)
    clock.charge(penalty_networks, "field", 1)
    clock.charge(polishing, "find_move", 1)
    solver = HopfieldTSPSolver(method=method, polish=polish, max_time=1, random_state=0)
    with pytest.warns(ConvergenceWarning, match="did not finish within max_time=1"):
        solver.fit(CITIES)
    assert solver.tour_length_ == pytest.approx(greedy_length(CITIES))
    assert solver.network_tour_length_ > 2 * solver.tour_length_
    assert not solver.network_valid_


@pytest.mark.parametrize("steps", [1, 300, 600])
def test_a_banded_network_cut_short_loses_nothing_to_nearest_neighbour(clock, steps):
    clock.charge(banded._BandedNetwork, "field", 1)
    cities = np.random.default_rng(0).random((160, 2))
    with pytest.warns(ConvergenceWarning, match="did not finish"):
        solver = HopfieldTSPSolver(polish=False, max_time=steps, random_state=0).fit(cities)
    assert clock.now <= steps + 4 * banded.STEPS
    assert sorted(solver.network_tour_) == list(range(160))
    assert solver.tour_length_ <= greedy_length(cities) + 1e-9


@pytest.mark.filterwarnings("error")
def test_networks_that_finish_in_time_do_not_warn(clock):
    assert HopfieldTSPSolver(max_time=1, n_init=1, random_state=0).fit(CITIES).network_valid_
    assert HopfieldJobShopScheduler(max_time=1, n_init=1).fit([[0, 0, 1], [1, 0, 2]]).makespan_ == 3


def test_a_network_that_could_not_finish_leaves_its_time_to_polishing(clock):
    clock.charge(networks, "run_batch", 100)
    clock.charge(polishing, "find_move", 0.001)
    cities = np.random.default_rng(0).random((2000, 2))
    with pytest.warns(ConvergenceWarning, match="did not finish"):
        solver = HopfieldTSPSolver(max_time=0.3).fit(cities)
    assert clock.now == pytest.approx(0.3, abs=0.003)
    assert solver.tour_length_ < greedy_length(cities)
    assert sorted(solver.network_tour_) == list(range(2000))


@pytest.mark.parametrize("set_up", [0, 50, 90])
def test_a_tours_time_includes_the_set_up(clock, set_up):
    clock.charge(tsp, "distances_between", set_up)
    clock.charge(mean_field._MeanFieldNetwork, "field", 1)
    clock.charge(polishing, "find_move", 1)
    HopfieldTSPSolver(max_time=100, random_state=0).fit(CITIES)
    assert 100 <= clock.now <= 101


@pytest.mark.parametrize("set_up", [0, 50, 90])
def test_a_schedules_time_includes_the_set_up(clock, set_up):
    clock.charge(table, "read_cells", set_up)
    clock.charge(ShopNetwork, "field", 2)
    clock.charge(ScheduleGraph, "moves", 1)
    with pytest.warns(ConvergenceWarning, match="did not finish within max_time=100"):
        HopfieldJobShopScheduler(max_time=100, random_state=0).fit(square_shop(10))
    assert clock.now == 100


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("polish", "end"), [(True, 500), (False, 450)])
def test_a_schedule_is_searched_for_until_the_time_is_up(clock, polish, end):
    clock.charge(ShopNetwork, "field", 1)
    clock.charge(ScheduleGraph, "moves", 0.25)
    HopfieldJobShopScheduler(max_time=500, polish=polish, random_state=0).fit(square_shop(4))
    assert clock.now == end


@pytest.mark.parametrize("polish", [True, False])
def test_a_schedule_that_meets_the_lower_bound_ends_the_search(clock, polish):
    clock.charge(ShopNetwork, "__init__", 1)
    clock.charge(ScheduleGraph, "moves", 1)
    X = [(0, 0, 0.1), (1, 0, 0.2), (2, 0, 0.3), (0, 1, 0.1)]
    scheduler = HopfieldJobShopScheduler(max_time=100, polish=polish, random_state=0).fit(X)
    assert (clock.now, scheduler.makespan_) == (1, pytest.approx(0.6))


def test_ten_thousand_operations_in_a_second_are_dispatched_without_setting_the_network_up(clock):
    clock.charge(ShopNetwork, "__init__", 100)
    clock.charge(ScheduleGraph, "moves", 0.5)
    with pytest.warns(ConvergenceWarning, match="did not finish"):
        scheduler = HopfieldJobShopScheduler(max_time=1).fit(square_shop(100))
    assert clock.now == 1
    assert scheduler.makespan_ <= scheduler.network_makespan_


def test_a_schedule_cut_short_is_no_worse_than_most_work_remaining(clock):
    clock.charge(ShopNetwork, "field", 1)
    X = square_shop(6)
    shop = Shop(*X.T)
    by_rule = shop.makespan(shop.decode(-shop.work_left[None], patience=0)[0])
    with pytest.warns(ConvergenceWarning, match="most work remaining"):
        scheduler = HopfieldJobShopScheduler(
            max_time=1, polish=False, n_init=1, random_state=0
        ).fit(X)
    assert scheduler.makespan_ == by_rule < scheduler.network_makespan_


@pytest.fixture
def qubo_clock(clock):
    """A sweep of either dynamics, or a descent, takes a second."""
    clock.charge(Annealing, "_sweep", 1)
    clock.charge(Bifurcation, "_force", 1)
    clock.charge(QuboNetwork, "descend", 1)
    return clock


@pytest.mark.parametrize("set_up", [0, 150, 400])
@pytest.mark.parametrize("work", [{}, {"n_init": 3}, {"n_sweeps": 20}, {"n_sweeps": 10**9}])
def test_a_qubo_uses_all_its_time_and_no_more_set_up_included(qubo_clock, set_up, work):
    qubo_clock.charge(qubo, "QuboNetwork", set_up)
    Q = np.random.default_rng(0).normal(size=(30, 30))
    result = minimize_qubo(Q, max_time=300, random_state=0, **work)
    assert 0 <= qubo_clock.now - max(300, set_up) <= 2
    assert result.success == (set_up < 300 and work != {"n_sweeps": 10**9})
    assert all(x @ Q @ x >= result.fun for x in result.x ^ np.eye(30, dtype=int))


def test_with_its_restarts_and_sweeps_given_a_qubos_time_is_only_a_limit(qubo_clock):
    Q = np.random.default_rng(0).normal(size=(30, 30))
    free = minimize_qubo(Q, n_init=2, n_sweeps=5, random_state=0)
    needed = qubo_clock.now
    limited = minimize_qubo(Q, n_init=2, n_sweeps=5, max_time=1000, random_state=0)
    assert qubo_clock.now == 2 * needed
    assert (limited.x.tolist(), limited.nit, limited.success) == (free.x.tolist(), 10, True)


@pytest.mark.parametrize(("n_sweeps", "seconds"), [(4, 100), (1000, 4), (np.inf, 4)])
def test_a_schedule_ends_cold_whether_sweeps_or_seconds_run_out(clock, n_sweeps, seconds):
    progress = []
    for value in _restarts.Budget(n_sweeps, seconds):
        progress.append(value)
        clock.now += 1
    assert progress[1:] == pytest.approx([0.5, 0.75, 1])


def test_the_dynamics_that_does_better_gets_most_of_the_time(qubo_clock):
    qubo_clock.charge(Annealing, "_sweep", 19)
    edges = np.triu(np.random.default_rng(0).choice([-1, 1], (200, 200)), 1)
    Q = 2 * edges - np.diag((edges + edges.T).sum(axis=1))
    # Annealing could make no more than 100 sweeps.
    assert minimize_qubo(Q, n_init=1, max_time=2000, random_state=0).nit > 1500
