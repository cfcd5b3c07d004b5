"""One epoch of training: gradient, clip, step, average."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Protocol

import numpy as np

from skrnn._core.estimator import State
from skrnn._nn.averaging import Average
from skrnn._nn.clipping import clip_norm
from skrnn._nn.dropout import Training
from skrnn._nn.linear import padded
from skrnn._nn.optimizers import OPTIMIZERS, add_l2_gradient
from skrnn._nn.types import Gradients, Weights, values_of


class Objective(Protocol):
    """A training set, as the trainer sees it."""

    @property
    def total_weight(self) -> float:
        """What an epoch's summed loss is divided by to give its mean: rows, say, or tokens."""

    def batches(self, rng: np.random.Generator) -> Sequence[Any]:
        """One epoch, in the order in which `gradients` will be called."""

    def gradients(self, network: Any, batch: Any, training: Training) -> tuple[float, Gradients]:
        """The batch's summed loss, and the gradient of that sum."""


@dataclass(frozen=True)
class Epoch:
    loss: float
    gradient_norm: float
    """The mean over the updates, before clipping."""
    n_updates: int


class Trainer:
    """Trains its own copy of a network's weights, under the parameters of an estimator."""

    def __init__(self, parameters: Any, network: Any, resumed: State | None) -> None:
        self.parameters = parameters
        resumed = resumed or {}
        weights: Weights = network.weights
        same_solver = resumed.get("solver") == parameters.solver
        self.optimizer = OPTIMIZERS[parameters.solver](**resumed["rule"] if same_solver else {})
        self.average = Average(**resumed.get("average", {}) if parameters.average else {})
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
        solver = self.parameters.solver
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
        rates: Iterable[float],
        training: Training,
        on_update: Callable[[], object],
    ) -> Epoch:
        # Dividing by the mean batch's weight, not its own, gives every row the same say.
        scale = len(batches) / objective.total_weight
        total_loss = total_norm = 0.0
        for batch, rate in zip(batches, rates, strict=True):
            loss, gradients = objective.gradients(self.network, batch, training)
            norm = self._update(gradients, scale, rate)
            if not math.isfinite(loss + norm):
                raise self._divergence("the loss or its gradient overflowed")
            if self.first_loss is None:
                self.first_loss = loss * scale
            total_loss += loss
            total_norm += norm
            on_update()
        return Epoch(total_loss / objective.total_weight, total_norm / len(batches), len(batches))

    def require_no_blow_up(self, epoch: Epoch) -> None:
        """A bounded cell can diverge without ever overflowing."""
        if epoch.loss > 100 * max(self.first_loss or 0, 1):
            raise self._divergence(f"the loss rose from {self.first_loss:.3g} to {epoch.loss:.3g}")

    def _update(self, gradients: Gradients, scale: float, rate: float) -> float:
        parameters, weights = self.parameters, self.network.weights
        for gradient in gradients.values():
            values_of(gradient)[...] *= scale
        if parameters.alpha:
            add_l2_gradient(gradients, weights, parameters.alpha)
        norm = clip_norm(gradients, parameters.max_grad_norm, parameters.min_grad_norm)
        self.optimizer.update(weights, gradients, rate)
        if parameters.average:
            self.average.record(weights, steps=gradients)
        return norm

    def _divergence(self, symptom: str) -> ValueError:
        unclipped = ", or set max_grad_norm" if self.parameters.max_grad_norm is None else ""
        return ValueError(
            f"Training diverged: {symptom}. Lower learning_rate_init, which is "
            f"{self.parameters.learning_rate_init}{unclipped}."
        )
