"""One epoch of training: gradient, clip, step, average."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from skrnn._core.estimator import State
from skrnn._nn.averaging import Average
from skrnn._nn.clipping import clip_norm
from skrnn._nn.dropout import Training
from skrnn._nn.linear import padded
from skrnn._nn.optimizers import OPTIMIZERS, add_l2_gradient
from skrnn._nn.types import Floats, Gradients, Weights, values_of


class Objective(Protocol):
    """A training set, as the trainer sees it."""

    @property
    def total_weight(self) -> float:
        """What an epoch's summed loss is divided by to give its mean: rows, say, or tokens."""

    def batches(self, rng: np.random.Generator) -> Sequence[Any]:
        """One epoch, in the order in which `gradients` will be called."""

    def gradients(self, network: Any, batch: Any, training: Training) -> tuple[float, Gradients]:
        """The batch's summed loss, and the gradient of that sum."""

    def part(self, batches: list[Any]) -> tuple[Self, Sequence[Any]]:
        """Only the data that these batches read, to send to a worker; and the batches within it."""


@dataclass(frozen=True)
class UpdateRule:
    """The parameters of an estimator that turn a gradient into a step."""

    solver: str
    learning_rate_init: float
    alpha: float
    max_grad_norm: float | None
    min_grad_norm: float | None
    average: bool

    @classmethod
    def of(cls, estimator: Any) -> Self:
        return cls(*(getattr(estimator, field.name) for field in fields(cls)))


class Update(NamedTuple):
    """The loss and the gradient's norm before clipping: of one update, or an epoch's means."""

    loss: float
    gradient_norm: float


class Trainer:
    """Trains its own copy of a network's weights."""

    def __init__(self, rule: UpdateRule, network: Any, resumed: State | None) -> None:
        self.rule = rule
        resumed = resumed or {}
        weights: Weights = network.weights
        same_solver = resumed.get("solver") == rule.solver
        self.optimizer = OPTIMIZERS[rule.solver](**resumed["rule"] if same_solver else {})
        self.average = Average(**resumed.get("average", {}) if rule.average else {})
        # Padding copies, and makes room for the rows that a table has gained since.
        self.optimizer.moments = {
            name: padded(moment, len(weights[name.rpartition(".")[0]]))
            for name, moment in self.optimizer.moments.items()
        }
        self.average.lag = {
            name: padded(lag, len(weights[name])) for name, lag in self.average.lag.items()
        }
        self.network = replace(network, weights=self.average.latest(weights))
        self.first_loss: float | None = None

    def to_state(self) -> State:
        """What a later trainer needs, beside `weights()`, to go on as this one would."""
        solver = self.rule.solver
        return {"solver": solver, "rule": asdict(self.optimizer), "average": asdict(self.average)}

    def weights(self) -> Weights:
        """A copy of the weights to predict with."""
        weights = self.average.of(self.network.weights)
        if not all(np.isfinite(weight).all() for weight in weights.values()):
            raise self._divergence("the weights overflowed")
        return weights

    def run_epoch(
        self,
        objective: Objective,
        batches: Sequence[Any],
        rates: Floats,
        training: Training,
        on_update: Callable[[], object],
    ) -> Update:
        # Dividing by the mean batch's weight, not its own, gives every row the same say.
        scale = len(batches) / objective.total_weight
        updates = self.descend(objective, batches, rates, training, scale, on_update)
        if self.first_loss is None:
            self.first_loss = updates[0].loss
        return Update(*np.mean(updates, axis=0).tolist())

    def descend(
        self,
        objective: Objective,
        batches: Sequence[Any],
        rates: Floats,
        training: Training,
        scale: float,
        on_update: Callable[[], object],
    ) -> list[Update]:
        """Make an update for each batch, whose summed loss is multiplied by `scale`."""
        updates = []
        for batch, rate in zip(batches, rates.tolist(), strict=True):
            with np.errstate(over="ignore", invalid="ignore"):
                loss, gradients = objective.gradients(self.network, batch, training)
                norm = self._update(gradients, scale, rate)
            if not math.isfinite(loss + norm):
                raise self._divergence("the loss or its gradient overflowed")
            updates.append(Update(loss * scale, norm))
            on_update()
        return updates

    def require_no_blow_up(self, epoch: Update) -> None:
        """A bounded cell can diverge without ever overflowing."""
        if epoch.loss > 100 * max(self.first_loss or 0, 1):
            raise self._divergence(f"the loss rose from {self.first_loss:.3g} to {epoch.loss:.3g}")

    def _update(self, gradients: Gradients, scale: float, rate: float) -> float:
        rule, weights = self.rule, self.network.weights
        for gradient in gradients.values():
            values_of(gradient)[...] *= scale
        if rule.alpha:
            add_l2_gradient(gradients, weights, rule.alpha)
        norm = clip_norm(gradients, rule.max_grad_norm, rule.min_grad_norm)
        self.optimizer.update(weights, gradients, rate)
        if rule.average:
            self.average.record(weights, steps=gradients)
        return norm

    def _divergence(self, symptom: str) -> ValueError:
        unclipped = ", or set max_grad_norm" if self.rule.max_grad_norm is None else ""
        return ValueError(
            f"Training diverged: {symptom}. Lower learning_rate_init, which is "
            f"{self.rule.learning_rate_init}{unclipped}."
        )
