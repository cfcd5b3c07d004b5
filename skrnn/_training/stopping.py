"""When to stop training, and which epoch's weights to keep."""

import math
from dataclasses import dataclass, field

from skrnn._nn.types import Weights


@dataclass
class Stopping:
    """Stops after `patience` epochs in which a score (higher is better) gains at most `tol`."""

    patience: int
    tol: float
    best_score: float = -math.inf
    best_weights: Weights = field(default_factory=dict)
    best_epoch: int = 0
    epochs_without_gain: int = 0

    def record(self, score: float, weights: Weights, epoch: int) -> None:
        gained = score > self.best_score + self.tol
        self.epochs_without_gain = 0 if gained else self.epochs_without_gain + 1
        if score > self.best_score or not self.best_weights:
            self.best_score, self.best_weights = max(self.best_score, score), weights
            self.best_epoch = epoch

    @property
    def should_stop(self) -> bool:
        return self.epochs_without_gain >= self.patience
