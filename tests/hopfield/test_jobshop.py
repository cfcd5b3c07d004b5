import itertools
from random import Random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

from skrnn.hopfield import HopfieldJobShopScheduler
from skrnn.hopfield._jobshop.graph import EARLIER, LATER, ScheduleGraph
from skrnn.hopfield._jobshop.network import PRICE_RATE, ShopNetwork, decoder_patience
from skrnn.hopfield._jobshop.polish import polish_schedules
from skrnn.hopfield._jobshop.shop import Shop
from skrnn.io import read_jobshop

# Each of these fits a table that is not three columns wide, and so is not a job shop.
CHECKS_THAT_CANNOT_APPLY = {
    "check_array_api_input",
    "check_dtype_object",
    "check_estimators_dtypes",
    "check_estimators_fit_returns_self",
    "check_estimators_overwrite_params",
    "check_fit2d_1sample",
    "check_fit_check_is_fitted",
    "check_fit_idempotent",
    "check_n_features_in",
    "check_n_features_in_after_fitting",
    "check_positive_only_tag_during_fit",
    "check_readonly_memmap_input",
}


def random_shop(jobs, machines, seed=0):
    rng = np.random.default_rng(seed)
    return np.array(
        [(j, m, rng.integers(1, 50)) for j in range(jobs) for m in rng.permutation(machines)]
    )


def schedule(X, **params):
    return HopfieldJobShopScheduler(**{"random_state": 0, "n_init": 4, **params}).fit(X)


def assert_feasible(X, starts):
    ends = starts + X[:, 2]
    assert starts.min() >= 0
    for a, b in itertools.combinations(range(len(X)), 2):
        if X[a, 0] == X[b, 0]:
            assert ends[a] <= starts[b]
        if X[a, 1] == X[b, 1] and X[a, 2] and X[b, 2]:
            assert ends[a] <= starts[b] or ends[b] <= starts[a]


def optimum(X):
    """Try every way of interleaving the jobs, starting each operation as soon as it can."""

    def shortest(queues, job_free, machine_free):
        options = []
        for job, queue in queues.items():
            if queue:
                machine, duration = queue[0]
                end = max(job_free.get(job, 0), machine_free.get(machine, 0)) + duration
                after = (
                    queues | {job: queue[1:]},
                    job_free | {job: end},
                    machine_free | {machine: end},
                )
                options.append(shortest(*after))
        return min(options, default=max(job_free.values(), default=0))

    return shortest({job: X[X[:, 0] == job, 1:].tolist() for job in set(X[:, 0])}, {}, {})


def test_passes_every_estimator_check_that_gives_it_three_columns():
    results = check_estimator(HopfieldJobShopScheduler(n_init=1), on_fail=None, on_skip=None)
    failed = [result for result in results if result["status"] != "passed"]
    assert {result["check_name"] for result in failed} <= CHECKS_THAT_CANNOT_APPLY
    for result in failed:
        error = result["exception"]
        assert "must have 3 columns" in f"{error} {error.__cause__}"
    assert len(results) - len(failed) >= 27


@pytest.mark.parametrize("dtype", [np.float32, np.int32, object])
def test_what_the_other_checks_ask_holds_on_a_job_shop(dtype):
    X = random_shop(3, 3).astype(dtype)
    X.flags.writeable = False
    scheduler = HopfieldJobShopScheduler(n_init=1, random_state=0)
    params = scheduler.get_params()
    assert scheduler.fit(X) is scheduler
    assert (scheduler.get_params(), scheduler.n_features_in_) == (params, 3)
    assert_array_equal(scheduler.start_times_, clone(scheduler).fit_predict(X.astype(float)))
    with pytest.raises(ValueError, match="expecting 3 features"):
        scheduler.predict(X[:, :2])


@pytest.mark.parametrize("seed", range(5))
def test_small_shops_get_the_optimum_of_brute_force(seed):
    X = random_shop(3, 3, seed)
    assert schedule(X).makespan_ == optimum(X)


@pytest.mark.parametrize("seed", range(12))
def test_any_shop_gets_a_feasible_schedule(seed):
    # Rows of different jobs interleave, machines are revisited, and some operations take no time.
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 30)
    durations = rng.exponential(10.0 ** rng.integers(-6, 6), n) * (rng.random(n) < 0.8)
    X = np.column_stack([rng.integers(5, size=n), 7 * rng.integers(4, size=n), durations])
    plain, polished = schedule(X, polish=False), schedule(X)
    for scheduler in (plain, polished):
        assert_feasible(X, scheduler.start_times_)
        assert scheduler.makespan_ == (scheduler.start_times_ + durations).max()
    assert polished.makespan_ <= polished.network_makespan_ == plain.makespan_


@pytest.mark.parametrize(("X", "makespan"), [([[0, 0, 5]], 5), ([[0, 0, 0], [1, 0, 0]], 0)])
def test_trivial_shops(X, makespan):
    assert schedule(X).makespan_ == makespan


@pytest.mark.parametrize("seed", range(8))
def test_durations_of_any_magnitudes_get_a_feasible_schedule(seed):
    X = random_shop(5, 4, seed).astype(float)
    X[:, 2] = np.random.default_rng(seed).choice([0, 1e-9, 0.1, 1, 2**31 - 1, 1e18], len(X))
    assert_feasible(X, schedule(X, n_init=1).start_times_)


@pytest.mark.parametrize("params", [{}, {"polish": False}, {"max_time": 1e-9}])
def test_an_operation_of_no_duration_takes_no_machine(params):
    # The shelf passes the saw at time 6, in the middle of the door's 20 on it.
    X = [("door", "saw", 20), ("shelf", "drill", 6), ("shelf", "saw", 0), ("shelf", "paint", 14)]
    scheduler = schedule(X, **params)
    assert scheduler.start_times_.tolist() == [0, 0, 6, 6]
    assert scheduler.makespan_ == 20


def test_operations_of_no_duration_keep_their_place_in_the_job():
    X = [(0, 9, 0), (1, 0, 0), (0, 0, 3), (0, 1, 0), (0, 2, 0), (2, 1, 5), (0, 3, 2), (0, 1, 0)]
    assert schedule(X).start_times_.tolist() == [0, 0, 0, 3, 3, 0, 3, 5]


@pytest.mark.parametrize("seed", range(5))
def test_with_no_patience_an_idle_machine_starts_the_best_waiting_operation(seed):
    jobs, machines, durations = random_shop(8, 5, seed).T
    shop = Shop(jobs, machines, 1.0 + durations % 4)  # so that many operations end together
    priorities = np.random.default_rng(seed).integers(6, size=40)
    starts = np.full(40, np.inf)
    for now, machine in itertools.product(range(160), range(5)):
        ends, own = starts + shop.durations, machines == machine
        ready = np.roll(shop.is_last | (ends <= now), 1)
        waiting = np.flatnonzero(own & ready & np.isinf(starts))
        if len(waiting) and not np.any(own & (starts <= now) & (now < ends)):
            starts[waiting[priorities[waiting].argmin()]] = now
    assert_array_equal(shop.decode(priorities[None], patience=0)[0], starts)


def test_the_field_is_minus_the_overlaps_and_prices_that_a_start_would_meet():
    jobs, machines, durations = random_shop(3, 3).T
    p = 1 + durations % 7
    # With a slot for each unit of time, in which an operation either runs or does not.
    network = ShopNetwork(Shop(jobs, machines, p.astype(float)), horizons=np.array([32.0]))
    rng, times = np.random.default_rng(0), np.arange(32)
    starts, old_prices = rng.integers(8, size=9), 2 * rng.random((3, 32))
    field, prices = network.field(np.eye(32)[starts], old_prices)
    runs = (starts[:, None] <= times) & (times < (starts + p)[:, None])
    for o in range(9):
        load = runs[machines == machines[o]].sum(axis=0)
        price = np.maximum(old_prices[machines[o]] + PRICE_RATE * (load - 1), 0)
        cost = [(load - runs[o] + price)[t : t + p[o]].sum() for t in times]
        assert_allclose(prices[machines[o]], price, atol=1e-9)
        assert_allclose(-field[o] * p.mean(), cost, atol=1e-9)


def test_the_outputs_are_the_marginals_of_all_timetables_that_keep_a_job_in_order():
    jobs, p = np.array([0, 0, 0, 1, 2, 2]), np.array([4, 8, 6, 10, 2, 12])
    network = ShopNetwork(Shop(jobs, np.arange(6), p.astype(float)), np.array([32.0, 64.0]))
    exponents = np.random.default_rng(0).normal(size=(2, 6, 32))
    outputs = network.outputs(exponents.reshape(12, 32)).reshape(2, 6, 32)
    for copy, job in itertools.product(range(2), range(3)):
        rows = np.flatnonzero(jobs == job)
        starts = np.array(list(itertools.combinations(range(32), len(rows))))
        gaps = np.diff(starts, append=32)
        starts = starts[(gaps >= p[rows] / (1 + copy)).all(axis=1)]
        weights = np.exp(exponents[copy, rows, starts].sum(axis=1))
        expected = [np.bincount(column, weights / weights.sum(), 32) for column in starts.T]
        assert_allclose(outputs[copy, rows], expected, atol=1e-9)


def test_the_network_alone_keeps_the_busiest_machine_busy():
    X = random_shop(24, 8, seed=2)
    shop = Shop(*X.T)
    by_rule = shop.makespan(shop.greedy)
    assert schedule(X, polish=False).makespan_ < 1.02 * shop.lower_bound < 0.97 * by_rule


def earliest_starts(shop, sequences):
    """For these orders on the machines, by relaxing every arc. None if they form a cycle."""
    arcs = [pair for sequence in sequences for pair in itertools.pairwise(sequence)]
    arcs += [(o, o + 1) for o in np.flatnonzero(~shop.is_last)]
    first, second = np.transpose(arcs)
    starts = np.zeros(len(shop.jobs))
    for _ in shop.jobs:
        np.maximum.at(starts, second, (starts + shop.durations)[first])
    return starts if (starts[second] > starts[first]).all() else None


@pytest.mark.parametrize("machines", [2, 5])
def test_a_move_gives_the_schedule_of_the_new_orders_unless_they_form_a_cycle(machines):
    jobs, routes, durations = random_shop(6, 5).T
    shop, random = Shop(jobs, routes % machines, durations.astype(float)), Random(0)
    graph, refused = ScheduleGraph(shop, shop.decode(shop.durations[None], patience=0)[0]), 0
    for _ in range(150):
        before = graph.starts()
        order = np.argsort(before)
        sequences = [order[shop.machines[order] == m].tolist() for m in range(machines)]
        sequence = random.choice(sequences)
        old, new = random.sample(range(len(sequence)), 2)
        passed = graph.move(sequence[old], sequence[new], LATER if new > old else EARLIER)
        sequence.insert(new, sequence.pop(old))
        expected = earliest_starts(shop, sequences)
        refused += expected is None
        assert len(passed) == (0 if expected is None else abs(new - old))
        assert_array_equal(graph.starts(), before if expected is None else expected)
        assert graph.makespan == shop.makespan(graph.starts())
    assert 10 < refused < 140


@pytest.mark.parametrize("seed", range(5))
def test_a_moves_estimate_is_the_longest_path_through_the_operations_that_it_shifts(seed):
    jobs, machines, durations = random_shop(20, 4, seed).T
    shop = Shop(jobs, machines, durations.astype(float))
    starts = shop.decode(np.random.default_rng(seed).random((1, 80)), patience=0)[0]
    graph = ScheduleGraph(shop, starts)
    moves = graph.moves(Random(0))
    assert len(moves) > 5
    for estimate, u, v, direction in moves:
        end, tail, job_before, job_after, before, after = graph.views[direction]
        shifted = [*ScheduleGraph(shop, starts).move(u, v, direction), u]
        finish, paths = end[before[u]], []
        for o in shifted:
            finish = max(finish, end[job_before[o]]) + durations[o]
            paths.append(finish + tail[job_after[o]])
        assert estimate == max(*paths, finish + tail[after[v]])


def test_polishing_alone_solves_ft06_from_a_poor_schedule(data_dir):
    jobs, machines, durations = read_jobshop(data_dir / "jobshop" / "ft06").T
    shop = Shop(jobs, machines, durations.astype(float))
    one_at_a_time = np.cumsum(shop.durations) - shop.durations
    assert shop.makespan(polish_schedules(shop, [one_at_a_time], seed=0)) == 55


def test_the_network_beats_as_many_random_priorities_and_polishing_improves_on_it():
    X = random_shop(8, 8, seed=1)
    shop = Shop(*X.T)
    random = shop.decode(np.random.default_rng(0).random((4 * 20, 64)), decoder_patience(shop))
    scheduler = schedule(X)
    assert scheduler.makespan_ < scheduler.network_makespan_ < shop.makespan(random).min()


def test_ft06_is_solved(data_dir):
    assert schedule(read_jobshop(data_dir / "jobshop" / "ft06"), n_init=16).makespan_ == 55


def test_jobs_and_machines_may_be_named_in_a_frame():
    X = random_shop(4, 3)
    frame = pd.DataFrame(
        {"job": [f"order {j}" for j in X[:, 0]], "on": np.take(list("xyz"), X[:, 1]), "h": X[:, 2]}
    )
    assert_array_equal(schedule(frame).start_times_, schedule(X).start_times_)


def as_frame(library, X, names, order):
    return library.DataFrame({names[column]: X[:, column] for column in order})


@pytest.mark.parametrize(
    ("library", "order"), list(zip([pd, pl] * 3, itertools.permutations(range(3)), strict=True))
)
def test_columns_are_read_by_name_in_any_order_and_case(library, order):
    X, other = random_shop(3, 2), random_shop(2, 3, seed=1)
    scheduler = schedule(as_frame(library, X, ["job", "Machine", "DURATION"], order), n_init=1)
    assert_array_equal(scheduler.start_times_, schedule(X, n_init=1).start_times_)
    reordered = as_frame(library, other, ["Job", "machine", "duration"], order[::-1])
    assert_feasible(other, scheduler.predict(reordered))
    assert scheduler.score(reordered) == -optimum(other)


@pytest.mark.parametrize(
    "names",
    [["job_id", "Machine ID", "durations"], ["job", "machine", "h"], ["order", "machine", "h"]],
)
def test_columns_that_are_not_named_take_the_remaining_roles_in_order(names):
    X = random_shop(4, 2)
    assert_array_equal(
        schedule(as_frame(pd, X, names, [1, 0, 2])).start_times_, schedule(X).start_times_
    )


def test_a_pyarrow_tables_columns_are_read_by_name():
    pa = pytest.importorskip("pyarrow")
    table = pa.table({"duration": [3, 2, 1, 4], "job": [0, 0, 1, 1], "machine": [0, 1, 0, 1]})
    scheduler = schedule(table)
    assert scheduler.start_times_.tolist() == [1, 5, 0, 1]
    assert scheduler.score(table.select([2, 0, 1])) == -7


def test_an_array_is_read_in_the_order_of_the_fitted_frame():
    frame = as_frame(pd, random_shop(4, 2), ["job", "machine", "duration"], [2, 1, 0])
    scheduler = schedule(frame)
    with pytest.warns(UserWarning, match="feature names"):
        assert_array_equal(scheduler.predict(frame.to_numpy()), scheduler.start_times_)


def test_columns_of_other_names_must_keep_their_fitted_order():
    frame = as_frame(pd, random_shop(2, 2), "abc", [0, 1, 2])
    with pytest.raises(ValueError, match="same order"):
        schedule(frame).predict(frame[["b", "a", "c"]])


@pytest.mark.parametrize("library", [pd, pl, None])
def test_large_ids_beside_fractional_durations_stay_apart(library):
    ids = [2**53, 2**53 + 1]
    columns = {"job": ids, "machine": ids, "duration": [1.5, 1.5]}
    X = library.DataFrame(columns) if library else list(zip(*columns.values(), strict=True))
    assert schedule(X).makespan_ == 1.5


def test_predict_schedules_another_shop_and_leaves_the_fitted_one():
    X, other = random_shop(3, 3), random_shop(3, 2, seed=1)
    scheduler = schedule(X)
    assert_feasible(other, scheduler.predict(other))
    assert scheduler.score(other) == -optimum(other)
    assert scheduler.score(X) == -scheduler.makespan_ == -optimum(X)


def test_grid_search_over_a_pipeline():
    X, rows = random_shop(6, 6), np.arange(36)
    pipeline = make_pipeline(FunctionTransformer(), schedule(X[:1], n_init=1))
    grid = {"hopfieldjobshopscheduler__polish": [False, True]}
    search = GridSearchCV(pipeline, grid, cv=[(rows, rows)]).fit(X)
    assert search.best_params_ == {"hopfieldjobshopscheduler__polish": True}


@pytest.mark.parametrize("size", [(5, 4), (8, 2)])  # the second's first batch meets the bound
def test_n_jobs_does_not_change_the_result(size):
    alone, shared = (schedule(random_shop(*size), n_init=20, n_jobs=n) for n in (1, 2))
    assert_array_equal(alone.start_times_, shared.start_times_)


def test_out_of_time_the_schedule_is_still_feasible():
    X = random_shop(6, 6)
    assert_feasible(X, schedule(X, max_time=1e-9, n_init=10**9).start_times_)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[0, 0, 1], [0, 1, -2]], r"X\[1\] has the duration -2"),
        ([[0, 1, "saw"]], r"X\[0\] has the duration 'saw'"),
        ([[None, 1, 2]], r"X\[0\] has a missing value"),
        ([[0, np.nan, 2]], "NaN"),
        (np.ma.masked_equal([[0, 0, 1], [0, 1, 99]], 99), r"X\[1, 2\] is masked"),
        (list(zip(np.ma.masked_equal([0, 9], 9), "ab", [1, 2], strict=True)), r"X\[1\] has a miss"),
        (pd.DataFrame([["a", "x", 1], [None, "x", 1]]).convert_dtypes(), r"X\[1\] has a missing"),
        (pl.DataFrame({"job": [0, 1], "machine": ["x", None], "h": [1, 1]}), "missing value"),
        (pd.DataFrame([[0, 0, 1]], columns=["job", "Job", "duration"]), "both name the job"),
        ([[0, 0, 1], [0, 1]], r"X\[1\] is \[0, 1\]"),
        ([[0, 1]], "3 columns"),
        (np.broadcast_to(1.0, (10**9, 3)), "limit is 10,000"),
    ],
)
def test_bad_input_is_refused_by_name(X, message):
    with pytest.raises(ValueError, match=message):
        schedule(X)
