"""The training loop. It knows no estimator, and changes nothing that it is given."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from skrnn._core.threads import one_blas_thread
from skrnn._nn.types import Training, Weights
from skrnn._training.shards import descend_in_shards
from skrnn._training.trainer import Config, Objective, Schedule, Trainer, TrainState, epoch_rng

_MAX_LOSS_GROWTH = 100
"""A bounded cell can diverge without ever overflowing."""


class Epoch(NamedTuple):
    weights: Weights
    """A copy, to predict with: the running average, if there is one."""
    loss: float
    gradient_norm: float
    state: TrainState
    """Not a copy: the next epoch changes it."""


@dataclass(frozen=True)
class FittedNetwork:
    """Weights, and the record of the training that led to them. Epochs are counted from 1."""

    weights: Weights
    state: TrainState | None = None
    loss_curve: list[float] = field(default_factory=list)
    grad_norm_curve: list[float] = field(default_factory=list)
    validation_scores: list[float] = field(default_factory=list)
    validation_epochs: list[int] = field(default_factory=list)
    best_iter: int | None = None
    """The epoch whose weights early stopping last restored."""
    was_improving: bool = False
    """Whether the last epoch that `max_iter` allowed was still a gain."""


class Monitor:
    """Is told of each epoch and each update. This one does nothing."""

    def begin_epoch(self, number: int, n_batches: int) -> None: ...

    def update(self) -> None: ...

    def end_epoch(self, so_far: FittedNetwork) -> bool:
        """True to stop training."""
        return False


def fit_network(
    start: FittedNetwork,
    objective: Objective,
    config: Config,
    seed: int,
    validate: Callable[[FittedNetwork], float] | None = None,
    monitor: Monitor | None = None,
) -> FittedNetwork:
    """Train until the validation score (higher is better), or else the loss, stops improving."""
    monitor, stops_early = monitor or Monitor(), validate and config.early_stopping
    fitted, best_score, n_without_gain = start, -math.inf, 0
    best_epoch, best_weights = 0, start.weights
    for epoch in train(start, objective, config, seed, monitor):
        fitted = _with_epoch(fitted, epoch, validate)
        score = fitted.validation_scores[-1] if stops_early else -epoch.loss
        n_without_gain = 0 if score > best_score + config.tol else n_without_gain + 1
        if score > best_score or not best_epoch:
            best_score = max(best_score, score)
            best_epoch, best_weights = len(fitted.loss_curve), epoch.weights
        if monitor.end_epoch(fitted) or n_without_gain >= config.n_iter_no_change:
            break
    else:
        fitted = replace(fitted, was_improving=not n_without_gain)
    if stops_early:
        return replace(fitted, weights=best_weights, best_iter=best_epoch, state=None)
    return fitted


def _with_epoch(
    fitted: FittedNetwork, epoch: Epoch, validate: Callable[[FittedNetwork], float] | None
) -> FittedNetwork:
    losses = [*fitted.loss_curve, epoch.loss]
    fitted = replace(fitted, weights=epoch.weights, state=epoch.state, loss_curve=losses)
    fitted = replace(fitted, grad_norm_curve=[*fitted.grad_norm_curve, epoch.gradient_norm])
    if validate is None:
        return fitted
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        scores = [*fitted.validation_scores, validate(fitted)]
    epochs = [*fitted.validation_epochs, len(losses)]
    return replace(fitted, validation_scores=scores, validation_epochs=epochs)


def train(
    start: FittedNetwork, objective: Objective, config: Config, seed: int, monitor: Monitor
) -> Iterator[Epoch]:
    """Yield one epoch at a time."""
    trainer, first_loss = Trainer(start.weights, config, start.state), None
    descend = Trainer.descend if config.n_shards == 1 else descend_in_shards
    for epoch in range(config.max_iter):
        number = len(start.loss_curve) + epoch + 1
        schedule = _schedule(objective, config, epoch, epoch_rng(seed, number))
        monitor.begin_epoch(number, len(schedule.batches))
        with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
            updates = descend(trainer, schedule, monitor.update)
            weights = trainer.average.of(trainer.weights)

        loss, gradient_norm = np.mean(updates, axis=0).tolist()
        loss *= objective.capped_weight / objective.total_weight
        first_loss = updates[0].loss if first_loss is None else first_loss
        if not all(np.isfinite(weight).all() for weight in weights.values()):
            raise config.diverged("the weights overflowed")
        if loss > _MAX_LOSS_GROWTH * max(first_loss, 1) and not config.is_incremental:
            raise config.diverged(f"the loss rose from {first_loss:.3g} to {loss:.3g}")
        yield Epoch(weights, loss, gradient_norm, TrainState(trainer.optimizer, trainer.average))


def _schedule(objective: Objective, config: Config, epoch: int, rng: Generator) -> Schedule:
    batches = objective.batches(config.batch_size, rng)
    elapsed = (epoch + np.arange(len(batches)) / len(batches)) / config.max_iter
    decay = 1 - (config.learning_rate == "linear") * elapsed
    rates = config.learning_rate_init * config.warm_up * decay
    dropouts = config.dropout, config.word_dropout, config.recurrent_dropout
    # Dividing by the mean batch's weight, not its own, gives every row the same influence.
    scale = len(batches) / objective.capped_weight
    training = Training(rng, *dropouts, config.bptt_steps, config.max_steps)
    return Schedule(objective, batches, rates, training, scale)
