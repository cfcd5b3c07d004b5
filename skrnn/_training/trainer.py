"""An update: gradient, clip, step, average."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from skrnn._core.allocator import keeping_freed_memory
from skrnn._nn.averaging import Average
from skrnn._nn.inputs import padded
from skrnn._nn.optimizers import OPTIMIZERS, SGD, add_l2_gradient, clip_norm
from skrnn._nn.types import Floats, Gradients, Training, Weights, values_of
from skrnn._persistence.parts import saved_part

Batch = TypeVar("Batch")


class Objective(Protocol[Batch]):
    """A network, its loss and a training set: all that training knows of them."""

    @property
    def total_weight(self) -> float:
        """What an epoch's summed loss is divided by to give its mean: rows, say, or tokens."""

    @property
    def capped_weight(self) -> float:
        """What its gradient is divided by. A row of extreme weight then has its gradient clipped,
        and does not shrink those of all the others."""

    def batches(self, batch_size: int, rng: np.random.Generator) -> list[Batch]:
        """One epoch, in the order in which `loss` will be called."""

    def n_tokens(self, batch: Batch) -> int: ...

    def loss(self, weights: Weights, batch: Batch, training: Training) -> tuple[float, Gradients]:
        """The batch's summed loss, and the gradient of that sum."""

    def shard(self, batches: list[Batch]) -> tuple[Self, list[Batch]]:
        """Only the data that these batches read, to send to a worker; and the batches within it."""


@dataclass(frozen=True, kw_only=True)
class Config:
    """The settings of one training run, with no "auto" left. Most are the estimator's own."""

    max_iter: int
    uses_fixed_epochs: bool
    """Whether `max_iter` is meant to be reached, and is not only a limit."""
    is_incremental: bool
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int
    tol: float
    batch_size: int
    solver: str
    learning_rate_init: float
    warm_up: float
    """A factor of the learning rate."""
    learning_rate: str
    alpha: float
    max_grad_norm: float | None
    min_grad_norm: float | None
    average: bool
    dropout: float
    word_dropout: float
    recurrent_dropout: float
    bptt_steps: int | None
    max_steps: int | None
    n_shards: int
    n_jobs: int | None

    def diverged(self, symptom: str) -> ValueError:
        unclipped = ", or set max_grad_norm" if self.max_grad_norm is None else ""
        return ValueError(
            f"Training diverged: {symptom}. Lower learning_rate_init, which is "
            f"{self.learning_rate_init}{unclipped}."
        )


def epoch_rng(seed: int, epoch: int = 0) -> np.random.Generator:
    """Each epoch, from 1, has its own stream, so a saved model needs only the seed to continue."""
    return np.random.default_rng([seed, epoch])


@saved_part("train_state", "optimizer average")
class TrainState:
    """What training needs, beside the weights, to continue as if it had never stopped."""

    optimizer: SGD
    average: Average


class Update(NamedTuple):
    loss: float
    gradient_norm: float
    """Before clipping."""


@dataclass(frozen=True)
class Schedule(Generic[Batch]):
    """Some updates to make: a batch of the objective for each, and a learning rate."""

    objective: Objective[Batch]
    batches: list[Batch]
    rates: Floats
    training: Training
    scale: float
    """What a batch's summed loss is multiplied by."""


class Trainer:
    """Updates its own copy of the weights, and of the state from which it continues."""

    def __init__(self, weights: Weights, config: Config, state: TrainState | None) -> None:
        optimizer, average = OPTIMIZERS[config.solver](), Average()
        # Padding copies, and makes room for the rows that a table has gained since.
        if state and type(state.optimizer) is type(optimizer):
            optimizer.n_updates = state.optimizer.n_updates
            for name, moment in state.optimizer.moments.items():
                optimizer.moments[name] = padded(moment, len(weights[name.rpartition(".")[0]]))
        if state and config.average:
            lag = {name: padded(lag, len(weights[name])) for name, lag in state.average.lag.items()}
            average = replace(state.average, lag=lag)
        self.config, self.optimizer, self.average = config, optimizer, average
        self.weights = average.latest(weights)

    @keeping_freed_memory()
    @np.errstate(over="ignore", invalid="ignore")
    def descend(self, schedule: Schedule, on_update: Callable[[], object]) -> list[Update]:
        updates = []
        for batch, rate in zip(schedule.batches, schedule.rates.tolist(), strict=True):
            loss, gradients = schedule.objective.loss(self.weights, batch, schedule.training)
            norm = self._update(gradients, schedule.scale, rate)
            if not math.isfinite(loss + norm):
                raise self.config.diverged("the loss or its gradient overflowed")
            updates.append(Update(loss * schedule.scale, norm))
            on_update()
        return updates

    def _update(self, gradients: Gradients, scale: float, rate: float) -> float:
        for gradient in gradients.values():
            values_of(gradient)[...] *= scale
        if self.config.alpha:
            add_l2_gradient(gradients, self.weights, self.config.alpha)
        norm = clip_norm(gradients, self.config.max_grad_norm, self.config.min_grad_norm)
        self.optimizer.update(self.weights, gradients, rate)
        if self.config.average:
            self.average.record(self.weights, steps=gradients)
        return norm
