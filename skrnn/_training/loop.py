"""The training loop. It knows no estimator, and its caller decides when to stop."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from skrnn._core.threads import one_blas_thread
from skrnn._nn.types import Training, Weights
from skrnn._training.progress import Progress
from skrnn._training.shards import descend_in_shards
from skrnn._training.trainer import Config, Objective, Schedule, Trainer, TrainState, epoch_rng


class Epoch(NamedTuple):
    weights: Weights
    """A copy, to predict with: the running average, if there is one."""
    loss: float
    gradient_norm: float
    state: TrainState
    """Not a copy: the next epoch changes it."""


def train(
    weights: Weights, objective: Objective, config: Config, state: TrainState | None, bar: Progress
) -> Iterator[Epoch]:
    """Yield one epoch at a time, continuing from any earlier `state`."""
    trainer, first_loss = Trainer(weights, config, state), None
    descend = Trainer.descend if config.n_shards == 1 else descend_in_shards
    for epoch in range(config.n_epochs):
        number = config.epochs_done + epoch + 1
        schedule = _schedule(objective, config, epoch, epoch_rng(config.seed, number))
        bar.begin_epoch(number, len(schedule.batches))
        with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
            updates = descend(trainer, schedule, bar.update)
            weights = trainer.average.of(trainer.weights)

        loss, gradient_norm = np.mean(updates, axis=0).tolist()
        loss *= objective.capped_weight / objective.total_weight
        first_loss = updates[0].loss if first_loss is None else first_loss
        if not all(np.isfinite(weight).all() for weight in weights.values()):
            raise config.diverged("the weights overflowed")
        if loss > config.max_loss_growth * max(first_loss, 1):
            raise config.diverged(f"the loss rose from {first_loss:.3g} to {loss:.3g}")
        yield Epoch(weights, loss, gradient_norm, TrainState(trainer.optimizer, trainer.average))


def _schedule(objective: Objective, config: Config, epoch: int, rng: Generator) -> Schedule:
    batches = objective.batches(config.batch_size, rng)
    elapsed = (epoch + np.arange(len(batches)) / len(batches)) / config.n_epochs
    rates = config.learning_rate_init * config.warm_up * (1 - config.linear_decay * elapsed)
    dropouts = config.dropout, config.word_dropout, config.recurrent_dropout
    # Dividing by the mean batch's weight, not its own, gives every row the same influence.
    scale = len(batches) / objective.capped_weight
    training = Training(rng, *dropouts, config.bptt_steps, config.max_steps)
    return Schedule(objective, batches, rates, training, scale)
