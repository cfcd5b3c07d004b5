"""The base of the trained RNN estimators: how a run starts, is planned, and is recorded."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, TypeVar

from sklearn.exceptions import ConvergenceWarning

from skrnn._core.arrays import Floats
from skrnn._core.callbacks import CallbackSupportMixin, Task
from skrnn._core.estimator import Estimator, fitted_model
from skrnn._core.parameters import draw_seed, fixed_parameters, require_unchanged
from skrnn._core.reporting import warn
from skrnn._nn.types import Weights
from skrnn._training.history import TrainingHistory
from skrnn._training.loop import EndEpoch, FittedNetwork, fit_network
from skrnn._training.parameters import RNNParameters
from skrnn._training.plan import plan
from skrnn._training.recipes import RECIPES, Problem, Recipe
from skrnn._training.trainer import Config, Objective
from skrnn.text.vectors import WordVectors

_RECORD = "loss_curve", "grad_norm_curve", "validation_scores", "validation_epochs", "best_iter"
"""The fields of `FittedNetwork` that are also fitted attributes."""


class HasWeights(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def weights(self) -> Weights: ...


Trainable = TypeVar("Trainable", bound=HasWeights)
Validation = Callable[[Any], float]
"""From an estimator to its score on held-out data. Higher is better."""


@dataclass(kw_only=True, repr=False, eq=False)
class TrainedRNN(RNNParameters, CallbackSupportMixin, Estimator[Trainable]):
    """
    Attributes
    ----------
    weights_ : dict of str to ndarray
        The network's weights, by name. docs/training.md lists the names and shapes.
    training_params_ : dict
        The values with which the last call of `fit` or `partial_fit` trained, for every training
        parameter that can be ``"auto"``. Passing any of them back gives the same model.
    loss_curve_ : list of float
        The mean training loss of each epoch, computed with dropout on.
    validation_scores_ : list of float
        The whole model's score on the validation set after each epoch, if there was one. Higher is
        better, so a loss is negated.
    validation_epochs_ : list of int
        The epoch, counted from 1, of each of those scores. `partial_fit` adds epochs with none.
    grad_norm_curve_ : list of float
        The mean gradient norm of each epoch, before clipping.
    word_vectors_ : WordVectors
        The learned embedding of each word in the vocabulary. Defined only after fitting on text.
    n_iter_ : int
        The total number of epochs trained, including those of warm starts and `partial_fit`.
    best_iter_ : int or None
        The epoch, counted from 1, whose weights early stopping last restored, if it has.
    """

    def _recipe(self, model: Trainable, data: Problem) -> Recipe:
        return RECIPES["default"]

    @property
    def weights_(self) -> dict[str, Floats]:
        return dict(fitted_model(self).weights)

    @property
    def word_vectors_(self) -> WordVectors:
        rows = {word: row for word, row in self.vocabulary_.items() if isinstance(word, str)}
        if not rows:
            raise AttributeError("word_vectors_ is only available after fitting on text.")
        return WordVectors(rows, self._model.weights["embedding"][list(rows.values())])

    def _begin(self, partial: bool) -> Trainable | None:
        """Check the parameters. Return the model to continue from, or None after a fresh start."""
        self._check_parameters()
        fixed, random_state = fixed_parameters(self), self.random_state
        if not ((partial or self.warm_start) and hasattr(self, "_model")):
            self._history = TrainingHistory(random_state, draw_seed(random_state), fixed)
            self.__dict__.update(_record(FittedNetwork({})))
            return None
        require_unchanged(self._history.fixed, fixed, "fit with warm_start=False")
        if random_state != self._history.random_state:
            seed = draw_seed(random_state)
            self._history = replace(self._history, random_state=random_state, seed=seed)
        return self._model

    def _plan(self, model: Trainable, data: Problem, partial: bool, has_X_val: bool) -> Config:
        recipe = self._recipe(model, data)
        config, self.training_params_ = plan(self, recipe, data, self._history, partial, has_X_val)
        return config

    def _train(
        self,
        model: Trainable,
        objective: Objective,
        config: Config,
        n_rows: int,
        validation: Validation | None,
        finish: Callable[[Trainable], dict[str, Any]] = lambda model: {"_model": model},
        **given: object,
    ) -> None:
        """Fit the network, and keep the result. `finish` gives the attributes that a trained model
        makes, and `given` is what `fit` was given, for callbacks."""

        def attributes(fitted: FittedNetwork) -> dict[str, Any]:
            return _record(fitted) | finish(replace(model, weights=fitted.weights))

        def validate(fitted: FittedNetwork) -> float:
            assert validation is not None
            return validation(with_attributes(self, **attributes(fitted)))

        def begin_epoch() -> EndEpoch:
            task = fit_task.begin_epoch()
            return lambda fitted: task.end(lambda: attributes(fitted))

        history, fit_task = self._history, Task.begin_fit(self, config.max_iter, **given)
        so_far = {name: getattr(self, f"{name}_") for name in _RECORD}
        state = history.state if config.is_incremental else None
        start = FittedNetwork(model.weights, state, **so_far)
        scoring = validate if validation else None
        fitted = fit_network(start, objective, config, history.seed, scoring, begin_epoch)
        if fitted.was_improving and not config.uses_fixed_epochs:
            warn(
                f"{type(self).__name__} was still improving after max_iter={config.max_iter} "
                "epochs. Increase max_iter to train it further.",
                ConvergenceWarning,
            )
        self.__dict__.update(attributes(fitted))
        self._history = history.with_rows(n_rows, config.is_incremental, fitted.state)
        fit_task.end()


def _record(fitted: FittedNetwork) -> dict[str, Any]:
    curves = {f"{name}_": getattr(fitted, name) for name in _RECORD}
    return curves | {"n_iter_": len(fitted.loss_curve)}


def with_attributes(estimator: TrainedRNN, **attributes: Any) -> TrainedRNN:
    """A copy of the estimator, for a scorer to call."""
    twin = copy.copy(estimator)
    vars(twin).update(attributes)
    return twin
