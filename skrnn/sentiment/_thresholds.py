"""The threshold on a label's probability that gives it the best F1.

For calibrated probabilities that is half of the best F1 (Lipton, Elkan & Naryanaswamy, 2014), and
they themselves say what F1 to expect. So no rows are held out, and a rare label's threshold does
not hang on where its few rows happen to fall.
"""

import numpy as np
from scipy.special import expit, logit

from skrnn._core.arrays import Floats
from skrnn._core.rules import Jobs
from skrnn._heads.sigmoid import SigmoidHead
from skrnn._heads.softmax import SoftmaxHead
from skrnn._input.sequences import Sequences
from skrnn._training.model import Model

UNFITTED = 0.5


def unfitted_thresholds(head: SigmoidHead | SoftmaxHead, known: Floats | None) -> Floats:
    """Those that are `known`, and for each other label the one that holds during training."""
    known = np.zeros(0) if known is None else known
    n_labels = head.n_outputs if isinstance(head, SigmoidHead) else 1
    return np.append(known, np.full(n_labels - len(known), UNFITTED))


def f1_thresholds(model: Model, sequences: Sequences, weights: Floats, n_jobs: Jobs) -> Floats:
    """From the training rows, read out of fold."""
    rows = np.flatnonzero(weights)
    log_odds, factors = (
        model.out_of_fold().predict(sequences[rows], n_jobs),
        model.head.class_weights,
    )
    shifts = np.log(np.where(factors > 0, factors, 1))  # what class weights add to the scores
    if isinstance(model.head, SoftmaxHead):
        log_odds, shifts = np.diff(log_odds), np.diff(shifts)
    best = [_best_f1(expit(column), weights[rows]) for column in (log_odds - shifts).T]
    return expit(logit(np.array(best) / 2) + shifts)


def _best_f1(probabilities: Floats, weights: Floats) -> float:
    """F1 = 2 right / (chosen + present), where the likeliest rows are chosen."""
    order = np.argsort(-probabilities)
    chosen, right = weights[order].cumsum(), (weights * probabilities)[order].cumsum()
    return float((2 * right / (chosen + right[-1])).max())
