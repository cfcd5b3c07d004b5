"""A linear model of a text's mean vector: a direct path from the encoder to the scores.

    scores = [unit(mean vector - centre), 1] @ weights

Sentence encoders are trained to make this vector useful, and with a few rows a class no network
does better. So it is trained separately, by logistic or ridge regression, and the two are averaged.

A later call has only its own rows. The earlier ones stand in as a Gaussian prior around the weights
so far (Laplace's approximation), which for squared error is exact.
"""

from dataclasses import field, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cho_factor, solve_triangular
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from skrnn._core.arrays import Array, Floats, Hashes, Ints, Targets, scatter
from skrnn._core.hashing import hash_rows
from skrnn._core.rules import Jobs
from skrnn._core.threads import one_blas_thread
from skrnn._features.base import Featurizer, Lookup
from skrnn._features.contextual import EncodedTokens
from skrnn._features.new_rows import new_rows
from skrnn._nn.inputs import Input
from skrnn._nn.layer import Layer, add, chain
from skrnn._nn.linear import Scale
from skrnn._nn.pooling import MeanPool
from skrnn._persistence.parts import saved_part
from skrnn.text.parameters import TextParameters

_PENALTY = 2.0
"""On squared weights. For classes it is divided by their number: more need larger logits."""
_MAX_ITERATIONS = 30
_LEAST_ODDS, _MOST_ODDS, _CLASSES_AT_EVEN_ODDS = 0.4, 2.5, 30
"""Of its share in the average to the network's."""


@saved_part("mean_vector", "n_outputs share centre weights precision seen is_blended")
class MeanVector(Featurizer[EncodedTokens]):
    n_outputs: int
    share: float
    """Of the average."""
    centre: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    weights: Floats | None = None
    """(width + 1, outputs)"""
    precision: Floats | None = None
    """(width + 1, width + 1): of the prior, the same for each output."""
    seen: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))
    is_blended: bool = True

    @classmethod
    def for_classes(cls, n_classes: int) -> Self:
        """Many classes tend to be topics, which the mean tells apart. A few may depend on one
        word."""
        odds = min(max(n_classes / _CLASSES_AT_EVEN_ODDS, _LEAST_ODDS), _MOST_ODDS)
        return cls(n_classes, odds / (1 + odds))

    @classmethod
    def for_labels(cls, n_labels: int) -> Self:
        """A mean blurs the several things that a text is about."""
        return cls(n_labels, share=0.2)

    @classmethod
    def for_numbers(cls, n_outputs: int) -> Self:
        return cls(n_outputs, share=0.4)

    def fit(self, column: EncodedTokens, parameters: TextParameters, share: float) -> Self:
        mean = column.encoding.texts.mean(axis=0)
        centre = self.centre + share * (mean - self.centre) if len(self.centre) else mean
        return replace(self, centre=centre)

    def fit_targets(
        self, column: EncodedTokens, targets: Targets, weights: Floats, n_jobs: Jobs
    ) -> Self:
        assert isinstance(targets, np.ndarray)
        rows, seen = new_rows(column.row_hashes, hash_rows(targets), weights, self.seen)
        if not len(rows):
            return self
        x, prior, precision = self._inputs(column)[rows], self.weights, self.precision
        if prior is None or precision is None:
            prior = np.zeros((x.shape[1], self.n_outputs), np.float32)
            penalty = _PENALTY if targets.dtype.kind == "f" else _PENALTY / self.n_outputs
            precision = penalty * np.eye(x.shape[1], dtype=np.float32)
        with one_blas_thread():
            fitted, precision = posterior(x, targets[rows], weights[rows], prior, precision)
        return replace(self, weights=fitted, precision=precision, seen=seen)

    def with_outputs(self, places: Ints, n_outputs: int) -> Self:
        assert self.weights is not None
        return replace(self, n_outputs=n_outputs, weights=scatter(self.weights, places, n_outputs))

    def _inputs(self, column: EncodedTokens) -> Floats:
        x = column.encoding.texts - self.centre
        x /= np.maximum(np.linalg.norm(x, axis=1, keepdims=True), np.finfo(x.dtype).tiny)
        return np.hstack([x, np.ones((len(x), 1), x.dtype)])

    def out_of_fold(self) -> Self:
        """The network trains alone."""
        return replace(self, is_blended=False)

    def transform(self, column: EncodedTokens) -> dict[str, Lookup]:
        if not self.is_blended:
            return {}
        assert self.weights is not None
        scores = self._inputs(column) @ self.weights
        return {"text_scores": Lookup(scores, column.index.row_of_values())}

    def layer(self) -> None:
        return None

    def blended_with(self, network: Layer) -> Layer:
        if not self.is_blended:
            return network
        own = chain(Input("text_scores", self.n_outputs), MeanPool())  # each token has its text's
        return add(chain(network, Scale(1 - self.share)), chain(own, Scale(self.share)))


def posterior(
    x: Floats, y: Array, row_weights: Floats, prior: Floats, precision: Floats
) -> tuple[Floats, Floats]:
    """The MAP weights, and their precision. y is class numbers, labels or real targets."""
    row_weights, model = row_weights.astype(x.dtype)[:, None], _MODELS[y.dtype.kind]

    def curvature(scores: Floats) -> Floats:
        """The loss's second derivative by the weights, as a mean over the outputs."""
        return x.T @ (row_weights * model(scores, y).variances * x)

    def loss(scores: Floats) -> tuple[float, Floats]:
        losses, errors, _ = model(scores, y)
        return losses @ row_weights[:, 0].astype(float), row_weights * errors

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


class _Fit(NamedTuple):
    """Each row's loss, and its first and mean second derivatives by the scores."""

    losses: Floats
    errors: Floats
    variances: Floats | float


def _softmax(scores: Floats, y: Array) -> _Fit:
    log_p, right = log_softmax(scores, axis=1), (np.arange(len(y)), y)
    p = np.exp(log_p)
    variances = (p * (1 - p)).sum(axis=1, keepdims=True) / max(p.shape[1] - 1, 1)
    p[right] -= 1
    return _Fit(-log_p[right], p, variances)


def _sigmoids(scores: Floats, y: Array) -> _Fit:
    p, losses = expit(scores), np.logaddexp(0, scores) - y * scores
    return _Fit(losses.sum(axis=1), p - y, (p * (1 - p)).mean(axis=1, keepdims=True))


def _squared_error(scores: Floats, y: Array) -> _Fit:
    errors = (scores - y).astype(scores.dtype)
    return _Fit(np.square(errors).sum(axis=1) / 2, errors, 1.0)


_MODELS = {"i": _softmax, "b": _sigmoids, "f": _squared_error}
"""By the kind of y's dtype."""
