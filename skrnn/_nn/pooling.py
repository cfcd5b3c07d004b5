"""Summarise each sequence in one vector: (tokens, width) -> (sequences, width).

An empty sequence pools to zeros.
"""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from skrnn._nn.layer import Context, Layer
from skrnn._nn.types import Backprop, Floats, Weights

StateWindows = Iterable[tuple[Floats, Context]]
"""The states of one long sequence, a stretch at a time."""


@dataclass(frozen=True)
class Pooling(Layer):
    bidirectional: bool = False
    """Whether the second half of the units have read the sequence backward."""

    @abstractmethod
    def over_windows(self, windows: StateWindows) -> Floats:
        """What a call would give for the whole sequence: (1, width)."""


class MaxPool(Pooling):
    """Each unit's greatest value. Steps that tie for it split its gradient."""

    def __call__(self, states: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        batch, pooled = ctx.batch, ctx.batch.maxima(states)

        def backprop(d_pooled: Floats) -> Floats:
            wins = (states == pooled.take(batch.sequence, axis=0)).astype(states.dtype)
            return wins * (d_pooled / np.maximum(batch.sums(wins), 1)).take(batch.sequence, axis=0)

        return pooled, backprop

    def over_windows(self, windows: StateWindows) -> Floats:
        return np.max([self(*window)[0] for window in windows], axis=0)


@dataclass(frozen=True)
class MeanPool(Pooling):
    """The sum over a sequence, divided by its length to some `power`: the mean, for 1."""

    power: float = 1

    def __call__(self, states: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        batch = ctx.batch
        divisor = (np.maximum(batch.lengths, 1) ** self.power).astype(states.dtype)[:, None]
        pooled = batch.sums(states) / divisor
        return pooled, lambda d_pooled: (d_pooled / divisor).take(batch.sequence, axis=0)

    def over_windows(self, windows: StateWindows) -> Floats:
        sums, lengths = zip(*((ctx.batch.sums(h), len(h)) for h, ctx in windows), strict=True)
        return np.sum(sums, axis=0) / sum(lengths) ** self.power


class LastPool(Pooling):
    """Each direction's final state: for the backward one, that is at the first token."""

    def __call__(self, states: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        last, n, forward = ctx.batch.last, len(ctx.batch.last), self._n_forward(states)
        pooled = np.zeros((len(ctx.batch), states.shape[1]), states.dtype)
        pooled[:n, :forward] = states[last, :forward]
        pooled[:n, forward:] = states[:n, forward:]

        def backprop(d_pooled: Floats) -> Floats:
            d_states = np.zeros_like(states)
            d_states[last, :forward] = d_pooled[:n, :forward]
            d_states[:n, forward:] = d_pooled[:n, forward:]
            return d_states

        return pooled, backprop

    def over_windows(self, windows: StateWindows) -> Floats:
        first, *_, last = (self(*window)[0] for window in windows)
        forward = self._n_forward(last)
        return np.hstack([last[:, :forward], first[:, forward:]])

    def _n_forward(self, states: Floats) -> int:
        return states.shape[1] // 2 if self.bidirectional else states.shape[1]


class AttentionPool(Pooling):
    """y = sum_t a_t h_t, where a is the softmax over the steps t of (query . h_t).

    The query starts at zero, so training starts from mean pooling.
    """

    def init(self, n_in: int, rng: np.random.Generator) -> tuple[Weights, int]:
        return {"attention.query": np.zeros((n_in, 1))}, n_in

    def __call__(self, h: Floats, ctx: Context) -> tuple[Floats, Backprop]:
        batch, query = ctx.batch, ctx.weights["attention.query"]
        logits = h @ query
        a = np.exp(logits - batch.maxima(logits)[batch.sequence])
        a /= batch.sums(a)[batch.sequence]
        y = batch.sums(a * h)

        def backprop(d_y: Floats) -> Floats:
            d_weighted = a * d_y[batch.sequence]
            d_logits = np.vecdot(d_weighted, h - y[batch.sequence])[:, None]
            ctx.add_gradient("attention.query", h.T @ d_logits)
            return d_weighted + d_logits * query.T

        return y, backprop

    def over_windows(self, windows: StateWindows) -> Floats:
        """Each window's mean, weighted by its total probability under the softmax."""
        parts = ((self(h, c)[0], logsumexp(h @ c.weights["attention.query"])) for h, c in windows)
        means, log_totals = zip(*parts, strict=True)
        return softmax(np.array([log_totals])) @ np.vstack(means)
