"""Sum each sequence up in one vector: (tokens, width) -> (sequences, width).

An empty sequence pools to zeros.
"""

import numpy as np

from skrnn._nn.packing import PackedBatch
from skrnn._nn.types import Backward, Floats


def pool(
    method: str, states: Floats, batch: PackedBatch, bidirectional: bool
) -> tuple[Floats, Backward]:
    if method == "max":
        return max_pool(states, batch)
    if method == "mean":
        return sum_pool(states, batch, power=1)
    return last_pool(states, batch, bidirectional)


def max_pool(states: Floats, batch: PackedBatch) -> tuple[Floats, Backward]:
    """Each unit's greatest value. Steps that tie for it share its gradient."""
    pooled = np.full((len(batch), states.shape[1]), -np.inf, states.dtype)
    for rectangle in batch.rectangles(states):
        running = pooled[: rectangle.shape[1]]
        np.maximum(running, rectangle.max(axis=0), out=running)
    pooled[batch.lengths == 0] = 0

    def backward(d_pooled: Floats) -> Floats:
        width = states.shape[1]
        winners = np.flatnonzero(states == pooled[batch.sequence])
        position, unit = np.divmod(winners, width)
        won = batch.sequence[position] * width + unit
        d_states = np.zeros(states.size, states.dtype)
        d_states[winners] = d_pooled.ravel()[won] / np.bincount(won)[won]
        return d_states.reshape(states.shape)

    return pooled, backward


def sum_pool(states: Floats, batch: PackedBatch, power: float) -> tuple[Floats, Backward]:
    """The sum over a sequence, divided by its length to this `power`: the mean, for 1."""
    divisor = (np.maximum(batch.lengths, 1) ** power).astype(states.dtype)[:, None]
    total = np.zeros((len(batch), states.shape[1]), states.dtype)
    for rectangle in batch.rectangles(states):
        total[: rectangle.shape[1]] += rectangle.sum(axis=0)

    def backward(d_pooled: Floats) -> Floats:
        return (d_pooled / divisor)[batch.sequence]

    return total / divisor, backward


def last_pool(states: Floats, batch: PackedBatch, bidirectional: bool) -> tuple[Floats, Backward]:
    """Each direction's final state: for the backward one, that is at the first token."""
    n = len(batch.last)
    forward = states.shape[1] // 2 if bidirectional else states.shape[1]
    pooled = np.zeros((len(batch), states.shape[1]), states.dtype)
    pooled[:n, :forward] = states[batch.last, :forward]
    pooled[:n, forward:] = states[:n, forward:]

    def backward(d_pooled: Floats) -> Floats:
        d_states = np.zeros_like(states)
        d_states[batch.last, :forward] = d_pooled[:n, :forward]
        d_states[:n, forward:] = d_pooled[:n, forward:]
        return d_states

    return pooled, backward
