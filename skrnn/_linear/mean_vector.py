"""A linear model of a text's mean vector, which a pretrained encoder gives.

    scores = [unit(mean vector - centre), 1] @ weights

Sentence encoders are trained to make this vector useful, and with a few rows a class no network
does better. So it is fitted by logistic or ridge regression, and averaged with the network.

A later call has only its own rows. The earlier ones stand in as a Gaussian prior around the weights
so far (Laplace's approximation), which for squared error is exact.
"""

from dataclasses import field, replace
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, solve_triangular
from scipy.optimize import minimize

from skrnn._core.arrays import Array, Floats, Hashes, Ints, Targets, scatter
from skrnn._core.hashing import hash_rows
from skrnn._core.new_rows import new_rows
from skrnn._core.threads import one_blas_thread
from skrnn._heads.base import Head
from skrnn._heads.links import IDENTITY, SIGMOID, Link
from skrnn._linear.base import LinearModel
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows

_PENALTY = 2.0
"""The L2 penalty. For classes it is divided by their number: more need larger logits."""
_MAX_ITERATIONS = 30
_MIN_ODDS, _MAX_ODDS, _CLASSES_AT_EVEN_ODDS = 0.4, 2.5, 30
"""Bounds on w / (1 - w), where w is the linear model's blend weight."""


@saved_part("mean_vector", "centre weights precision seen")
class MeanVector(LinearModel):
    centre: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    weights: Floats | None = None
    """(width + 1, outputs)"""
    precision: Floats | None = None
    """(width + 1, width + 1): the prior's precision, which is the same for each output."""
    seen: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))

    def fit(
        self, rows: Rows, targets: Targets, weights: Floats, head: Head, update_weight: float
    ) -> Self:
        y = head.as_learned(targets)
        assert isinstance(y, np.ndarray)
        mean, old = rows.for_encoder.vectors(len(self.centre)).texts.mean(axis=0), self.centre
        model = replace(self, centre=old + update_weight * (mean - old) if len(old) else mean)
        new, seen = new_rows(rows.hashes, hash_rows(targets), weights, self.seen)
        if not len(new):
            return model
        x, prior, precision = model._inputs(rows)[new], self.weights, self.precision
        if prior is None or precision is None:
            prior = np.zeros((x.shape[1], head.n_outputs), np.float32)
            penalty = _PENALTY if head.link is IDENTITY else _PENALTY / head.n_outputs
            precision = penalty * np.eye(x.shape[1], dtype=np.float32)
        with one_blas_thread():
            fitted, precision = posterior(x, y[new], weights[new], head.link, prior, precision)
        return replace(model, weights=fitted, precision=precision, seen=seen)

    def scores(self, rows: Rows, head: Head) -> Floats:
        """A text with no tokens scores zero."""
        assert self.weights is not None
        return self._inputs(rows) @ self.weights * (rows.lengths > 0)[:, None]

    def blend_weights(self, head: Head) -> tuple[float, float]:
        """Many classes tend to be topics, which the mean tells apart. A few may depend on one word.
        With several labels, a mean blurs the several things that a text is about."""
        odds = min(max(head.n_outputs / _CLASSES_AT_EVEN_ODDS, _MIN_ODDS), _MAX_ODDS)
        weight = {IDENTITY: 0.4, SIGMOID: 0.2}.get(head.link, odds / (1 + odds))
        return 1 - weight, weight

    def with_outputs(self, indices: Ints, n_outputs: int) -> Self:
        assert self.weights is not None
        return replace(self, weights=scatter(self.weights, indices, n_outputs))

    def _inputs(self, rows: Rows) -> Floats:
        x = rows.for_encoder.vectors(len(self.centre)).texts - self.centre
        x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), np.finfo(x.dtype).tiny)
        return np.hstack([x, np.ones((len(x), 1), x.dtype)])


def posterior(
    x: Floats, y: Array, row_weights: Floats, link: Link, prior: Floats, precision: Floats
) -> tuple[Floats, Floats]:
    """The MAP weights, and their precision."""
    row_weights = row_weights.astype(x.dtype)[:, None]

    def curvature(scores: Floats) -> Floats:
        """The loss's second derivative by the weights, as a mean over the outputs."""
        return x.T @ (row_weights * link.variances(link.means(scores)) * x)

    def loss(scores: Floats) -> tuple[float, Floats]:
        means = link.means(scores)
        total = link.losses(scores, means, y) @ row_weights[:, 0].astype(float)
        return total, row_weights * link.errors(means, y)

    # In units that make the curvature about the same in every direction, few steps are needed.
    start = x @ prior
    root = cho_factor((precision + curvature(start)).astype(float))[0]
    to_weights = solve_triangular(root, np.eye(len(root))).astype(x.dtype)

    def objective(flat: Floats) -> tuple[float, Floats]:
        step = to_weights @ flat.reshape(prior.shape).astype(x.dtype)
        (value, d_scores), pull = loss(start + x @ step), precision @ step
        gradient = to_weights.T @ (x.T @ d_scores + pull)
        return value + np.vdot(step, pull) / 2, gradient.ravel().astype(float)

    options = {"maxiter": _MAX_ITERATIONS, "ftol": 1e-5}
    best = minimize(objective, np.zeros(prior.size), jac=True, method="L-BFGS-B", options=options).x
    weights = prior + to_weights @ best.reshape(prior.shape).astype(x.dtype)
    return weights, precision + curvature(x @ weights)
