"""The threshold on a label's probability that gives it the best F1.

For calibrated probabilities that is half of the best F1 (Lipton, Elkan & Naryanaswamy, 2014), and
the expected F1 can be computed from the probabilities alone. So a rare label's threshold does not
depend on its few held-out positives. The rows must be unseen, because the model is overconfident on
its training data.
"""

from typing import Any, Literal

import numpy as np
from scipy.special import expit, logit

from skrnn._core.arrays import Floats
from skrnn._core.parameters import check_value
from skrnn._core.rules import Fraction
from skrnn._heads.base import Head
from skrnn._heads.sigmoid import SigmoidHead

Threshold = Literal["f1"] | Fraction
UNFITTED = 0.5


def check_threshold(threshold: Threshold, head: Head) -> None:
    check_value("threshold", threshold, Threshold)
    suits_one_label = threshold == 0.5 or (threshold != "f1" and head.n_outputs == 2)
    if not (suits_one_label or isinstance(head, SigmoidHead)):
        raise ValueError(
            f"threshold={threshold!r} is for multi-label classification, but y has one of "
            f"{head.n_outputs} classes per sample. Leave threshold=0.5 or, for two classes, pass a "
            "number or use TunedThresholdClassifierCV."
        )


def thresholds_of(classifier: Any) -> Floats | float:
    if classifier.threshold == "f1" and not hasattr(classifier, "thresholds_"):
        raise ValueError(
            "threshold='f1' was set after fit, so no thresholds were fitted. Call fit again."
        )
    return classifier.thresholds_ if classifier.threshold == "f1" else classifier.threshold


def f1_thresholds(log_odds: Floats, weights: Floats, class_weights: Floats) -> Floats:
    """A threshold for each column, allowing for class weights, which multiply the odds."""
    shifts = np.log(np.where(class_weights > 0, class_weights, 1))
    best = [_best_f1(expit(column), weights) for column in (log_odds - shifts).T]
    return expit(logit(np.array(best) / 2) + shifts)


def _best_f1(probabilities: Floats, weights: Floats) -> float:
    """The best expected F1 over all cut-offs: 2 * true positives / (predicted + actual)."""
    order = np.argsort(-probabilities)
    chosen, right = weights[order].cumsum(), (weights * probabilities)[order].cumsum()
    return float((2 * right / (chosen + right[-1])).max())
