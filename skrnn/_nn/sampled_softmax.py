"""A softmax over many classes: sampled for training, and exact for scoring.

The logit of class w is ``state . table[w] + bias[w]``. Training sets each target against a small
random set of rivals, in which class w takes part with probability chance[w]. Given only which
classes took part, the probability that w is the true one is

    softmax(logit - log chance)[w]

so the cross-entropy of that is least at the same logits as the full softmax's (Bengio & Senécal,
2008). Where every chance is 1, it is the full softmax.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skrnn._nn.linear import sum_by_row
from skrnn._nn.types import Floats, Ints, RowGradient

_MAX_LOGITS = 1 << 21


class SoftmaxGradients(NamedTuple):
    states: Floats
    table: RowGradient
    bias: RowGradient


def chances(popularity: Floats, n_rivals: int) -> Floats:
    """Chances in proportion to `popularity`, but at most 1, that sum to `n_rivals`."""
    if n_rivals >= len(popularity):
        return np.ones(len(popularity))
    descending = np.sort(popularity)[::-1]
    rest = np.cumsum(descending[::-1])[::-1]
    # If the first k classes are certain, the others share the remaining n_rivals - k.
    scales = (n_rivals - np.arange(n_rivals)) / rest[:n_rivals]
    return np.minimum(scales.max() * popularity, 1)


def sampled_softmax(
    table: Floats, bias: Floats, states: Floats, targets: Ints, rivals: Ints, chance: Floats
) -> tuple[float, Callable[[], SoftmaxGradients]]:
    """The summed loss of the targets against the `rivals`, which are distinct and in order."""
    rival_rows, target_rows = table[rivals], table[targets]
    logits = states @ rival_rows.T
    logits += (bias[rivals] - np.log(chance[rivals])).astype(logits.dtype)
    target_logits = np.einsum("ij,ij->i", states, target_rows)
    target_logits += bias[targets] - np.log(chance[targets])
    drawn = np.flatnonzero(np.isin(targets, rivals))
    logits[drawn, np.searchsorted(rivals, targets[drawn])] = -np.inf  # not its own rival

    highest = np.maximum(logits.max(axis=1, initial=-np.inf), target_logits)
    logits -= highest[:, None]
    target_logits -= highest
    rival_odds, target_odds = _exp_in_place(logits), np.exp(target_logits)
    totals = rival_odds.sum(axis=1) + target_odds
    loss = np.sum(np.log(totals) - target_logits, dtype=float)

    def backward() -> SoftmaxGradients:
        d_logits = np.divide(rival_odds, totals[:, None], out=rival_odds)
        d_target_logits = (target_odds / totals - 1)[:, None]
        classes = np.concatenate([rivals, targets])
        d_table = np.concatenate([d_logits.T @ states, d_target_logits * states])
        d_bias = np.concatenate([d_logits.sum(axis=0), d_target_logits[:, 0]])
        d_states = d_logits @ rival_rows + d_target_logits * target_rows
        return SoftmaxGradients(d_states, sum_by_row(classes, d_table), sum_by_row(classes, d_bias))

    return float(loss), backward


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
    """The floor changes no sum, and keeps out subnormal numbers, on which products crawl."""
    return np.exp(np.maximum(logits, -50, out=logits), out=logits)
