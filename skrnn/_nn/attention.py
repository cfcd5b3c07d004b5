"""Attention pooling: a weighted mean of a sequence's states, with weights computed from them.

    a = softmax over the steps t of (query . h_t)
    y = sum_t a_t h_t

The query starts at zero, so training starts from mean pooling.
"""

import numpy as np
from scipy.special import logsumexp, softmax

from skrnn._nn.layer import Context
from skrnn._nn.pooling import Pooling, StateWindows
from skrnn._nn.types import Backprop, Floats, Weights


class AttentionPool(Pooling):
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
