"""HopfieldJobShopScheduler: job-shop scheduling as a network of operation-time units."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skrnn._core.arrays import Array, Floats
from skrnn._core.callbacks import CallbackSupportMixin, single_task_fit
from skrnn._core.docstrings import estimator_class
from skrnn._core.estimator import Estimator
from skrnn._core.parameters import check_size, draw_seed, shape_of
from skrnn._core.rules import Count, Flag, Jobs, Positive, Seed
from skrnn._input.frames import names_of
from skrnn.hopfield._jobshop import table
from skrnn.hopfield._jobshop.polish import polish_schedules
from skrnn.hopfield._jobshop.restarts import run_network
from skrnn.hopfield._jobshop.shop import Shop
from skrnn.hopfield._restarts import Deadlines, warn_unfinished

MAX_OPERATIONS = 10_000


@estimator_class("""
    X : array-like of shape (n_operations, 3)
        The job, machine and duration of each operation.
""")
class HopfieldJobShopScheduler(CallbackSupportMixin, Estimator):
    """Schedule jobs on machines with a Hopfield network, to minimise the makespan.

    X has a row for each operation: (job, machine, duration). In a data frame, columns with those
    names may be in any order. A job's operations run in the order of their rows, a machine runs one
    operation at a time, and operations are never interrupted. Jobs and machines may be numbers or
    names, and durations numbers or time deltas. The schedule is always feasible.
    docs/architecture.md explains how it is found.

    Parameters
    ----------
    polish : bool, default=True
        Whether to improve the network's schedules by local search (tabu search and path relinking).
    n_init : int or "auto", default="auto"
        The number of restarts. "auto" is 64 for up to 56 operations, falling to 2 beyond 1,200.
        With `max_time`, "auto" makes fewer if they would leave too little time for polishing or, if
        ``polish=False``, as many as time allows.
    max_time : float, default=None
        The search time in seconds. The search stops earlier if the makespan reaches a lower bound.
        The network may use 70% of the time, or 90% if ``polish=False``, and there is a warning if
        it does not finish. With None, the number of steps depends on the size of the problem.
    random_state : int or RandomState, default=None
        Makes the result reproducible, if there is no `max_time`.
    n_jobs : int, default=None
        The number of processes that run restarts in parallel. It does not change the result.

    Attributes
    ----------
    start_times_ : ndarray of shape (n_operations,)
        The start time of each row of X: a float, or a timedelta64 if the durations are time deltas.
    makespan_ : float or timedelta64
        The time at which the last operation ends.
    network_makespan_ : float or timedelta64
        The makespan of the best schedule decoded from the network, before polishing.
    n_features_in_ : int
        The number of columns of X, which is 3.
    feature_names_in_ : ndarray of str
        The column names of X, if it had any.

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
        """Schedule the operations in X."""
        deadlines = self._deadlines()
        given = self._read_table(X, reset=True)
        self._table = given.to_numbers()
        self._seed = draw_seed(self.random_state)
        unpolished, self.start_times_ = self._schedule(given, deadlines)
        self.network_makespan_ = given.makespan(unpolished)
        self.makespan_ = given.makespan(self.start_times_)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Schedule the operations in X, and return a copy of `start_times_`."""
        return self.fit(X).start_times_.copy()

    def predict(self, X: Any) -> Array:
        """Return a start time for each operation in X.

        If X is the fitted problem, these are `start_times_`. Otherwise a new schedule is computed.
        """
        return self._table_and_starts(X)[1]

    def score(self, X: Any, y: Any = None) -> float:
        """Return the negative makespan of `predict`'s schedule, in seconds if X has time deltas."""
        given, starts = self._table_and_starts(X)
        makespan = given.makespan(starts)
        return -float(makespan / (np.timedelta64(1, "s") if table.is_time_delta(makespan) else 1))

    def _table_and_starts(self, X: Any) -> tuple[table.OperationTable, Array]:
        check_is_fitted(self)
        deadlines = self._deadlines()
        given = self._read_table(X, reset=False)
        same_unit = given.durations.dtype == self.start_times_.dtype
        if same_unit and np.array_equal(given.to_numbers(), self._table):
            return given, self.start_times_.copy()
        return given, self._schedule(given, deadlines)[1]

    def _deadlines(self) -> Deadlines:
        return Deadlines.from_now(self.max_time, 0.7 if self.polish else 0.9)  # decoding follows

    def _read_table(self, X: Any, reset: bool) -> table.OperationTable:
        reason = "each needs up to 128 network units"
        check_size(shape_of(X)[0], MAX_OPERATIONS, "operations", reason)
        cells, names = table.read_cells(X), names_of(X)
        # Two named columns identify all three, so the frame need not match the fitted one.
        if reset or len(table.named_columns(names)) < 2:
            validate_data(self, X, reset=reset, skip_check_array=True)
            names = names or list(getattr(self, "feature_names_in_", []))
        jobs, machines, durations = table.split_columns(cells, names)
        numbers = table.number_labels(jobs), table.number_labels(machines)
        return table.OperationTable(*numbers, durations)

    def _schedule(self, given: table.OperationTable, deadlines: Deadlines) -> Array:
        """Return two rows: the start times that the network found, and the final ones."""
        by_job = np.argsort(given.jobs, kind="stable")
        jobs, machines = given.jobs[by_job], given.machines[by_job]
        durations, tick = table.in_ticks(given.durations[by_job])
        # An operation of duration 0 occupies no machine, so the search can leave it out.
        timed = durations > 0
        starts = np.zeros((2, len(jobs)))
        if timed.any():
            used = np.unique(machines[timed], return_inverse=True)[1]
            shop = Shop(table.number_labels(jobs[timed]), used, durations[timed])
            starts[:, timed] = self._search(shop, deadlines)
        for row in np.flatnonzero(~timed[1:] & (jobs[1:] == jobs[:-1])):
            starts[:, row + 1] = starts[:, row] + durations[row]
        starts = starts[:, np.argsort(by_job)]
        return (starts.astype(np.int64) if table.is_time_delta(tick) else starts) * tick

    def _search(self, shop: Shop, deadlines: Deadlines) -> tuple[Floats, Floats]:
        """Return the network's best schedule, and the best after any fallback and polishing."""
        greedy, seed = shop.greedy, self._seed
        found, finished = run_network(shop, self.n_init, self.polish, seed, deadlines, self.n_jobs)
        if not finished:
            warn_unfinished(self.max_time, "the dispatching rule 'most work remaining'")
        if self.polish:
            return found[0], polish_schedules(shop, [*found, greedy], seed, deadlines.final)
        return found[0], found[0] if finished else min(found[0], greedy, key=shop.makespan)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.string = True
        return tags
