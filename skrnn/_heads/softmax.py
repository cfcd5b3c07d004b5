"""One of several classes for each sequence, trained by cross-entropy."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax, logit
from sklearn.utils.class_weight import compute_class_weight

from skrnn._core.arrays import Array, Floats, Ints, Targets, scatter
from skrnn._heads.base import ClassifierHead
from skrnn._input.label_matrix import has_several_labels, read_label_matrix
from skrnn._input.sequences import Sequences
from skrnn._input.targets import checked_labels, label_numbers, one_per_sample
from skrnn._persistence.parts import saved_part


@saved_part("softmax_head", "classes class_weights counts")
class SoftmaxHead(ClassifierHead):
    classes: Array
    class_weights: Floats
    counts: Floats
    """The rows of each class, over all calls."""
    activation = "softmax"

    @classmethod
    def of(cls, y: Array, listed: Any, earlier: Self | None) -> Self:
        """The existing head, or a new one for the classes `listed` in `partial_fit`, or in y."""
        listed = None if listed is None else np.unique(checked_labels(listed))
        classes = earlier.classes if earlier else np.unique(y) if listed is None else listed
        if listed is not None and not np.array_equal(listed, classes):
            raise ValueError(f"classes={listed} is not the same as before: {classes}.")
        if len(classes) < 2:
            raise ValueError(f"There is only one class, {classes.tolist()}; two are needed.")
        return earlier or cls(classes, np.ones(len(classes)), np.zeros(len(classes)))

    def weighted(self, rule: str | Mapping | None, y: Array, weights: Floats) -> Self:
        """The head with `class_weight` applied, for these labels and sample weights."""
        factors = np.ones(self.n_outputs)
        if isinstance(rule, str):
            totals = np.bincount(self.encode(y)[0], weights, minlength=self.n_outputs)
            np.divide(totals[totals > 0].mean(), totals, out=factors, where=totals > 0)
        elif rule:
            self.encode(y)  # whose errors are clearer
            factors = compute_class_weight(dict(rule), classes=self.classes, y=y)
        if not np.all((factors >= 0) & np.isfinite(factors)):
            raise ValueError(f"Every class_weight must be a number >= 0; got {rule}.")
        return replace(self, class_weights=factors)

    def with_new_classes(self, y: Array) -> tuple[Self, Ints]:
        """If y would mix numbers with strings, the head is unchanged and `encode` raises."""
        new = set(y.tolist()) - set(self.classes.tolist()) if y.ndim == 1 else set()
        if not new or isinstance(y[0], str) != isinstance(self.classes[0], str):
            return super().with_new_classes(y)
        classes = np.union1d(self.classes, y)
        indices = label_numbers(self.classes, classes)
        counts = scatter(self.counts, indices, len(classes))
        return type(self)(classes, np.ones(len(classes)), counts), indices

    def fit(self, targets: Targets, update_weight: float) -> Self:
        assert isinstance(targets, np.ndarray)
        return replace(self, counts=self.counts + np.bincount(targets, minlength=self.n_outputs))

    @property
    def rates(self) -> Floats:
        return self.counts / self.counts.sum()

    def encode(self, y: Array, validation: bool = False) -> tuple[Ints, Floats]:
        if y.ndim > 1:
            raise ValueError("y has several labels per sample, but the model was fitted on one.")
        labels = label_numbers(y, self.classes)
        return labels, self.class_weights[labels]

    def intercept(self, y: Ints, weights: Floats) -> Floats:
        """One more row, spread over the classes, keeps it finite."""
        logs = np.log(np.bincount(y, weights, self.n_outputs) + 1 / self.n_outputs)
        return logs - logs.mean()

    def loss_of_rows(self, scores: Floats, y: Array, weights: Floats) -> tuple[float, Floats]:
        return cross_entropy(scores, y, weights)

    def log_probabilities(self, logits: Floats) -> Floats:
        return log_softmax(logits, axis=1)

    def decisions(self, logits: Floats) -> Floats:
        return logits[:, 1] - logits[:, 0] if self.n_outputs == 2 else log_softmax(logits, axis=1)

    def labels(self, logits: Floats, threshold: Floats | float) -> Array:
        if self.n_outputs == 2:
            return self.classes[1 * (self.decisions(logits) > logit(threshold))]
        return self.classes[logits.argmax(axis=1)]


def cross_entropy(logits: Floats, labels: Array, weights: Floats) -> tuple[float, Floats]:
    """The weighted sum of -log softmax(logits)[label], and its gradient: softmax - one-hot.

    In place of a label, each row may have a probability for every class.
    """
    # scipy.special.log_softmax would give the value, but not the exponentials to use again.
    shifted = logits - logits.max(axis=1, keepdims=True)
    d_logits = np.exp(shifted)
    totals = d_logits.sum(axis=1)
    d_logits /= totals[:, None]
    if labels.ndim == 1:
        truth = shifted[np.arange(len(labels)), labels]
        d_logits[np.arange(len(labels)), labels] -= 1
    else:
        truth = np.einsum("ij,ij->i", labels, shifted)
        d_logits -= labels
    d_logits *= weights[:, None]
    return float(weights @ (np.log(totals) - truth)), d_logits


def read_labels(y: Any, sequences: Sequences) -> Array:
    if has_several_labels(y):
        return read_label_matrix(y, len(sequences))
    return checked_labels(one_per_sample(y, sequences))
