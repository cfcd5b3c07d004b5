"""Multi-label classification: each label has its own sigmoid and binary cross-entropy."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
from scipy.special import expit, log_expit, logit

from skrnn._core.arrays import Array, Bools, Floats, Ints, Targets, object_array
from skrnn._core.rules import is_real
from skrnn._heads.base import ClassifierHead
from skrnn._input.label_matrix import LabelMatrix, label_log_odds
from skrnn._nn.types import Weights
from skrnn._persistence.parts import saved_part


@saved_part("sigmoid_head", "classes class_weights prior")
class SigmoidHead(ClassifierHead):
    classes: Array
    """The labels: the names of y's columns, or their numbers."""
    class_weights: Floats
    """The weight of each label's positive samples. Negative samples have weight 1."""
    prior: Floats
    """Each label's prior log-odds, which initialises its bias."""
    curvature = 0.25
    activation = "logistic"

    @classmethod
    def of(cls, y: LabelMatrix) -> Self:
        classes = _as_array(y.names or list(range(y.shape[1])))
        return cls(classes, np.ones(len(classes)), np.zeros(len(classes)))

    def weighted(self, rule: str | Mapping | None, y: Array, weights: Floats) -> Self:
        """The head with the `class_weight` parameter applied."""
        factors = np.ones(self.n_outputs)
        if isinstance(rule, str):
            labels = self.encode(y)[0]
            present, absent = weights @ labels, weights @ ~labels
            np.divide(absent, present, out=factors, where=present * absent > 0)
        elif rule:
            labels = self.classes.tolist()
            if not all(k in labels and is_real(w) and w >= 0 for k, w in rule.items()):
                raise ValueError(
                    "class_weight must map labels to numbers >= 0, and the labels are "
                    f"{labels!r:.200}; got {rule}."
                )
            factors = np.array([rule.get(label, 1.0) for label in labels], float)
        return replace(self, class_weights=factors)

    def encode(self, y: Array, validation: bool = False) -> tuple[Bools, Floats]:
        labels, given = self.classes.tolist(), self._labels_of(y)
        if set(given) != set(labels):
            raise ValueError(
                f"y has the labels {given!r:.200}, but the model's labels are {labels!r:.200}. y "
                "needs a column for each of those. To add labels, call fit with warm_start=True."
            )
        indices = {label: i for i, label in enumerate(given)}
        return np.asarray(y)[:, [indices[label] for label in labels]], np.ones(len(y))

    def _labels_of(self, y: Array) -> list:
        """Columns without names are the known labels, in order, and then new ones."""
        if not isinstance(y, LabelMatrix):
            raise ValueError("y has one label per sample, but the model was fitted on several.")
        numbers = range(self.n_outputs, y.shape[1])
        return y.names or [*self.classes.tolist()[: y.shape[1]], *numbers]

    def with_new_classes(self, y: Array) -> tuple[Self, Ints]:
        """The labels take the order of y's columns."""
        labels, given = self.classes.tolist(), self._labels_of(y)
        if not set(labels) < set(given):
            return super().with_new_classes(y)
        indices = np.array([given.index(label) for label in labels])
        return type(self)(_as_array(given), np.ones(len(given)), label_log_odds(y)), indices

    def resize_outputs(self, weights: Weights, indices: Ints) -> Weights:
        bias = self.prior.astype(weights["output.bias"].dtype)
        bias[indices] = weights["output.bias"]
        return {"output.bias": bias}

    def fit(self, targets: Targets, update_weight: float) -> Self:
        assert isinstance(targets, np.ndarray)
        change = label_log_odds(targets) - self.prior
        return replace(self, prior=self.prior + update_weight * change)

    @property
    def rates(self) -> Floats:
        return expit(self.prior)

    def init(self) -> Weights:
        return {"output.bias": self.prior}

    def intercept(self, y: Bools, weights: Floats) -> Floats:
        """Half a count on each side keeps it finite."""
        return np.log((self.class_weights * (weights @ y) + 0.5) / (weights @ ~y + 0.5))

    def loss_of_rows(self, scores: Floats, y: Bools, weights: Floats) -> tuple[float, Floats]:
        """The sum over labels of log(1 + exp(score)) - y * score. Its gradient is sigmoid - y."""
        factors = weights[:, None] * (1 + y * (self.class_weights - 1).astype(scores.dtype))
        # This is several times as fast as `logaddexp` and `expit`.
        small = np.exp(-abs(scores))
        losses = np.log1p(small) + np.maximum(scores, 0) - y * scores
        probabilities = np.exp(np.minimum(scores, 0)) / (1 + small)
        return float(np.vdot(factors, losses)), factors * (probabilities - y)

    def log_probabilities(self, logits: Floats) -> Floats:
        return log_expit(logits)

    def decisions(self, logits: Floats) -> Floats:
        return logits

    def labels(self, logits: Floats, threshold: Floats | float) -> Array:
        return (logits > logit(threshold)).astype(int)


def _as_array(labels: list) -> Array:
    """Mixed labels need an object array, or NumPy would convert the numbers to strings."""
    return np.array(labels) if set(map(type, labels)) in ({str}, {int}) else object_array(labels)
