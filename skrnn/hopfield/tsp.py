"""HopfieldTSPSolver: the travelling salesman problem as a network of city-position units."""

import itertools
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils import Tags, assert_all_finite, gen_batches
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from skrnn._core.arrays import Floats, Ints
from skrnn._core.callbacks import CallbackSupportMixin, single_task_fit
from skrnn._core.docstrings import estimator_class
from skrnn._core.estimator import Estimator
from skrnn._core.parameters import check_size, draw_seed, shape_of
from skrnn._core.rules import Count, Flag, Function, Index, Jobs, Positive, Rule, Seed
from skrnn.hopfield._arrays import mask_of, refuse_masked
from skrnn.hopfield._restarts import Deadlines, has_passed, time_left, warn_unfinished
from skrnn.hopfield._tsp.costs import Costs
from skrnn.hopfield._tsp.distances import NORMS, Space, distances_between, metric_settings, space_of
from skrnn.hopfield._tsp.forbidden import joined_cycles
from skrnn.hopfield._tsp.networks import MAX_UNBANDED_CITIES, NetworkResults, run_network
from skrnn.hopfield._tsp.polish import Polisher
from skrnn.hopfield._tsp.routes import Route

MAX_CITIES = 50_000
MAX_MATRIX_CITIES = 10_000
MAX_DENSE_CITIES = 5_000  # for a network, or its activations, with all n x n units
MANY_COLUMNS = 8  # with more columns, a distance matrix is faster than coordinates
DISTANCES_PER_BLOCK = 2_000_000
FEASIBILITY_SECONDS = (1, 20)  # to avoid forbidden edges: at least, and if there is no max_time

MATRIX_ADVICE = "With metric='precomputed', each row needs a cost for each city (inf if forbidden)."

MetricName = Annotated[str, Rule("the name of a metric", lambda value: isinstance(value, str))]


@estimator_class("""
    X : array-like of shape (n_samples, n_features) or (n_samples, n_cities)
        Coordinates or, with ``metric="precomputed"``, the cost from each row to each city.
""")
class HopfieldTSPSolver(CallbackSupportMixin, Estimator):
    """Find a short travelling salesman tour or open route with a Hopfield network.

    The result is always a valid tour. The attributes that begin with ``network_`` describe the
    network's own, before local search ("polishing"). docs/architecture.md says how both are found.

    Parameters
    ----------
    method : {"mean_field", "hopfield_tank", "discrete"}, default="mean_field"
        The network: mean-field annealing, Hopfield and Tank's continuous network, or the network of
        0/1 units whose weights `tsp_weights` returns. The last two are textbook models. They find
        longer tours, and support at most 5,000 cities.
    metric : str or callable, default="euclidean"
        The distance between cities. One of:

        - a metric of `scipy.spatial.distance.cdist`;
        - ``"haversine"``, for (latitude, longitude) in degrees and lengths in km;
        - ``"precomputed"``, where ``X[i, j]`` is the cost of the edge from i to j. The matrix may
          be asymmetric, and its diagonal is ignored. An infinite or masked cost forbids an edge,
          and `fit` raises a ValueError if it finds no tour that avoids them all.

        The limit is 50,000 cities or, if the metric needs a distance matrix, 10,000. "euclidean"
        refuses an X that looks like a cost matrix.
    polish : bool, default=True
        Whether to improve the network's tours by iterated local search, with 2-opt and Or-opt
        moves. A polished tour is never longer than the nearest-neighbour tour.
    n_init : int or "auto", default="auto"
        The number of restarts. "auto" is 3 for a network that keeps only its active units, as
        "mean_field" does for over 150 cities with map-like costs. Otherwise it is 12, falling to 2
        at 900 cities.
    start : int, default=None
        The index of the first city. None means row 0 in a closed tour, and any in an open route.
    end : int, default=None
        The index of the city at which an open route must end.
    closed : bool, default=True
        Whether to return to the first city.
    max_time : float, default=None
        The time limit in seconds, after which the best tour so far is returned. The network may use
        70% of the time, or all of it if ``polish=False``. If the network does not finish, `fit`
        warns, and the result is no longer than the nearest-neighbour tour.
    random_state : int or RandomState, default=None
        Makes the result reproducible, unless `max_time` cuts the search short.
    n_jobs : int, default=None
        The number of processes that run restarts in parallel. It does not change the result.

    Attributes
    ----------
    tour_ : ndarray of shape (n_cities,)
        The row indices of X in visiting order. The first is not repeated at the end.
    tour_length_ : float
        The length of `tour_`, including the edge back to the first city if ``closed=True``.
    network_tour_ : ndarray of shape (n_cities,)
        The shortest valid tour among the restarts' final states or, if none is valid, the shortest
        repaired one.
    network_tour_length_ : float
        The length of `network_tour_`, which is ``inf`` if that uses a forbidden edge.
    network_valid_ : bool
        Whether `network_tour_` needed no repair, that is, whether exactly one unit was above 1/2
        for each city and each position.
    activations_ : ndarray or sparse array of shape (n_cities, n_cities)
        The final outputs of the restart that gave `network_tour_`, with a row for each city and a
        column for each position. The array is sparse beyond 5,000 cities.
    energy_curve_ : ndarray
        The energy of the same restart, in units of distance, at each temperature or, for
        "discrete", after each flip. For "mean_field" it is the expected tour length, recorded once
        the network has all its positions. A forbidden edge counts as a finite cost.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of str
        The column names of X, if it had any.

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
        """Find a short tour through the cities in X."""
        deadlines = Deadlines.from_now(self.max_time, 0.7 if self.polish else 1)
        distances = self._read_cities(X)
        route = Route.through(len(distances), self.start, self.end, self.closed)
        costs = route.costs(distances)
        seed = draw_seed(self.random_state)

        found, finished = run_network(
            self.method, costs, self.n_init, seed, deadlines.network, self.n_jobs
        )
        self.network_tour_, self.network_valid_ = route.cities(found.tour), found.valid
        self.network_tour_length_ = _total(distances[route.edges(self.network_tour_)])
        self._activations = route.activations(found.outputs, found.tour)
        # Huge costs were reduced for the network, so add the difference back to its energies.
        lowered = self.network_tour_length_ - found.length
        self.energy_curve_ = found.energies + (lowered if np.isfinite(lowered) else 0)

        if not finished:
            warn_unfinished(self.max_time, "the nearest-neighbour heuristic")
        tour = found.tour
        if self.polish or not finished:
            tour = self._improve(costs, found, seed, deadlines.final)
        if len(costs) > 3 and costs.forbids(tour):
            tour = self._avoid_forbidden(tour, costs, found, seed, deadlines.final)
        self.tour_ = route.cities(tour)
        self._leg_lengths = distances[route.edges(self.tour_)]  # saved under this name
        self.tour_length_ = _total(self._leg_lengths)
        if len(forbidden := np.flatnonzero(np.isinf(self._leg_lengths))):
            start, end = np.roll(self.tour_, -forbidden[0])[:2]
            raise ValueError(
                f"Found no tour without a forbidden edge: the best has {len(forbidden)}, such as "
                f"from city {start} to city {end}. Allow more edges, if need be at a large finite "
                "cost. If such a tour does exist, set a larger max_time."
            )
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Ints:
        """Find a tour, and return the position of each row of X in `tour_`."""
        return np.argsort(self.fit(X).tour_)

    def predict(self, X: Any) -> Ints:
        """Return the position in `tour_` of the fitted city nearest to each row of X."""
        nearest = [(block.argmin(axis=1), block.min(axis=1)) for block in self._costs_to_tour(X)]
        positions, costs = map(np.concatenate, zip(*nearest, strict=True))
        if np.isinf(costs.max()):
            raise ValueError(f"Every edge from X[{costs.argmax()}] is forbidden. Drop that row.")
        return positions

    def score(self, X: Any, y: Any = None) -> float:
        """Return the negative of the tour's length plus the cheapest detour to each row of X.

        The fitted cities need no detours, so their score is ``-tour_length_``. The score is
        ``-inf`` if a detour needs a forbidden edge.
        """
        detours = sum(_total(self._detours(block)) for block in self._costs_to_tour(X))
        return -(self.tour_length_ + detours)

    @property
    def activations_(self) -> Floats | csr_array:
        small = len(self.tour_) <= MAX_DENSE_CITIES
        return self._activations.toarray() if small else self._activations

    def _read_cities(self, X: Any) -> Floats | Space:
        """Validate and keep the cities, and return the distances between them."""
        self._check_size(shape_of(X)[0])
        X = self._validate(X, reset=True)
        if self.metric == "precomputed":
            if X.shape[0] != X.shape[1]:
                raise ValueError(f"X must be square; got shape {X.shape}. {MATRIX_ADVICE}")
            self._cities, distances = None, X
        else:
            self._cities, self._metric_settings = X, metric_settings(X, self.metric)
            if isinstance(self.metric, str) and self._needs_no_matrix(*X.shape):
                return space_of(X, self.metric, self._metric_settings)
            distances = distances_between(X, X, self.metric, self._metric_settings)
        np.fill_diagonal(distances, 0)
        return distances

    def _check_size(self, n: int) -> None:
        if self.method != "mean_field":
            reason = f"method={self.method!r} has n x n units. Use method='mean_field'"
            check_size(n, MAX_DENSE_CITIES, "cities", reason)
        if not (isinstance(self.metric, str) and self.metric in NORMS):
            reason = f"this metric needs an n x n matrix. For more, use one of {', '.join(NORMS)}"
            check_size(n, MAX_MATRIX_CITIES, "cities", reason)
        check_size(n, MAX_CITIES, "cities", "split them into regions, and solve each separately")

    def _needs_no_matrix(self, n: int, columns: int) -> bool:
        # A route's fixed end is not among the network's cities.
        banded = self.method == "mean_field" and n - 1 > MAX_UNBANDED_CITIES
        quicker = columns <= MANY_COLUMNS or n > MAX_MATRIX_CITIES
        return self.metric in NORMS and banded and quicker

    def _validate(self, X: Any, reset: bool) -> Floats:
        given, checks = X, {"dtype": np.float64, "copy": True, "ensure_all_finite": False}
        try:
            X = validate_data(self, X, reset=reset, **checks)
        except ValueError as error:
            if self.metric == "precomputed" and "features as input" in str(error):
                raise ValueError(f"{error} {MATRIX_ADVICE}") from None
            raise
        X[mask_of(given)] = np.inf
        if self.metric != "precomputed":
            if reset and self.metric == "euclidean" and _looks_like_costs(X):
                raise ValueError(
                    "X looks like a square matrix of costs, which needs metric='precomputed'. If "
                    "its rows are coordinates, pass metric='minkowski', the same distance."
                )
            refuse_masked(mask_of(given), "X", "Fill it in, or drop the city")
            assert_all_finite(X, input_name="X")
        elif np.isnan(X.min()):
            raise ValueError(f"X{np.argwhere(np.isnan(X))[0].tolist()} is NaN. {MATRIX_ADVICE}")
        else:
            check_non_negative(X, "HopfieldTSPSolver")
        return X

    def _improve(self, costs: Costs, found: NetworkResults, seed: int, deadline: float) -> Ints:
        """Add the nearest-neighbour tour if it beats the network's, and polish if asked to."""
        tours, greedy = sorted(found.tours, key=costs.length), costs.nearest_neighbour_tour()
        if costs.length(greedy) < costs.length(tours[0]):
            tours.insert(0, greedy)
        if not self.polish or len(costs) <= 3 or has_passed(deadline):
            return tours[0]
        kicks = min(3 * len(costs), 500 + 3 * len(costs) // 2)
        polisher = Polisher(costs, found.edges, deadline)
        return polisher.polish(tours, kicks, np.random.default_rng(seed))

    def _avoid_forbidden(
        self, tour: Ints, costs: Costs, found: NetworkResults, seed: int, deadline: float
    ) -> Ints:
        """Return a tour without forbidden edges, or the given one if none is found."""
        least, default = FEASIBILITY_SECONDS
        seconds = max(time_left(deadline), least) if self.max_time else default
        limit = Deadlines.from_now(seconds).final
        polisher = Polisher(costs, found.edges, limit)
        for other in map(polisher.descend, itertools.chain([tour], joined_cycles(costs, limit))):
            if not costs.forbids(other):
                return self._improve(costs, found._replace(tours=[other]), seed, deadline)
        return tour

    def _costs_to_tour(self, X: Any) -> Iterator[Floats]:
        """Yield, for a block of rows at a time, the distances to the cities in visiting order."""
        check_is_fitted(self)
        X = self._validate(X, reset=False)
        if self._cities is None and len(X) == len(self.tour_):
            legs = X[self.tour_, np.roll(self.tour_, -1)][: len(self._leg_lengths)]
            if np.array_equal(legs, self._leg_lengths):  # the fitted matrix: ignore its diagonal
                np.fill_diagonal(X, 0)
        for rows in gen_batches(len(X), DISTANCES_PER_BLOCK // len(self.tour_)):
            if self._cities is None:
                yield X[rows][:, self.tour_]
            else:
                stops = self._cities[self.tour_]
                yield distances_between(X[rows], stops, self.metric, self._metric_settings)

    def _detours(self, distances: Floats) -> Floats:
        """The cheapest insertion cost of each row, assuming that its edges are symmetric."""
        with np.errstate(over="ignore", invalid="ignore"):
            via = distances + np.roll(distances, -1, axis=1)
            options = [via[:, : len(self._leg_lengths)] - self._leg_lengths, 2 * distances]
        if not self.closed and self.start is None:
            options.append(distances[:, :1])
        if not self.closed and self.end is None:
            options.append(distances[:, -1:])
        return np.maximum(np.nanmin(np.hstack(options), axis=1), 0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags


def _looks_like_costs(X: Floats) -> bool:
    """Whether X is square, and symmetric or with one value all along its diagonal.

    Very few coordinates are like that by chance, so it must have the six costs of three cities.
    """
    diagonal = X.diagonal()
    if X.shape[0] != X.shape[1] or np.count_nonzero(X) - np.count_nonzero(diagonal) < 6:
        return False
    return len(np.unique(diagonal)) == 1 or np.allclose(X, X.T, atol=0)


def _total(lengths: Floats) -> float:
    with np.errstate(over="ignore"):  # the largest float is one way to forbid an edge
        return float(lengths.sum())
