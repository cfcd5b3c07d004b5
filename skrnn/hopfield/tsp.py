"""HopfieldTSPSolver: the travelling salesman problem as a network of city-position units."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from skrnn._core.arrays import Floats, Ints
from skrnn._core.callbacks import CallbackSupportMixin, single_task_fit
from skrnn._core.estimator import Estimator
from skrnn._core.limits import check_size, shape_of
from skrnn._core.parameters import draw_seed
from skrnn._core.rules import Count, Flag, Function, Index, Jobs, Positive, Rule, Seed
from skrnn.hopfield._restarts import run_restarts, share_time
from skrnn.hopfield._tsp import mean_field, penalty_networks
from skrnn.hopfield._tsp.distances import distances_between, metric_settings
from skrnn.hopfield._tsp.polish import Polisher, tour_length
from skrnn.hopfield._tsp.routes import Route

MAX_CITIES = 5_000
KICKS_PER_CITY = 3
UNITS_PER_BATCH = 100_000  # what stays in the processor's cache

Network = Callable[[Floats, int, np.random.Generator, float], tuple[Floats, Floats]]
NETWORKS: dict[str, Network] = {
    "mean_field": mean_field.anneal,
    "hopfield_tank": penalty_networks.relax,
    "discrete": penalty_networks.descend,
}

MetricName = Annotated[str, Rule("the name of a metric", lambda value: isinstance(value, str))]


@dataclass(kw_only=True, repr=False, eq=False)
class HopfieldTSPSolver(CallbackSupportMixin, Estimator):
    """Find a short tour or route through cities with a Hopfield network.

    The network has a unit for each city at each position. The result is always a valid tour: a
    final state that is not one is repaired, and then polished by local search. What the network
    found by itself is kept apart, in the attributes that begin with ``network_``.

    Parameters
    ----------
    method : {"mean_field", "hopfield_tank", "discrete"}, default="mean_field"
        Mean-field annealing; Hopfield and Tank's continuous network; or the network of 0/1 units
        whose weights `tsp_weights` gives. The last two are textbook models, and find longer tours.
    metric : str or callable, default="euclidean"
        A metric of `scipy.spatial.distance.cdist`; "haversine", for (latitude, longitude) in
        degrees and lengths in km; or "precomputed", where ``X[i, j]`` is the cost of going from i
        to j. That need not equal ``X[j, i]``, and the diagonal is ignored.
    polish : bool, default=True
        Improve the restarts' tours by 2-opt and Or-opt moves, and then the best of them by
        repeatedly disturbing it and improving it again.
    n_init : int or "auto", default="auto"
        The number of restarts. "auto" is 12 up to 150 cities, falling to 2 at 900.
    start : int, default=None
        The row of X to begin at. None is row 0 for a closed tour, and any row for an open route.
    end : int, default=None
        The row of X at which an open route must end.
    closed : bool, default=True
        Whether to return to the first city.
    max_time : float, default=None
        Seconds after which to stop, and return the best tour so far. Polishing gets 30% of them.
    random_state : int or RandomState, default=None
        Makes the result repeatable, unless `max_time` cuts the search short.
    n_jobs : int, default=None
        The number of processes that share the restarts. It does not change the result.

    Attributes
    ----------
    tour_ : ndarray of shape (n_cities,)
        The rows of X in visiting order. The first is not repeated at the end.
    tour_length_ : float
        Its length, with the leg home if `closed`.
    network_tour_ : ndarray of shape (n_cities,)
        The shortest valid tour that a restart ended in; failing that, the shortest repaired one.
    network_tour_length_ : float
        Its length.
    network_valid_ : bool
        Whether that restart needed no repair: one unit above 1/2 for each city and position.
    activations_ : ndarray of shape (n_cities, n_cities)
        That restart's final outputs, with a row for each city and a column for each position.
    energy_curve_ : ndarray
        Its energy, in units of distance, at each temperature or, for "discrete", after each flip.
        For "mean_field" it is the expected length, from when the network has all its positions.
    n_features_in_ : int
        The width of X.
    feature_names_in_ : ndarray of str
        The names of X's columns, if it had any.

    Examples
    --------
    >>> from skrnn.hopfield import HopfieldTSPSolver
    >>> cities = [[0, 0], [4, 3], [0, 3], [2, 0], [4, 0]]
    >>> HopfieldTSPSolver(random_state=0).fit(cities).tour_length_
    14.0
    >>> HopfieldTSPSolver(start=0, closed=False, random_state=0).fit(cities).tour_
    array([0, 3, 4, 1, 2])
    """

    method: Literal["mean_field", "hopfield_tank", "discrete"] = "mean_field"
    metric: MetricName | Function = "euclidean"
    polish: Flag = True
    n_init: Count | Literal["auto"] = "auto"
    start: Index | None = None
    end: Index | None = None
    closed: Flag = True
    max_time: Positive | None = None
    random_state: Seed = None
    n_jobs: Jobs = None

    @single_task_fit
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find a tour through the rows of X: coordinates, or a square matrix of costs."""
        deadline, polishing_time = share_time(self.max_time, self.polish)
        distances = self._read_cities(X)
        route = Route.through(len(distances), self.start, self.end, self.closed)
        found, tour = self._search(route.costs(distances), deadline, polishing_time)

        self.network_tour_ = route.cities(found.tour)
        self.network_tour_length_ = float(distances[route.legs(self.network_tour_)].sum())
        self.network_valid_ = found.valid
        self.activations_ = route.activations(found.outputs, found.tour)
        self.energy_curve_ = found.energies
        self.tour_ = route.cities(tour)
        self._leg_lengths = distances[route.legs(self.tour_)]
        self.tour_length_ = float(self._leg_lengths.sum())
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """Find a tour, and return each city's position in it."""
        return np.argsort(self.fit(X).tour_)

    def predict(self, X: Any) -> Ints:
        """Return the position in the tour of the fitted city nearest to each row of X.

        With ``metric="precomputed"``, a row holds the distances to the fitted cities.
        """
        return np.concatenate([block.argmin(axis=1) for block in self._distances_to_tour(X)])

    def score(self, X: Any, y: Any = None) -> float:
        """Return minus the tour's length and the cheapest detour to each row of X.

        A fitted city needs no detour, so on those the score is ``-tour_length_``.
        """
        detours = sum(self._detours(block).sum() for block in self._distances_to_tour(X))
        return -float(self.tour_length_ + detours)

    def _read_cities(self, X: Any) -> Floats:
        """Validate and keep the cities, and return the distances between them."""
        check_size(shape_of(X)[0], MAX_CITIES, "cities", "the network has n x n units")
        X = self._validate(X, reset=True)
        if self.metric == "precomputed":
            if X.shape[0] != X.shape[1]:
                raise ValueError(f"metric='precomputed' needs a square X; got shape {X.shape}.")
            self._cities, distances = None, X
        else:
            self._cities, self._metric_settings = X, metric_settings(X, self.metric)
            distances = distances_between(X, X, self.metric, self._metric_settings)
        np.fill_diagonal(distances, 0)
        return distances

    def _validate(self, X: Any, reset: bool) -> Floats:
        try:
            X = validate_data(self, X, reset=reset, dtype=np.float64, copy=True)
        except ValueError as error:
            if self.metric == "precomputed" and "infinity" in str(error):
                advice = "Put 0 on the diagonal, and a large finite cost on a forbidden leg."
                raise ValueError(f"{error} {advice}") from None
            raise
        if self.metric == "precomputed":
            check_non_negative(X, "HopfieldTSPSolver")
        return X

    def _search(
        self, costs: Floats, deadline: float, polishing_time: float | None
    ) -> tuple["_Restart", Ints]:
        """Return the network's best restart, and the best tour after any polishing."""
        n, seed = len(costs), draw_seed(self.random_state)
        if n <= 3 or not costs.any():
            return _without_a_network(costs)
        batches = run_restarts(
            functools.partial(_run_batch, NETWORKS[self.method], costs, deadline),
            n_init=self.n_init if self.n_init != "auto" else min(max(1_800 // n, 2), 12),
            batch_size=min(max(UNITS_PER_BATCH // n**2, 1), 12),
            random_state=seed,
            deadline=deadline,
            n_jobs=self.n_jobs,
        )
        best, tours = next(batches)
        for restart, more_tours in batches:
            best = min(best, restart, key=_Restart.rank)
            tours += more_tours
        if not self.polish:
            return best, best.tour
        tours.sort(key=functools.partial(tour_length, costs))
        polisher = Polisher(costs, polishing_time)
        return best, polisher.polish(tours, KICKS_PER_CITY * n, np.random.default_rng(seed))

    def _distances_to_tour(self, X: Any) -> Iterator[Floats]:
        """Yield, for a block of rows at a time, the distances to the cities in visiting order."""
        check_is_fitted(self)
        X = self._validate(X, reset=False)
        if self._cities is None and len(X) == len(self.tour_) and self._is_fitted_matrix(X):
            np.fill_diagonal(X, 0)
        for rows in gen_batches(len(X), 1_000):
            if self._cities is None:
                yield X[rows][:, self.tour_]
            else:
                stops = self._cities[self.tour_]
                yield distances_between(X[rows], stops, self.metric, self._metric_settings)

    def _is_fitted_matrix(self, X: Floats) -> bool:
        """Whether X gives the tour's legs their fitted lengths, and so has a diagonal to ignore."""
        legs = X[self.tour_, np.roll(self.tour_, -1)]
        return np.array_equal(legs[: len(self._leg_lengths)], self._leg_lengths)

    def _detours(self, distances: Floats) -> Floats:
        """What each row adds at its cheapest place, taking its legs to cost the same both ways."""
        via = distances + np.roll(distances, -1, axis=1)
        options = [via[:, : len(self._leg_lengths)] - self._leg_lengths, 2 * distances]
        if not self.closed and self.start is None:
            options.append(distances[:, :1])
        if not self.closed and self.end is None:
            options.append(distances[:, -1:])
        return np.maximum(np.hstack(options).min(axis=1), 0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags


class _Restart(NamedTuple):
    """Where one run of a network ended."""

    tour: Ints
    length: float
    valid: bool
    outputs: Floats
    energies: Floats

    def rank(self) -> tuple[bool, float]:
        return not self.valid, self.length


def _run_batch(
    network: Network, costs: Floats, deadline: float, size: int, rng: np.random.Generator
) -> tuple[_Restart, list[Ints]]:
    """Return the best of `size` restarts, and the tours of them all."""
    outputs, energies = network(costs, size, rng, deadline)
    restarts = [_read_off(costs, *run) for run in zip(outputs, energies, strict=True)]
    return min(restarts, key=_Restart.rank), [restart.tour for restart in restarts]


def _read_off(costs: Floats, outputs: Floats, energies: Floats) -> _Restart:
    """Order the cities by their strongest positions, which repairs a state that is not valid."""
    on = outputs > 0.5
    valid = bool(np.all(on.sum(axis=0) == 1) and np.all(on.sum(axis=1) == 1))
    tour = np.lexsort((outputs @ np.arange(len(costs)), outputs.argmax(axis=1)))
    return _Restart(tour, tour_length(costs, tour), valid, outputs, energies)


def _without_a_network(costs: Floats) -> tuple[_Restart, Ints]:
    """Up to three cities can only be toured one way or the other, and free tours are all alike."""
    forwards = np.arange(len(costs))
    tour = min(forwards, forwards[::-1], key=functools.partial(tour_length, costs))
    length = tour_length(costs, tour)
    return _Restart(tour, length, True, np.eye(len(tour))[:, tour], np.array([length])), tour
