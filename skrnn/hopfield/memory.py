"""HopfieldMemory: store patterns, and recall them from noisy or partial cues."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite, check_array, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from skrnn._core.arrays import Array, Bools, Floats, Ints
from skrnn._core.callbacks import CallbackSupportMixin, single_task_fit
from skrnn._core.docstrings import shared_parameters
from skrnn._core.estimator import Estimator, all_or_nothing
from skrnn._core.limits import check_size, shape_of
from skrnn._core.parameters import check_parameters, draw_seed
from skrnn._core.rules import Count, Finite, Positive, Seed
from skrnn.hopfield._memory import rules
from skrnn.hopfield._memory.binary import BinaryNetwork
from skrnn.hopfield._memory.dense import DenseNetwork
from skrnn.hopfield._memory.encoding import PatternEncoding
from skrnn.hopfield._memory.mismatch import check_added_patterns, check_cues

MAX_UNITS = 16_384  # 2 GiB of weights
MAX_PATTERNS_COMPARED = 2_000
VALUES_PER_BATCH = 1_000_000
SCORING_NOISE = 0.1


class Trajectory(NamedTuple):
    """The states that a cue passes through during recall, from `HopfieldMemory.trajectory`.

    Parameters
    ----------
    states : ndarray of shape (n_states, n_units)
        The states in order, in the encoding of the stored patterns.
    energies : ndarray of shape (n_states,)
        The energy of each state.
    """

    states: Array
    energies: Floats


@shared_parameters("""
    X : array-like of shape (n_cues, n_units)
        The cues.
""")
@dataclass(kw_only=True, repr=False, eq=False)
class HopfieldMemory(CallbackSupportMixin, OneToOneFeatureMixin, TransformerMixin, Estimator):
    """An associative memory that recalls stored patterns from noisy or partial cues.

    `fit` stores the rows of X, and `predict` recalls them. Patterns may be 0/1, booleans, +1/-1,
    0/255 or any other numbers, and are returned in the same encoding. `fit` warns if the learning
    rule cannot store them all. There is also a warning if cues, or patterns added later, are in a
    different encoding that would be misinterpreted.

    Parameters
    ----------
    rule : {"pseudo_inverse", "hebb", "storkey", "dense"}, default="pseudo_inverse"
        The learning rule. With n units, Hebb's rule stores about 0.14 n random patterns, and far
        fewer correlated ones; Storkey's stores more. The pseudo-inverse rule makes any patterns
        stable, and corrects noise for up to about n / 2 patterns. The dense (modern) network stores
        far more than n patterns, which may be greyscale.
    update : {"random", "sequential", "synchronous"}, default="random"
        The order of updates during recall. "random" updates one unit at a time, in a new random
        order in each sweep, and "sequential" does so in index order. "synchronous" updates all
        units at once, which may cycle. The dense network always updates synchronously.
    binarize : float or "auto", default="auto"
        The threshold above which a value counts as on. "auto" is halfway between the lowest and the
        highest stored value, except that the dense network then leaves greyscale patterns as given.
    beta : float or "auto", default="auto"
        The dense network's inverse temperature, for values scaled to the range -1 to 1. A low value
        blends similar patterns. "auto" separates the two closest patterns, and is at least 1.
    max_sweeps : int, default=100
        The maximum number of times that each unit is updated during recall.
    random_state : int or RandomState, default=None
        Determines the order of random updates and the noise that `score` adds. The seed for both is
        drawn in `fit`.

    Attributes
    ----------
    patterns_ : ndarray of shape (n_patterns, n_units)
        The stored patterns, as they were given.
    weights_ : ndarray of shape (n_units, n_units)
        The weights, which are symmetric with a zero diagonal. Not defined if ``rule="dense"``.
    beta_ : float
        The inverse temperature in use. Defined only if ``rule="dense"``.
    n_features_in_ : int
        The number of units.
    feature_names_in_ : ndarray of str
        The column names of X, if it had any.

    Examples
    --------
    >>> from skrnn.hopfield import HopfieldMemory
    >>> memory = HopfieldMemory().fit([[1, 1, 1, 1, 0, 0, 0, 0], [1, 0, 1, 0, 1, 0, 1, 0]])
    >>> memory.predict([[0, 1, 1, 1, 0, 0, 0, 0]])
    array([[1, 1, 1, 1, 0, 0, 0, 0]])
    >>> memory.recall([[1, 0, 0, 0, 0, 0, 0, 0]], known=[1, 1, 0, 0, 0, 0, 0, 0])
    array([[1, 0, 1, 0, 1, 0, 1, 0]])
    """

    rule: Literal["pseudo_inverse", "hebb", "storkey", "dense"] = "pseudo_inverse"
    update: Literal["random", "sequential", "synchronous"] = "random"
    binarize: Finite | Literal["auto"] = "auto"
    beta: Positive | Literal["auto"] = "auto"
    max_sweeps: Count = 100
    random_state: Seed = None

    @classmethod
    def from_weights(cls, W: Any, **params: Any) -> Self:
        """Create a network of +1/-1 units from a weight matrix, ready to use without `fit`.

        Parameters
        ----------
        W : array-like of shape (n_units, n_units)
            The weights, which must be symmetric with a zero diagonal.
        **params : dict
            Parameters of `HopfieldMemory`, such as `update`.

        Returns
        -------
        memory : HopfieldMemory
            The network. It has no stored patterns, so `match` and `partial_fit` are not available.
        """
        memory = cls(**params)
        check_parameters(memory)
        if memory.rule == "dense":
            raise ValueError("rule='dense' has no weights. Use fit instead of from_weights.")
        W = check_array(W, dtype=np.float64, input_name="W")
        if W.shape[0] != W.shape[1]:
            raise ValueError(f"W must be square; got shape {W.shape}.")
        if W.diagonal().any() or np.abs(W - W.T).max() > 1e-9 * np.abs(W).max():
            raise ValueError("W must be symmetric, with a zero diagonal, or recall may cycle.")
        memory.weights_ = (W + W.T) / 2
        memory.n_features_in_ = len(W)
        memory._encoding = PatternEncoding.of(np.array([-1, 1]), memory.binarize, False)
        memory._seed = draw_seed(memory.random_state)
        return memory

    @single_task_fit
    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the rows of X, replacing any earlier patterns.

        Parameters
        ----------
        X : array-like of shape (n_patterns, n_units)
            The patterns to store.
        """
        self._store(X, adding=False)
        return self

    @all_or_nothing
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add the rows of X to the stored patterns.

        The result is the same as that of one `fit` on all the patterns.

        Parameters
        ----------
        X : array-like of shape (n_patterns, n_units)
            The patterns to add.
        """
        if hasattr(self, "weights_") and not hasattr(self, "patterns_"):
            raise ValueError("A network made by from_weights has no patterns to add to; use fit.")
        self._store(X, adding=hasattr(self, "patterns_"))
        return self

    def predict(self, X: Any) -> Array:
        """Recall a pattern from each cue, as `recall` does with no units clamped.

        Returns
        -------
        recalled : ndarray of shape (n_cues, n_units)
            The final states, in the encoding of the stored patterns.
        """
        return self.recall(X)

    def transform(self, X: Any) -> Array:
        """Recall a pattern from each cue, as `predict` does, for use in a pipeline.

        Returns
        -------
        recalled : ndarray of shape (n_cues, n_units)
            The final states, in the encoding of the stored patterns.
        """
        return self.recall(X)

    def recall(self, X: Any, known: Any = None) -> Array:
        """Return the pattern that each cue converges to, optionally clamping the known units.

        Parameters
        ----------
        known : array-like of bool of shape (n_units,) or (n_cues, n_units), default=None
            A mask of the units to clamp. The others are filled in, and their values in X are
            ignored, even if NaN. None clamps no unit, and starts recall from the whole cue.

        Returns
        -------
        recalled : ndarray of shape (n_cues, n_units)
            The final states, in the encoding of the stored patterns.
        """
        states = self._settle(*self._read_cues(X, known))
        return self._encoding.decode(states)

    def match(self, X: Any, known: Any = None) -> Ints:
        """Return the index of the stored pattern that each cue converges to, or -1 if none.

        A cue matches a pattern if `recall` returns that pattern exactly or, for greyscale patterns,
        to within 1% of the range in every unit. An inverted pattern or a mixture is not a match.

        Parameters
        ----------
        known : array-like of bool of shape (n_units,) or (n_cues, n_units), default=None
            The units to clamp, as in `recall`. A pattern must agree with all of them to match.

        Returns
        -------
        rows : ndarray of int of shape (n_cues,)
            Indices into `patterns_`, or -1. If several patterns are stored identically, the index
            of the first is returned.

        Examples
        --------
        >>> from skrnn.hopfield import HopfieldMemory
        >>> memory = HopfieldMemory().fit([[1, 1, 1, 1, 0, 0, 0, 0], [1, 0, 1, 0, 1, 0, 1, 0]])
        >>> memory.match([[1, 0, 1, 0, 1, 0, 1, 1], [0, 0, 0, 0, 1, 1, 1, 1]]).tolist()
        [1, -1]
        """
        if hasattr(self, "weights_") and not hasattr(self, "patterns_"):
            raise ValueError(
                "A network made by from_weights has no stored rows to match; use recall, or fit."
            )
        states = self._settle(*self._read_cues(X, known))
        if self._encoding.graded:
            network = self._dense_network(self.beta_)
            for rows in self._batches(states):
                states[rows] = network.snap(states[rows])
        first: dict[bytes, int] = {}
        for row, key in enumerate(self._encoding.keys(self._encoding.encode(self.patterns_))):
            first.setdefault(key, row)
        return np.array([first.get(key, -1) for key in self._encoding.keys(states)])

    def trajectory(self, x: Any, known: Any = None) -> Trajectory:
        """Return the states that one cue passes through during recall, and their energies.

        Parameters
        ----------
        x : array-like of shape (n_units,) or (1, n_units)
            The cue.
        known : array-like of bool of shape (n_units,), default=None
            The units to clamp, as in `recall`.

        Returns
        -------
        trajectory : Trajectory
            The cue, followed by the state after each flip, or after each step if all units update
            at once. The dense network's energies are those of its states before thresholding.
        """
        cues, known = self._read_cues(np.reshape(x, (1, -1)) if np.ndim(x) == 1 else x, known)
        if len(cues) != 1:
            raise ValueError(f"trajectory takes exactly one cue; got {len(cues)}.")
        network = self._network()
        cue, free = _starting_point(network, cues, known)
        path = network.path(cue[0], free[0], self.max_sweeps)
        return Trajectory(self._encoding.decode(path), network.energy(path))

    def energy(self, X: Any) -> Floats:
        """Return the energy of each row of X.

        Parameters
        ----------
        X : array-like of shape (n_states, n_units)
            The states, in the encoding of the stored patterns.

        Returns
        -------
        energies : ndarray of shape (n_states,)
            ``-x @ weights_ @ x / 2`` for each +1/-1 state x or, if ``rule="dense"``, the dense
            network's log-sum-exp energy.
        """
        states = self._read_cues(X)[0]
        network = self._network()
        return np.concatenate([network.energy(states[rows]) for rows in self._batches(states)])

    def score(self, X: Any, y: Any = None) -> float:
        """Flip a tenth of the bits in each row of X, and return the accuracy of recall.

        Parameters
        ----------
        X : array-like of shape (n_patterns, n_units)
            The patterns to corrupt and recall, usually the stored ones.

        Returns
        -------
        score : float
            The fraction of all bits that are correct after recall.
        """
        states = self._read_cues(X)[0]
        centre, _ = self._encoding.centre_and_radius
        indices = np.broadcast_to(np.arange(states.shape[1]), states.shape)
        shuffled = np.random.default_rng([self._seed, 1]).permuted(indices, axis=1)
        flipped = shuffled < max(round(SCORING_NOISE * states.shape[1]), 1)
        recalled = self._settle(np.where(flipped, 2 * centre - states, states), known=None)
        return float(np.mean((recalled > centre) == (states > centre)))

    def _store(self, X: Any, adding: bool) -> None:
        check_parameters(self)
        dense = self.rule == "dense"
        if not dense:
            reason = "this rule needs n x n weights. Use rule='dense', which needs none"
            check_size(shape_of(X)[1], MAX_UNITS, "units", reason)
        X = validate_data(self, X, reset=not adding, copy=True)
        stored = self.patterns_ if adding else None
        same_rule = adding and self._rule == self.rule
        earlier = self._encoding.encode(self.patterns_) if same_rule else None
        self._seed = draw_seed(self.random_state)
        self.patterns_: Array = np.concatenate([self.patterns_, X]) if adding else X
        self._encoding: PatternEncoding = PatternEncoding.of(self.patterns_, self.binarize, dense)
        self._rule: str = self.rule
        if stored is not None:
            check_added_patterns(X, stored, self._encoding)

        states = self._encoding.encode(self.patterns_)
        if dense:
            # Comparing every pair of very many patterns would take longer than any recall.
            states = states[:: -(-len(states) // MAX_PATTERNS_COMPARED)]
            self.__dict__.pop("weights_", None)
            self.beta_ = self._separating_beta(states) if self.beta == "auto" else float(self.beta)
        else:
            self.__dict__.pop("beta_", None)
            self.weights_ = self._learn_weights(states, earlier)
        self._warn_if_overloaded(states)

    def _learn_weights(self, states: Floats, earlier: Floats | None) -> Floats:
        if self.rule != "storkey":
            return rules.hebb(states) if self.rule == "hebb" else rules.pseudo_inverse(states)
        # Storkey's rule is incremental, so continue from the current weights if possible.
        if earlier is not None and np.array_equal(earlier, states[: len(earlier)]):
            return rules.storkey(states[len(earlier) :], self.weights_)
        return rules.storkey(states)

    def _separating_beta(self, states: Floats) -> float:
        network = self._dense_network(beta=1.0)
        return max(network.separating_beta(states[rows]) for rows in self._batches(states))

    def _warn_if_overloaded(self, states: Floats) -> None:
        network = self._network()
        n_unstable = sum(
            network.unstable(states[rows]).any(axis=1).sum() for rows in self._batches(states)
        )
        if n_unstable:
            advice = (
                "Increase beta" if self.rule == "dense" else "Use rule='pseudo_inverse' or 'dense'"
            )
            warnings.warn(
                f"{n_unstable} of {len(states)} stored patterns are not stable under "
                f"rule={self.rule!r}, so they cannot be recalled exactly. {advice}.",
                stacklevel=2,
            )
        elif self.rule == "pseudo_inverse" and self.weights_.any(axis=1).mean() < 0.5:
            warnings.warn(
                f"{len(states)} patterns are too many for {states.shape[1]} units: most units are "
                "stable in either state, so noise will not be corrected. Use rule='dense'.",
                stacklevel=2,
            )

    def _read_cues(self, X: Any, known: Any = None) -> tuple[Floats, Bools | None]:
        check_is_fitted(self)
        check_parameters(self)
        X = validate_data(self, X, reset=False, ensure_all_finite=known is None)
        if known is not None:
            known = _read_mask(known, X)
            X = np.where(known, X, 0)
            assert_all_finite(X, input_name="X")
        check_cues(X, known, getattr(self, "patterns_", X[:0]), self._encoding)
        return self._encoding.encode(X), known

    def _settle(self, states: Floats, known: Bools | None) -> Floats:
        """Replace each state by the one that it settles into."""
        network, unsettled = self._network(), 0
        for rows in self._batches(states):
            cues, free = _starting_point(
                network, states[rows], None if known is None else known[rows]
            )
            states[rows], still_moving = network.settle(cues, free, self.max_sweeps)
            unsettled += still_moving.sum()
        if unsettled:
            problem = f"did not converge in max_sweeps={self.max_sweeps}. Increase max_sweeps"
            if self.update == "synchronous" and hasattr(self, "weights_"):
                problem = "did not converge: synchronous updates can cycle. Use update='random'"
            message = f"{unsettled} of {len(states)} cues {problem}."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return states

    def _network(self) -> BinaryNetwork | DenseNetwork:
        if hasattr(self, "weights_"):
            return BinaryNetwork(self.weights_, self.update, self._seed)
        return self._dense_network(self.beta_)

    def _dense_network(self, beta: float) -> DenseNetwork:
        centre, radius = self._encoding.centre_and_radius
        return DenseNetwork(self._encoding.encode(self.patterns_), beta, centre, radius)

    def _batches(self, states: Floats) -> Iterator[slice]:
        compared = 0 if hasattr(self, "weights_") else len(self.patterns_)
        return gen_batches(len(states), max(VALUES_PER_BATCH // max(states.shape[1], compared), 64))


def _read_mask(known: Any, X: Array) -> Bools:
    known = np.asarray(known)
    if known.shape not in (X.shape, X.shape[1:], (1, X.shape[1])):
        raise ValueError(
            f"known must be a mask of shape {X.shape[1:]} or {X.shape}; got {known.shape}."
        )
    if not np.isin(known, (0, 1)).all():
        raise ValueError("known must be a mask of True and False, not a list of units.")
    return np.broadcast_to(known.astype(bool), X.shape)


def _starting_point(
    network: BinaryNetwork | DenseNetwork, cues: Floats, known: Bools | None
) -> tuple[Floats, Bools]:
    """The first states, and the units that are free to change."""
    if known is None:
        return cues, np.ones(cues.shape, bool)
    return network.fill_unknown(cues, known), ~known
