"""The training loop. It knows no estimator, and changes nothing that it is given."""

import copy
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from skrnn._core.reporting import advance, begin_stage
from skrnn._core.threads import one_blas_thread
from skrnn._nn.types import Training, Weights
from skrnn._training.shards import descend_in_shards
from skrnn._training.trainer import Config, Objective, Schedule, Trainer, TrainState, epoch_rng

_MAX_LOSS_GROWTH = 100
"""A bounded cell can diverge without ever overflowing."""


@dataclass(frozen=True)
class FittedNetwork:
    """Weights, and the record of the training that led to them. Epochs are counted from 1."""

    weights: Weights
    """The weights to predict with: the running average, if there is one."""
    state: TrainState | None = None
    loss_curve: list[float] = field(default_factory=list)
    grad_norm_curve: list[float] = field(default_factory=list)
    validation_scores: list[float] = field(default_factory=list)
    validation_epochs: list[int] = field(default_factory=list)
    best_iter: int | None = None
    """The epoch whose weights early stopping last restored."""
    was_improving: bool = False
    """Whether the last epoch that `max_iter` allowed was still a gain."""


Validate = Callable[[FittedNetwork], float] | None
"""From a network to its validation score, if there is one. Higher is better."""
EndEpoch = Callable[[FittedNetwork], bool]
"""Is given the network after an epoch, and returns True to stop training."""


def fit_network(
    start: FittedNetwork,
    objective: Objective,
    config: Config,
    seed: int,
    validate: Validate = None,
    begin_epoch: Callable[[], EndEpoch] | None = None,
) -> FittedNetwork:
    """Train until the validation score, or else the loss, stops improving."""
    epochs = train(start, objective, config, seed, validate)
    stops_early = validate and config.early_stopping
    best, best_score, n_without_gain = start, -math.inf, 0
    begin_stage("training", config.max_iter)
    for n_left in reversed(range(config.max_iter)):
        end_epoch = begin_epoch() if begin_epoch else None
        fitted = next(epochs)
        score = fitted.validation_scores[-1] if stops_early else -fitted.loss_curve[-1]
        n_without_gain = 0 if score > best_score + config.tol else n_without_gain + 1
        if score > best_score or best is start:
            best, best_score = fitted, max(best_score, score)
        if (end_epoch and end_epoch(fitted)) or n_without_gain >= config.n_iter_no_change:
            advance("training", n_left)
            break
    else:
        fitted = replace(fitted, was_improving=not n_without_gain)
    if stops_early:
        return replace(fitted, weights=best.weights, best_iter=len(best.loss_curve), state=None)
    return fitted


def train(
    fitted: FittedNetwork, objective: Objective, config: Config, seed: int, validate: Validate
) -> Iterator[FittedNetwork]:
    """Yield the network after each epoch. Its weights are a copy, but its state is not."""
    trainer, first_loss = Trainer(fitted.weights, config, fitted.state), None
    objective = copy.copy(objective)  # which may carry a state from batch to batch
    descend = Trainer.descend if config.n_shards == 1 else descend_in_shards
    for epoch in range(config.max_iter):
        number = len(fitted.loss_curve) + 1
        schedule = _schedule(objective, config, epoch, epoch_rng(seed, number))
        on_update = partial(advance, "training", 1 / len(schedule.batches))
        with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
            updates = descend(trainer, schedule, on_update)
            weights = trainer.average.of(trainer.weights)
            loss, gradient_norm = np.mean(updates, axis=0).tolist()
            loss *= objective.capped_weight / objective.total_weight
            first_loss = updates[0].loss if first_loss is None else first_loss
            if not all(np.isfinite(weight).all() for weight in weights.values()):
                raise config.diverged("the weights overflowed")
            if loss > _MAX_LOSS_GROWTH * max(first_loss, 1) and not config.is_incremental:
                raise config.diverged(f"the loss rose from {first_loss:.3g} to {loss:.3g}")
            fitted = replace(
                fitted,
                weights=weights,
                state=TrainState(trainer.optimizer, trainer.average),
                loss_curve=[*fitted.loss_curve, loss],
                grad_norm_curve=[*fitted.grad_norm_curve, gradient_norm],
            )
            summary = f"epoch {number}, loss {loss:.4f}"
            if validate:
                scores = [*fitted.validation_scores, validate(fitted)]
                epochs = [*fitted.validation_epochs, number]
                fitted = replace(fitted, validation_scores=scores, validation_epochs=epochs)
                summary += f", validation score {scores[-1]:.4f}"
        advance("training", 0, summary)
        yield fitted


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
