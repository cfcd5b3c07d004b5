"""One of several classes for each sequence, trained by cross-entropy."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from skrnn._core.arrays import Array, Floats, Ints
from skrnn._heads.base import Head
from skrnn._input.sequences import Sequences
from skrnn._input.targets import checked_labels, label_numbers, one_per_sample
from skrnn._nn.layer import Context
from skrnn._persistence.format2 import saved_part


@saved_part("softmax_head", "classes class_weights")
class SoftmaxHead(Head):
    classes: Array
    class_weights: Floats

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    def encode(self, y: Array, validation: bool = False) -> tuple[Ints, Floats]:
        labels = label_numbers(y, self.classes)
        return labels, self.class_weights[labels]

    def loss(self, scores: Floats, y: Ints, weights: Floats, ctx: Context) -> tuple[float, Floats]:
        return cross_entropy(scores, y, weights)

    def decode(self, scores: Floats, ctx: Context) -> Floats:
        """The logits, from which every method of a classifier follows."""
        return scores.astype(np.float64)


def cross_entropy(logits: Floats, labels: Ints, weights: Floats) -> tuple[float, Floats]:
    """The weighted sum of -log softmax(logits)[label], and its gradient: softmax - one-hot."""
    # scipy.special.log_softmax would give the value, but not the exponentials to use again.
    shifted = logits - logits.max(axis=1, keepdims=True)
    d_logits = np.exp(shifted)
    totals = d_logits.sum(axis=1)
    truth = np.arange(len(labels)), labels
    loss = weights @ (np.log(totals) - shifted[truth])
    d_logits /= totals[:, None]
    d_logits[truth] -= 1
    d_logits *= weights[:, None]
    return float(loss), d_logits


def read_labels(y: Any, sequences: Sequences) -> Array:
    return checked_labels(one_per_sample(y, sequences))


def find_classes(y: Array, listed: Any, earlier: SoftmaxHead | None) -> Array:
    """Those of the head so far; else those `listed` for `partial_fit`; else those of y."""
    listed = None if listed is None else np.unique(checked_labels(listed))
    classes = earlier.classes if earlier else np.unique(y) if listed is None else listed
    if listed is not None and not np.array_equal(listed, classes):
        raise ValueError(f"classes={listed} is not the same as before: {classes}.")
    if len(classes) < 2:
        raise ValueError(f"There is only one class, {classes.tolist()}; two are needed.")
    return classes


def weigh_classes(rule: str | Mapping | None, classes: Array, y: Array, weights: Floats) -> Floats:
    """What the `class_weight` parameter means for these labels and sample weights."""
    if not rule:
        return np.ones(len(classes))
    totals = np.bincount(label_numbers(y, classes), weights, minlength=len(classes))
    if isinstance(rule, str):
        return np.divide(totals.mean(), totals, out=np.ones(len(classes)), where=totals > 0)
    result = compute_class_weight(dict(rule), classes=classes, y=y)
    if not np.all((result >= 0) & np.isfinite(result)):
        raise ValueError(f"Every class_weight must be a number >= 0; got {rule}.")
    return result
