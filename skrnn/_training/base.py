"""The base of the trained RNN estimators: how a run starts, is recorded, stops and continues."""

import copy
import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skrnn._core.arrays import Floats
from skrnn._core.callbacks import CallbackSupportMixin, Task
from skrnn._core.estimator import Estimator, fitted_model
from skrnn._core.parameters import draw_seed, fixed_parameters, require_unchanged
from skrnn._core.rules import Seed
from skrnn._core.threads import one_blas_thread
from skrnn._nn.types import Weights
from skrnn._persistence.parts import saved_part
from skrnn._training.auto import Auto, tops_up
from skrnn._training.call import Call
from skrnn._training.loop import Epoch, train
from skrnn._training.parameters import RNNParameters
from skrnn._training.progress import Progress
from skrnn._training.stopping import Stopping
from skrnn._training.trainer import Objective, TrainState
from skrnn.text.vectors import WordVectors


class HasWeights(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def weights(self) -> Weights: ...


Trainable = TypeVar("Trainable", bound=HasWeights)
Validation = Callable[[Trainable], float]
"""A model's score on held-out data. Higher is better."""


@saved_part("run", "random_state seed fixed mean_weight n_rows n_fitted_rows state")
class Run:
    """The state kept from one call of `fit` or `partial_fit` to the next, beside the model."""

    random_state: Seed
    seed: int
    fixed: dict[str, object]
    mean_weight: float = 0.0
    n_rows: int = 0
    n_fitted_rows: int = 0
    state: TrainState | None = None


@dataclass(kw_only=True, repr=False, eq=False)
class TrainedRNN(RNNParameters, CallbackSupportMixin, Estimator[Trainable]):
    """
    Attributes
    ----------
    weights_ : dict of str to ndarray
        The network's weights, by name. docs/training.md lists the names and shapes.
    loss_curve_ : list of float
        The mean training loss of each epoch, computed with dropout on.
    validation_scores_ : list of float
        The validation score of each epoch, if there was a validation set. Higher is better, so a
        loss is negated.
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

    def _auto(self, model: Trainable, call: Call) -> Auto:
        """What "auto" means to this estimator, in this call."""
        return Auto()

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
            self._run = Run(random_state, draw_seed(random_state), fixed)
            self.loss_curve_: list[float] = []
            self.validation_scores_: list[float] = []
            self.grad_norm_curve_: list[float] = []
            self.n_iter_ = 0
            self.best_iter_: int | None = None
            self.validation_epochs_: list[int] = []
            return None
        require_unchanged(self._run.fixed, fixed, "fit with warm_start=False")
        if random_state != self._run.random_state:
            self._run = replace(self._run, random_state=random_state, seed=draw_seed(random_state))
        return self._model

    def _count_call(
        self, partial: bool, has_validation_set: bool, n_rows: int, n_steps: int, adds: bool = False
    ) -> Call:
        run = self._run
        earlier = run.n_rows, run.n_fitted_rows
        call = Call(partial, has_validation_set, n_rows, n_steps, *earlier, adds_outputs=adds)
        if partial or tops_up(self, call):
            self._run = replace(run, n_rows=run.n_rows + n_rows)
            return replace(call, partial=True)
        n_rows = max(n_rows, run.n_rows)  # any other warm start is likely to be on the same rows
        self._run = replace(run, n_rows=n_rows, n_fitted_rows=n_rows)
        return call

    def _train(
        self,
        model: Trainable,
        objective: Objective,
        validation: Validation | None,
        call: Call,
        **data: object,
    ) -> None:
        """Run the epochs, and keep the result. `data` is what `fit` was given, for callbacks."""
        run = {"seed": self._run.seed, "epochs_done": self.n_iter_}
        config = self._auto(model, call).config(
            self, objective, "embedding" in model.weights, call, **run
        )
        stops_early = validation is not None and bool(self.early_stopping)
        stopping, progress = Stopping(config.patience, self.tol), Progress(bool(self.verbose))
        state = self._run.state if call.partial else None
        epochs = train(model.weights, objective, config, state, progress)
        fit_task = Task.begin_fit(self, config.n_epochs, **data)
        for _ in range(config.n_epochs):
            epoch_task = fit_task.begin_epoch()
            with closing(progress):
                epoch = next(epochs)
                self._model = replace(model, weights=epoch.weights)
                progress.close(self._record(epoch, validation))
            score = self.validation_scores_[-1] if stops_early else -epoch.loss
            stopping.record(score, epoch.weights, self.n_iter_)
            if epoch_task.end() or stopping.should_stop:
                break
        else:
            if not (config.is_planned or stopping.epochs_without_gain):
                warnings.warn(
                    f"{type(self).__name__} was still improving after max_iter={config.n_epochs} "
                    "epochs. Increase max_iter to train it further.",
                    ConvergenceWarning,
                    stacklevel=2,
                )
        if stops_early:
            self._model = replace(model, weights=stopping.best_weights)
            self.best_iter_ = stopping.best_epoch
        self._run = replace(self._run, state=epoch.state if call.partial else None)
        fit_task.end()

    def _record(self, epoch: Epoch, validation: Validation[Trainable] | None) -> str:
        """Add the epoch to the curves, and return a summary of it."""
        self.n_iter_ += 1
        self.loss_curve_ = [*self.loss_curve_, epoch.loss]
        self.grad_norm_curve_ = [*self.grad_norm_curve_, epoch.gradient_norm]
        if validation is None:
            return f"loss {epoch.loss:.4f}"
        self.validation_epochs_ = [*self.validation_epochs_, self.n_iter_]
        with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
            self.validation_scores_ = [*self.validation_scores_, validation(self._model)]
        return f"loss {epoch.loss:.4f}, validation score {self.validation_scores_[-1]:.4f}"


def with_model(estimator: TrainedRNN[Trainable], model: Trainable) -> TrainedRNN[Trainable]:
    """A copy of the estimator that predicts with another model, for a scorer to call."""
    twin = copy.copy(estimator)
    twin._model = model
    return twin
