"""HopfieldMemory: store patterns, and recall them from noisy or partial cues."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from skrnn._core.arrays import Array, Bools, Floats, Ints
from skrnn._core.callbacks import CallbackSupportMixin, single_task_fit
from skrnn._core.docstrings import estimator_class
from skrnn._core.estimator import Estimator, all_or_nothing
from skrnn._core.parameters import check_parameters, check_size, draw_seed, shape_of
from skrnn._core.reporting import warn
from skrnn._core.rules import Count, Finite, Positive, Seed
from skrnn.hopfield._arrays import mask_of, read_square, refuse_masked
from skrnn.hopfield._memory import rules
from skrnn.hopfield._memory.binary import BinaryNetwork
from skrnn.hopfield._memory.dense import SEPARATED, DenseNetwork
from skrnn.hopfield._memory.encoding import PatternEncoding

MAX_UNITS = 16_384  # 2 GiB of weights
MAX_PATTERNS_COMPARED = 2_000
VALUES_PER_BATCH = 1_000_000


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


@estimator_class("""
    X : array-like of shape (n_samples, n_units)
        A pattern, cue or state in each row, all in the same encoding.
    known : array-like of bool of shape (n_units,) or (n_samples, n_units), default=None
        A mask of the units to clamp. The others are filled in, and their values in X are ignored,
        even if NaN or masked. None clamps no unit, and starts recall from the whole cue.
""")
class HopfieldMemory(CallbackSupportMixin, OneToOneFeatureMixin, TransformerMixin, Estimator):
    """An associative memory that recalls stored patterns from noisy or partial cues.

    `fit` stores the rows of X, and `predict` recalls them. Patterns may be 0/1, booleans, +1/-1,
    0/255 or any other numbers, and are returned in the same encoding. Cues, or patterns added
    later, in another encoding raise a ValueError if they would be misread.

    Parameters
    ----------
    rule : {"auto", "pseudo_inverse", "hebb", "storkey", "dense"}, default="auto"
        The learning rule. docs/hopfield.md lists their capacities. "auto" is the pseudo-inverse
        rule if that restores the patterns from 10% noise, and otherwise, or for greyscale, the
        dense (modern) network. `fit` warns if a rule that you chose cannot store them all.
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
        The weights, which are symmetric with a zero diagonal. The dense network has none.
    beta_ : float
        The inverse temperature in use. Only the dense network has one.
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

    rule: Literal["auto", "pseudo_inverse", "hebb", "storkey", "dense"] = "auto"
    update: Literal["random", "sequential", "synchronous"] = "random"
    binarize: Finite | Literal["auto"] = "auto"
    beta: Positive | Literal["auto"] = "auto"
    max_sweeps: Count = 100
    random_state: Seed = None

    @classmethod
    def from_weights(cls, W: Any, **params: Any) -> Self:
        """Create a network of +1/-1 units from a weight matrix, ready to use without `fit`.

        It has no stored patterns, so `match` and `partial_fit` are not available.

        Parameters
        ----------
        W : array-like of shape (n_units, n_units)
            The weights, which must be symmetric with a zero diagonal.
        **params : dict
            Parameters of `HopfieldMemory`, such as `update`.
        """
        memory = cls(**params)
        check_parameters(memory)
        if memory.rule == "dense":
            raise ValueError("rule='dense' has no weights. Use fit instead of from_weights.")
        W = read_square(W, "W")
        if W.diagonal().any() or np.abs(W - W.T).max() > 1e-9 * np.abs(W).max():
            raise ValueError("W must be symmetric, with a zero diagonal, or recall may cycle.")
        memory.weights_ = (W + W.T) / 2
        memory.n_features_in_ = len(W)
        memory._encoding = PatternEncoding.of(np.array([-1, 1]), memory.binarize, False)
        memory._seed = draw_seed(memory.random_state)
        return memory

    @single_task_fit
    def fit(self, X: Any, y: Any = None) -> Self:
        """Store the rows of X, replacing any earlier patterns."""
        self._store(X, adding=False)
        return self

    @all_or_nothing
    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add the rows of X to the stored patterns, with the result of one `fit` on them all."""
        self._refuse_from_weights("add to")
        self._store(X, adding=hasattr(self, "patterns_"))
        return self

    def predict(self, X: Any) -> Array:
        """Return the result of `recall` with no units clamped. `transform` is the same."""
        return self.recall(X)

    transform = predict

    def recall(self, X: Any, known: Any = None) -> Array:
        """Return the state that each cue converges to, in the encoding of the stored patterns."""
        states = self._settle(*self._read_cues(X, known))
        return self._encoding.decode(states)

    def match(self, X: Any, known: Any = None) -> Ints:
        """Return the index in `patterns_` of the pattern that each cue converges to, or -1 if none.

        A cue matches a pattern if `recall` returns that pattern exactly or, for greyscale patterns,
        to within 1% of the range in every unit. An inverted pattern or a mixture is not a match,
        and nor is a pattern that contradicts a known unit. Of identical patterns, the first wins.
        """
        self._refuse_from_weights("match")
        states, network = self._settle(*self._read_cues(X, known)), self._dense_network(beta=1.0)
        return np.concatenate([network.match(states[rows]) for rows in self._batches(states)])

    def trajectory(self, x: Any, known: Any = None) -> Trajectory:
        """Return the `Trajectory` of one cue: the states that it passes through during recall.

        They are the cue, and then the state after each flip, or after each step if all units update
        at once. The dense network's energies are those of its states before thresholding.

        Parameters
        ----------
        x : array-like of shape (n_units,) or (1, n_units)
            The cue.
        """
        cues, known = self._read_cues(np.reshape(x, (1, -1)) if np.ndim(x) == 1 else x, known)
        if len(cues) != 1:
            raise ValueError(f"trajectory takes exactly one cue; got {len(cues)}.")
        network, free = self._network(), np.ones(cues.shape, bool)
        if known is not None:
            cues, free = network.fill_unknown(cues, known), ~known
        path = [cues[0]]
        network.settle(cues, free, self.max_sweeps, path)
        return Trajectory(self._encoding.decode(np.array(path)), network.energy(np.array(path)))

    def energy(self, X: Any) -> Floats:
        """Return the energy of each row of X.

        It is ``-x @ weights_ @ x / 2`` for the +1/-1 state x, or the dense network's log-sum-exp.
        """
        states = self._read_cues(X)[0]
        network = self._network()
        return np.concatenate([network.energy(states[rows]) for rows in self._batches(states)])

    def score(self, X: Any, y: Any = None) -> float:
        """Flip a tenth of the bits in each row of X, and return the accuracy of recall.

        This is the fraction of all bits that are correct. X is usually the stored patterns.
        """
        states = self._read_cues(X)[0]
        centre, _ = self._encoding.centre_and_radius
        flipped = rules.noisy_units(states.shape, np.random.default_rng([self._seed, 1]))
        recalled = self._settle(np.where(flipped, 2 * centre - states, states), known=None)
        return float(np.mean((recalled > centre) == (states > centre)))

    def _store(self, X: Any, adding: bool) -> None:
        check_parameters(self)
        dense = self.rule in ("auto", "dense")  # "auto" may be
        if not dense:
            reason = "this rule needs n x n weights. Use rule='dense', which needs none"
            check_size(shape_of(X)[1], MAX_UNITS, "units", reason)
        refuse_masked(mask_of(X), "X", "A stored pattern needs every unit: fill it in")
        X = validate_data(self, X, reset=not adding, copy=True)
        continuing = adding and self._rule == self.rule == "storkey"
        earlier = self._encoding.encode(self.patterns_) if continuing else None
        self._seed = draw_seed(self.random_state)
        self._rule: str = self.rule
        self.patterns_: Array = np.concatenate([self.patterns_, X]) if adding else X
        self._encoding: PatternEncoding = PatternEncoding.of(self.patterns_, self.binarize, dense)
        if adding:
            self._encoding.check_added(X, self.patterns_[: -len(X)])

        states = self._encoding.encode(self.patterns_)
        if (weights := self._learn_weights(states, earlier)) is None:
            self.__dict__.pop("weights_", None)
            self.beta_ = self._separating_beta(states) if self.beta == "auto" else float(self.beta)
            states = states[:: -(-len(states) // MAX_PATTERNS_COMPARED)]
        else:
            self.__dict__.pop("beta_", None)
            self.weights_ = weights
        self._warn_if_overloaded(states)

    def _learn_weights(self, states: Floats, earlier: Floats | None) -> Floats | None:
        """Return None for the dense network."""
        if self.rule == "dense" or self._encoding.graded or states.shape[1] > MAX_UNITS:
            return None
        if self.rule == "auto":
            return rules.pseudo_inverse_if_it_holds(states)
        if self.rule != "storkey":
            return rules.hebb(states) if self.rule == "hebb" else rules.pseudo_inverse(states)
        # Storkey's rule is incremental, so continue from the current weights if possible.
        if earlier is not None and np.array_equal(earlier, states[: len(earlier)]):
            return rules.storkey(states[len(earlier) :], self.weights_)
        return rules.storkey(states)

    def _separating_beta(self, states: Floats) -> float:
        network = self._dense_network(beta=1.0)
        if len(states) > MAX_PATTERNS_COMPARED:  # so allow for the closest pair that there can be
            return SEPARATED / (network.rounding if self._encoding.graded else 2)
        return max(network.separating_beta(states[rows]) for rows in self._batches(states))

    def _warn_if_overloaded(self, states: Floats) -> None:
        network = self._network()
        unstable = [network.unstable(states[rows]).any(axis=1) for rows in self._batches(states)]
        if count := sum(map(np.count_nonzero, unstable)):
            problem = f"{count} of {len(states)} stored patterns are not stable"
        elif self.rule == "pseudo_inverse" and self.weights_.any(axis=1).mean() < 0.5:
            problem = f"{len(states)} patterns are too many for {states.shape[1]} units"
        else:
            return
        advice = "Increase beta" if hasattr(self, "beta_") else "Use rule='auto'"
        warn(f"{problem}, so recall will not restore them. {advice}.")

    def _refuse_from_weights(self, action: str) -> None:
        if hasattr(self, "weights_") and not hasattr(self, "patterns_"):
            raise ValueError(f"from_weights stores no rows to {action}. Use fit instead.")

    def _read_cues(self, X: Any, known: Any = None) -> tuple[Floats, Bools | None]:
        check_is_fitted(self)
        check_parameters(self)
        mask, X = mask_of(X), validate_data(self, X, reset=False, ensure_all_finite=False)
        given = _read_known(known, X)
        refuse_masked(mask & given, "X", "To have it filled in, call recall with known=~X.mask")
        assert_all_finite(values := X[given], input_name="X")
        self._encoding.check_cues(values, getattr(self, "patterns_", X[:0])[:, given.any(axis=0)])
        return self._encoding.encode(np.where(given, X, 0)), None if known is None else given

    def _settle(self, states: Floats, known: Bools | None) -> Floats:
        """Replace each state by the one that it settles into."""
        network, unsettled = self._network(), 0
        for rows in self._batches(states):
            cues, free = states[rows], np.ones(states[rows].shape, bool)
            if known is not None:
                cues, free = network.fill_unknown(cues, known[rows]), ~known[rows]
            states[rows], still_moving = network.settle(cues, free, self.max_sweeps)
            unsettled += still_moving.sum()
        if unsettled:
            problem = f"did not converge in max_sweeps={self.max_sweeps}. Increase max_sweeps"
            if self.update == "synchronous" and hasattr(self, "weights_"):
                problem = "did not converge: synchronous updates can cycle. Use update='random'"
            message = f"{unsettled} of {len(states)} cues {problem}."
            warn(message, ConvergenceWarning)
        return states

    def _network(self) -> BinaryNetwork | DenseNetwork:
        if hasattr(self, "weights_"):
            return BinaryNetwork(self.weights_, self.update, self._seed)
        return self._dense_network(self.beta_)

    def _dense_network(self, beta: float) -> DenseNetwork:
        centre, radius = self._encoding.centre_and_radius
        return DenseNetwork(self._encoding.encode(self.patterns_), beta, centre, radius)

    def _batches(self, states: Floats) -> Iterator[slice]:
        compared = len(getattr(self, "patterns_", ()))
        return gen_batches(len(states), max(VALUES_PER_BATCH // max(states.shape[1], compared), 64))


def _read_known(known: Any, X: Array) -> Bools:
    """A masked entry of `known` is not known."""
    known = np.ones(X.shape[1], bool) if known is None else np.ma.asarray(known).filled(False)
    if known.shape not in (X.shape, X.shape[1:], (1, X.shape[1])):
        raise ValueError(
            f"known must be a mask of shape {X.shape[1:]} or {X.shape}; got {known.shape}."
        )
    if not np.isin(known, (0, 1)).all():
        raise ValueError("known must be a mask of True and False, not a list of units.")
    return np.broadcast_to(known.astype(bool), X.shape)
