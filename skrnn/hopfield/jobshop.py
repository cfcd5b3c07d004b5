"""HopfieldJobShopScheduler: job-shop scheduling as a network of operation-time units."""

import functools
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skrnn._core.arrays import Array, Floats, Ints
from skrnn._core.callbacks import CallbackSupportMixin, single_task_fit
from skrnn._core.estimator import Estimator
from skrnn._core.limits import check_size, shape_of
from skrnn._core.parameters import draw_seed
from skrnn._core.rules import Count, Flag, Jobs, Positive, Seed
from skrnn.hopfield._jobshop.network import ShopNetwork
from skrnn.hopfield._jobshop.polish import polish_schedule
from skrnn.hopfield._jobshop.shop import Shop
from skrnn.hopfield._restarts import deadline_after, run_restarts, share_time

MAX_OPERATIONS = 10_000
UNITS_PER_BATCH = 60_000  # what stays in the processor's cache


@dataclass(kw_only=True, repr=False, eq=False)
class HopfieldJobShopScheduler(CallbackSupportMixin, Estimator):
    """Schedule jobs on machines with a Hopfield network, to finish as early as possible.

    X has a row for each operation: (job, machine, duration). A job's operations run in the order of
    their rows, a machine runs one at a time, and none is interrupted. Jobs and machines may be
    numbers or names.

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
        Seconds after which to stop, and return the best schedule so far. Polishing gets 30%.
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
        self._table = self._read_table(X, reset=True)
        self._seed = draw_seed(self.random_state)
        unpolished, self.start_times_ = self._schedule(self._table)
        self.network_makespan_ = _makespan(self._table, unpolished)
        self.makespan_ = _makespan(self._table, self.start_times_)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Floats:
        """Schedule the operations of X, and return their start times."""
        return self.fit(X).start_times_.copy()

    def predict(self, X: Any) -> Floats:
        """Return start times for X: the fitted ones if it is the fitted shop, or else new ones."""
        check_is_fitted(self)
        return self._start_times(self._read_table(X, reset=False))

    def score(self, X: Any, y: Any = None) -> float:
        """Return minus the makespan of the schedule that `predict` gives."""
        check_is_fitted(self)
        table = self._read_table(X, reset=False)
        return -_makespan(table, self._start_times(table))

    def _start_times(self, table: Floats) -> Floats:
        if np.array_equal(table, self._table):
            return self.start_times_.copy()
        return self._schedule(table)[1]

    def _read_table(self, X: Any, reset: bool) -> Floats:
        """Return X as numbers, with jobs and machines counted from 0 in order of appearance."""
        check_size(shape_of(X)[0], MAX_OPERATIONS, "operations", "each has hundreds of units")
        if hasattr(X, "isna") and X.isna().to_numpy().any():
            raise ValueError("X has missing values (NaN), but every operation needs all three.")
        if isinstance(X, list | tuple):
            for row, operation in enumerate(X):
                if np.shape(operation) != np.shape(X[0]):
                    raise ValueError(
                        f"X[0] is {X[0]!r} but X[{row}] is {operation!r}; each needs 3 values."
                    )
            X = np.array(X, dtype=object)  # or one name would turn every number into a string
        X = validate_data(self, X, reset=reset, dtype=None)
        if X.shape[1] != 3:
            raise ValueError(
                f"X must have 3 columns (job, machine, duration); got {X.shape[1]} feature(s)."
            )
        durations = [_read_duration(value, row) for row, value in enumerate(X[:, 2].tolist())]
        return np.column_stack([_number(X[:, 0], "job"), _number(X[:, 1], "machine"), durations])

    def _schedule(self, table: Floats) -> tuple[Floats, Floats]:
        """Return the start times that the network found, and those after polishing."""
        deadline, polishing_time = share_time(self.max_time, self.polish)
        by_job = np.argsort(table[:, 0], kind="stable")
        jobs, machines, durations = table[by_job].T
        if not durations.any():
            return np.zeros(len(table)), np.zeros(len(table))
        shop = Shop(jobs.astype(np.intp), machines.astype(np.intp), durations)
        network = ShopNetwork(shop)
        n_init = self.n_init if self.n_init != "auto" else min(max(6_400 // len(table), 4), 64)
        batches = run_restarts(
            functools.partial(network.anneal, deadline=deadline),
            n_init,
            batch_size=min(max(UNITS_PER_BATCH // (len(table) * len(network.times)), 1), 16),
            random_state=self._seed,
            deadline=deadline,
            n_jobs=self.n_jobs,
        )
        found = sorted((min(batch, key=shop.makespan) for batch in batches), key=shop.makespan)
        best = found[0]
        if self.polish:
            deadline = deadline_after(polishing_time)
            chosen = found[: min(max(1_200 // len(table), 1), 4)]
            best = min((polish_schedule(shop, s, deadline) for s in chosen), key=shop.makespan)
        rows = np.argsort(by_job)
        return found[0][rows], best[rows]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.input_tags.string = True
        return tags


def _makespan(table: Floats, starts: Floats) -> float:
    return float((starts + table[:, 2]).max())


def _number(labels: Array, what: str) -> Ints:
    numbers: dict[Any, int] = {}
    for row, label in enumerate(labels.tolist()):
        if label is None:
            raise ValueError(f"X[{row}] has no {what}.")
        numbers.setdefault(label, len(numbers))
    return np.array([numbers[label] for label in labels.tolist()])


def _read_duration(value: Any, row: int) -> float:
    try:
        duration = float(value)
    except (TypeError, ValueError):
        duration = np.nan
    if not np.isfinite(duration):
        raise ValueError(
            f"X[{row}] has the duration {value!r}, which is not a finite number. "
            "The columns are job, machine and duration."
        )
    if duration < 0:
        raise ValueError(f"Negative values in data: X[{row}] has the duration {value}.")
    return duration
