"""The base of the trained RNN estimators: how training starts, runs, stops and goes on."""

import copy
import dataclasses
import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer_names
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from skrnn._core.arrays import Floats
from skrnn._core.callbacks import CallbackSupportMixin
from skrnn._core.estimator import Estimator, State
from skrnn._core.limits import check_size
from skrnn._core.parameters import check_parameters
from skrnn._core.threads import one_blas_thread
from skrnn._nn.dropout import Training
from skrnn._nn.stack import Stack
from skrnn._training.parameters import RNNParameters
from skrnn._training.progress import epoch_bar
from skrnn._training.shards import ShardedTrainer
from skrnn._training.stopping import Stopping, default_patience
from skrnn._training.trainer import Objective, Trainer, Update, UpdateRule

_ROWS_TO_HOLD_OUT_FROM = 200
_MOST_AUTO_EPOCHS = 100
_PRETRAINED_DROPOUT = 0.25
"""A frozen vector cannot learn to say things twice, so heavier dropout only blurs it."""
_MOST_UNIT_PAIRS, _WIDEST_EMBEDDING = 4096**2, 4096

Validation = Callable[[Any], float]
"""A network's score on held-out data. Higher is better."""


@dataclass(kw_only=True, repr=False, eq=False)
class TrainedRNN(RNNParameters, CallbackSupportMixin, Estimator):
    """
    Attributes
    ----------
    weights_ : dict of str to ndarray
        The network's arrays by name; docs/training.md gives their shapes.
    loss_curve_ : list of float
        Each epoch's mean training loss, under dropout.
    validation_scores_ : list of float
        Each epoch's held-out score, if there was one. Higher is better, so a loss is negated.
    grad_norm_curve_ : list of float
        Each epoch's mean gradient norm, before clipping.
    n_iter_ : int
        The epochs trained, by every call since the weights were new.
    """

    _TEXT_DROPOUT: ClassVar[float] = 0.5
    _AUTO_EPOCHS: ClassVar[int] = _MOST_AUTO_EPOCHS
    _AUTO_UPDATES: ClassVar[int] = 1000
    _FIXED_ONCE_FITTED: ClassVar[tuple[str, ...]] = (
        *(field.name for field in dataclasses.fields(Stack)),
        "embedding_size",
        "lowercase",
    )

    @property
    def weights_(self) -> dict[str, Floats]:
        check_is_fitted(self)
        return dict(self._model.weights)

    def _begin(self, partial: bool) -> Any:
        """Check the parameters. Return the network to go on from, or None after a fresh start."""
        self._check_parameters()
        fixed = {name: getattr(self, name, None) for name in self._FIXED_ONCE_FITTED}
        if (partial or self.warm_start) and hasattr(self, "_model"):
            for name, value in self._run["fixed"].items():
                if fixed[name] != value:
                    raise ValueError(
                        f"{name} was {value!r} when the network was made, and is now "
                        f"{fixed[name]!r}. Set it back, or call fit with warm_start=False."
                    )
            return self._model
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self._run: State = {"seed": seed, "fixed": fixed}
        self.loss_curve_: list[float] = []
        self.validation_scores_: list[float] = []
        self.grad_norm_curve_: list[float] = []
        self.n_iter_ = 0
        return None

    def _check_parameters(self) -> None:
        check_parameters(self)
        if (self.min_grad_norm or 0) > (self.max_grad_norm or np.inf):
            raise ValueError("min_grad_norm must not be greater than max_grad_norm.")
        n_pairs, reason = self.n_layers * self.hidden_size**2, "the weights would take gigabytes"
        check_size(n_pairs, _MOST_UNIT_PAIRS, "for n_layers * hidden_size**2", reason)
        check_size(self.embedding_size, _WIDEST_EMBEDDING, "for embedding_size", reason)
        if isinstance(self.scoring, str) and self.scoring not in ["loss", *get_scorer_names()]:
            raise ValueError(
                "The 'scoring' parameter must be 'loss', a scorer, or one of "
                f"sklearn.metrics.get_scorer_names(); got {self.scoring!r}."
            )

    def _rng(self, epoch: int) -> np.random.Generator:
        """Each epoch, from 1, has its own stream, so a saved model needs only the seed to go on."""
        return np.random.default_rng([self._run["seed"], epoch])

    def _new_stack(self) -> Stack:
        return Stack(
            cell=self.cell,
            activation=self.activation,
            hidden_size=self.hidden_size,
            n_layers=self.n_layers,
            bidirectional=getattr(self, "bidirectional", False),
            learn_initial_state=self.learn_initial_state,
        )

    def _batch_size(self, n_rows: int) -> int:
        if isinstance(self.batch_size, str):
            return min(max(n_rows // 8, 2), 32)
        return int(self.batch_size)

    def _n_epochs(self, objective: Objective) -> int:
        if not isinstance(self.max_iter, str):
            return self.max_iter
        needed = math.ceil(self._AUTO_UPDATES / self._updates_an_epoch(objective))
        return min(max(needed, self._AUTO_EPOCHS), _MOST_AUTO_EPOCHS)

    def _updates_an_epoch(self, objective: Objective) -> int:
        return math.ceil(len(objective.batches(self._rng(0))) / self.n_shards)

    def _should_hold_out(self, n_rows: int) -> bool:
        if isinstance(self.early_stopping, str):
            return n_rows >= _ROWS_TO_HOLD_OUT_FROM
        return bool(self.early_stopping)

    def _dropout_rate(self, network: Any) -> float:
        if not isinstance(self.dropout, str):
            return float(self.dropout)
        if self.embeddings is not None:
            return min(self._TEXT_DROPOUT, _PRETRAINED_DROPOUT)
        return self._TEXT_DROPOUT if "embedding" in network.weights else 0.0

    def _word_dropout_rate(self) -> float:
        return self.word_dropout

    def _train(
        self,
        network: Any,
        objective: Objective,
        validation: Validation | None,
        partial: bool,
        **data: Any,
    ) -> None:
        """Run the epochs, and keep the result. `data` is the X and y to show to callbacks."""
        n_epochs = 1 if partial else self._n_epochs(objective)
        stops_early = validation is not None and bool(self.early_stopping)
        fit_task = self._init_callback_context(max_subtasks=n_epochs)
        fit_task.call_on_fit_task_begin(estimator=self, **data)
        trainer = self._new_trainer(network, self._run.get("trainer") if partial else None)
        stopping = Stopping(1 if partial else self._patience(objective), self.tol)
        for epoch in range(n_epochs):
            epoch_task = fit_task.subcontext(task_name="epoch")
            epoch_task.call_on_fit_task_begin(estimator=self, **data)
            fade = None if partial or self.learning_rate == "constant" else (epoch, n_epochs)
            result = self._run_epoch(trainer, objective, validation, fade)
            if not partial:
                trainer.require_no_blow_up(result)
            score = self.validation_scores_[-1] if stops_early else -result.loss
            stopping.record(score, self._model.weights)
            told_to_stop = epoch_task.call_on_fit_task_end(
                estimator=self, reconstruction_attributes=dict, **data
            )
            if told_to_stop or stopping.should_stop:
                break
        else:
            if not partial and self.learning_rate == "constant":
                self._warn_if_still_gaining(stopping, n_epochs)
        if stops_early:
            self._model = replace(network, weights=stopping.best_weights)
        self._run = {**self._run, "trainer": trainer.to_state() if partial else None}
        fit_task.call_on_fit_task_end(estimator=self, reconstruction_attributes=dict, **data)

    def _new_trainer(self, network: Any, resumed: State | None) -> Trainer:
        if self.n_shards == 1:
            return Trainer(UpdateRule.of(self), network, resumed)
        return ShardedTrainer(UpdateRule.of(self), network, resumed, self.n_shards, self.n_jobs)

    def _run_epoch(
        self,
        trainer: Trainer,
        objective: Objective,
        validation: Validation | None,
        fade: tuple[int, int] | None,
    ) -> Update:
        """Train for an epoch, the first of `fade` in so many if the rate falls, and record it."""
        rng = self._rng(self.n_iter_ + 1)
        batches = objective.batches(rng)
        rates = np.full(len(batches), float(self.learning_rate_init))
        if fade:
            rates *= 1 - (fade[0] + np.arange(len(batches)) / len(batches)) / fade[1]
        training = Training(
            rng,
            dropout=self._dropout_rate(trainer.network),
            word_dropout=self._word_dropout_rate(),
            recurrent_dropout=self.recurrent_dropout,
            bptt_steps=self.bptt_steps,
        )
        with (
            epoch_bar(self.n_iter_ + 1, len(batches), bool(self.verbose)) as bar,
            one_blas_thread(),
            np.errstate(over="ignore", invalid="ignore"),  # the trainer reports these itself
        ):
            result = trainer.run_epoch(objective, batches, rates, training, bar.update)
            self._model = replace(trainer.network, weights=trainer.weights())
            self.n_iter_ += 1
            self.loss_curve_ = [*self.loss_curve_, result.loss]
            self.grad_norm_curve_ = [*self.grad_norm_curve_, result.gradient_norm]
            summary = f"loss {result.loss:.4f}"
            if validation:
                self.validation_scores_ = [*self.validation_scores_, validation(self._model)]
                summary += f", held-out score {self.validation_scores_[-1]:.4f}"
            bar.set_postfix_str(summary)
        return result

    def _patience(self, objective: Objective) -> int:
        if isinstance(self.n_iter_no_change, str):
            return default_patience(self._updates_an_epoch(objective))
        return self.n_iter_no_change

    def _warn_if_still_gaining(self, stopping: Stopping, n_epochs: int) -> None:
        if stopping.epochs_without_gain == 0:
            warnings.warn(
                f"{type(self).__name__} was still improving after max_iter={n_epochs} "
                "epochs. Raise max_iter to train it further.",
                ConvergenceWarning,
                stacklevel=2,
            )

    def _with_network(self, network: Any) -> Self:
        """A copy of the estimator that predicts with another network, for a scorer to call."""
        twin = copy.copy(self)
        twin._model = network
        return twin
