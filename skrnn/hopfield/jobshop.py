"""HopfieldJobShopScheduler: job-shop scheduling as a network of operation-time units."""

import functools
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skrnn._core.arrays import Floats
from skrnn._core.callbacks import CallbackSupportMixin, single_task_fit
from skrnn._core.estimator import Estimator
from skrnn._core.limits import check_size, shape_of
from skrnn._core.parameters import draw_seed
from skrnn._core.rules import Count, Flag, Jobs, Positive, Seed
from skrnn.hopfield._deadlines import Deadlines, has_passed, time_left, warn_unfinished
from skrnn.hopfield._jobshop.dispatch import dispatch
from skrnn.hopfield._jobshop.network import ShopNetwork, initial_priorities
from skrnn.hopfield._jobshop.polish import polish_schedule
from skrnn.hopfield._jobshop.shop import Shop
from skrnn.hopfield._jobshop.table import named_columns, number_labels, read_cells, split_columns
from skrnn.hopfield._restarts import run_restarts

MAX_OPERATIONS = 10_000
UNITS_PER_BATCH = 60_000  # what stays in the processor's cache
# A restart gets through fewer than this. With less time than that it is not begun, since its set-up
# and its first step cannot be interrupted.
OPERATIONS_PER_SECOND = 4_000


@dataclass(kw_only=True, repr=False, eq=False)
class HopfieldJobShopScheduler(CallbackSupportMixin, Estimator):
    """Schedule jobs on machines with a Hopfield network, to finish as early as possible.

    X has a row for each operation: (job, machine, duration). A data frame whose columns have those
    names may have them in any order. A job's operations run in the order of their rows, a machine
    runs one at a time, and none is interrupted. One of duration 0 takes no machine. Jobs and
    machines may be numbers or names.

    The network has a unit for each operation at each start time, and its energy counts broken
    constraints. Its states give orders of priority, from which a decoder builds schedules that are
    always feasible. Local search then polishes the best of them.

    Parameters
    ----------
    polish : bool, default=True
        Improve the network's schedules by tabu search.
    n_init : int or "auto", default="auto"
        The number of restarts. "auto" is 64 up to 100 operations, falling to 4 at 1,600.
    max_time : float, default=None
        Seconds after which to stop, and return the best schedule so far. The network may use 70%
        of them, or 90% without polishing. If it does not finish, there is a warning, and the result
        is no worse than that of the dispatching rule "most work remaining".
    random_state : int or RandomState, default=None
        Makes the result repeatable, unless `max_time` cuts the search short.
    n_jobs : int, default=None
        The number of processes that share the restarts. It does not change the result.

    Attributes
    ----------
    start_times_ : ndarray of shape (n_operations,)
        When each row of X starts.
    makespan_ : float
        When the last operation ends.
    network_makespan_ : float
        The makespan of the best schedule decoded from the network, before any polishing.
    n_features_in_ : int
        The width of X, which is 3.
    feature_names_in_ : ndarray of str
        The names of X's columns, if it had any.

    Examples
    --------
    >>> from skrnn.hopfield import HopfieldJobShopScheduler
    >>> X = [("door", "saw", 3), ("door", "paint", 2), ("shelf", "saw", 1), ("shelf", "paint", 4)]
    >>> scheduler = HopfieldJobShopScheduler(random_state=0).fit(X)
    >>> scheduler.start_times_, scheduler.makespan_
    (array([1., 5., 0., 1.]), 7.0)
    """

    polish: Flag = True
    n_init: Count | Literal["auto"] = "auto"
    max_time: Positive | None = None
    random_state: Seed = None
    n_jobs: Jobs = None

    @single_task_fit
    def fit(self, X: Any, y: Any = None) -> Self:
        """Schedule the operations of X."""
        deadlines = self._deadlines()
        self._table = self._read_table(X, reset=True)
        self._seed = draw_seed(self.random_state)
        unpolished, self.start_times_ = self._schedule(self._table, deadlines)
        self.network_makespan_ = _makespan(self._table, unpolished)
        self.makespan_ = _makespan(self._table, self.start_times_)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Floats:
        """Schedule the operations of X, and return their start times."""
        return self.fit(X).start_times_.copy()

    def predict(self, X: Any) -> Floats:
        """Return start times for X: the fitted ones if it is the fitted shop, or else new ones."""
        return self._table_and_starts(X)[1]

    def score(self, X: Any, y: Any = None) -> float:
        """Return minus the makespan of the schedule that `predict` gives."""
        return -_makespan(*self._table_and_starts(X))

    def _table_and_starts(self, X: Any) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        deadlines = self._deadlines()
        table = self._read_table(X, reset=False)
        if np.array_equal(table, self._table):
            return table, self.start_times_.copy()
        return table, self._schedule(table, deadlines)[1]

    def _deadlines(self) -> Deadlines:
        return Deadlines.from_now(self.max_time, 0.7 if self.polish else 0.9)  # decoding follows

    def _read_table(self, X: Any, reset: bool) -> Floats:
        """Return X as numbers, with jobs and machines counted from 0 in order of appearance."""
        check_size(shape_of(X)[0], MAX_OPERATIONS, "operations", "each has hundreds of units")
        cells, names = read_cells(X), getattr(X, "columns", ())
        # Two names settle all three roles, and the frame need not then match the fitted one.
        if reset or len(named_columns(names)) < 2:
            validate_data(self, X, reset=reset, skip_check_array=True)
            names = names if len(names) else getattr(self, "feature_names_in_", ())
        jobs, machines, durations = split_columns(cells, names)
        return np.column_stack([number_labels(jobs), number_labels(machines), durations])

    def _schedule(self, table: Floats, deadlines: Deadlines) -> tuple[Floats, Floats]:
        """Return the start times that the network found, and the final ones."""
        by_job = np.argsort(table[:, 0], kind="stable")
        jobs, machines, durations = table[by_job].T
        # An operation that takes no time takes no machine, so the search can leave it out.
        timed = durations > 0
        starts = np.zeros((2, len(table)))
        if timed.any():
            used = np.unique(machines[timed], return_inverse=True)[1]
            shop = Shop(number_labels(jobs[timed]), used, durations[timed])
            starts[:, timed] = self._search(shop, deadlines)
        for row in np.flatnonzero(~timed[1:] & (jobs[1:] == jobs[:-1])):
            starts[:, row + 1] = starts[:, row] + durations[row]
        rows = np.argsort(by_job)
        return starts[0, rows], starts[1, rows]

    def _search(self, shop: Shop, deadlines: Deadlines) -> tuple[Floats, Floats]:
        """Return the network's best schedule, and the best after any fallback and polishing."""
        greedy = dispatch(shop, -shop.work_left)
        found, finished = self._run_network(shop, shop.makespan(greedy), deadlines)
        best = network_best = found[0]
        if not finished:
            warn_unfinished(self.max_time, "the dispatching rule 'most work remaining'")
        if (self.polish or not finished) and shop.makespan(greedy) < shop.makespan(best):
            found.insert(0, best := greedy)
        if self.polish:
            chosen = found[: min(max(1_200 // len(shop.jobs), 1), 4)]
            polished = (polish_schedule(shop, starts, deadlines.final) for starts in chosen)
            best = min(polished, key=shop.makespan)
        return network_best, best

    def _run_network(
        self, shop: Shop, upper_bound: float, deadlines: Deadlines
    ) -> tuple[list[Floats], bool]:
        """Return each batch's best schedule, shortest first, and whether all finished in time."""
        n = len(shop.jobs)
        if n / OPERATIONS_PER_SECOND > time_left(deadlines.network):
            return [dispatch(shop, initial_priorities(shop))], False
        network = ShopNetwork(shop, upper_bound)
        batches = run_restarts(
            functools.partial(network.anneal, deadlines=deadlines),
            n_init=self.n_init if self.n_init != "auto" else min(max(6_400 // n, 4), 64),
            batch_size=min(max(UNITS_PER_BATCH // (n * len(network.times)), 1), 16),
            random_state=self._seed,
            deadline=deadlines.network,
            n_jobs=self.n_jobs,
        )
        found = sorted((min(batch, key=shop.makespan) for batch in batches), key=shop.makespan)
        return found, not has_passed(deadlines.network)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.input_tags.string = True
        return tags


def _makespan(table: Floats, starts: Floats) -> float:
    return float((starts + table[:, 2]).max())
