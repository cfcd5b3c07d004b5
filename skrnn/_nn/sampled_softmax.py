"""A softmax over many classes: sampled for training, and exact for scoring.

The logit of class w is ``state . table[w] + bias[w]``. Training sets each target against a few
negative samples, among which class w is included with probability q[w]. Given only which classes
were included, the probability that w is the true one is

    softmax(logit - log q)[w]

so its cross-entropy is minimised by the same logits as the full softmax's (Bengio & Senécal,
2008). Where every q is 1, it is the full softmax.
"""

from typing import NamedTuple

import numpy as np

from skrnn._nn.types import Floats, Ints, RowGradient, sum_by_row

_MAX_LOGITS = 1 << 21


class SoftmaxGradients(NamedTuple):
    states: Floats
    table: RowGradient
    bias: RowGradient


def inclusion_probs(frequencies: Floats, n_samples: int) -> Floats:
    """Probabilities in proportion to `frequencies`, but at most 1, that sum to `n_samples`."""
    if n_samples >= len(frequencies):
        return np.ones(len(frequencies))
    descending = np.sort(frequencies)[::-1]
    rest = np.cumsum(descending[::-1])[::-1]
    # If the first k classes are certain, the others share the remaining n_samples - k.
    scales = (n_samples - np.arange(n_samples)) / rest[:n_samples]
    return np.minimum(scales.max() * frequencies, 1)


def sampled_softmax(
    table: Floats, bias: Floats, states: Floats, targets: Ints, negatives: Ints, q: Floats
) -> tuple[float, SoftmaxGradients]:
    """The summed loss of the targets against negative samples, which are distinct and sorted."""
    negative_rows, target_rows = table[negatives], table[targets]
    logits = states @ negative_rows.T
    logits += (bias[negatives] - np.log(q[negatives])).astype(logits.dtype)
    target_logits = np.einsum("ij,ij->i", states, target_rows)
    target_logits += bias[targets] - np.log(q[targets])
    drawn = np.flatnonzero(np.isin(targets, negatives))
    logits[drawn, np.searchsorted(negatives, targets[drawn])] = -np.inf  # accidental hits

    highest = np.maximum(logits.max(axis=1, initial=-np.inf), target_logits)
    logits -= highest[:, None]
    target_logits -= highest
    negative_exps, target_exps = _exp_in_place(logits), np.exp(target_logits)
    totals = negative_exps.sum(axis=1) + target_exps
    loss = np.sum(np.log(totals) - target_logits, dtype=float)

    d_logits = np.divide(negative_exps, totals[:, None], out=negative_exps)
    d_target_logits = (target_exps / totals - 1)[:, None]
    classes = np.concatenate([negatives, targets])
    d_table = np.concatenate([d_logits.T @ states, d_target_logits * states])
    d_bias = np.concatenate([d_logits.sum(axis=0), d_target_logits[:, 0]])
    d_states = d_logits @ negative_rows + d_target_logits * target_rows
    by_row = sum_by_row(classes, d_table), sum_by_row(classes, d_bias)
    return float(loss), SoftmaxGradients(d_states, *by_row)


def exact_log_probs(table: Floats, bias: Floats, states: Floats, targets: Ints) -> Floats:
    """log softmax(logits)[target] over every class, a block of rows at a time."""
    log_probs = np.empty(len(targets))
    size = max(_MAX_LOGITS // len(table), 64)
    for start in range(0, len(targets), size):
        block = slice(start, start + size)
        logits = states[block] @ table.T
        logits += bias
        logits -= logits.max(axis=1, keepdims=True)
        log_probs[block] = logits[np.arange(len(logits)), targets[block]]
        log_probs[block] -= np.log(_exp_in_place(logits).sum(axis=1))
    return log_probs


def _exp_in_place(logits: Floats) -> Floats:
    """exp, with a floor that changes no sum and avoids subnormals, which make products slow."""
    return np.exp(np.maximum(logits, -50, out=logits), out=logits)
