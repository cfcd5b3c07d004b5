"""Minimise a convex loss of the scores X W, plus penalty / 2 * |W|^2, by conjugate gradients.

The minimum has W = X' A, so the search is over A, with the inner product of the kernel K = X X'.
Text has many more features than rows, so this makes every vector small. It also makes the scores
linear along a search direction, so a line search needs no product with X.
"""

from collections.abc import Callable

import numpy as np

from skrnn._core.arrays import Floats

Loss = Callable[[Floats], Floats]
"""From the scores to the gradient of their loss."""
Kernel = Callable[[Floats], Floats]

_MAX_ITERATIONS, _TOLERANCE = 40, 1e-4
_MAX_TRIALS, _FLAT_ENOUGH = 12, 0.2


def solve(
    kernel: Kernel, loss: Loss, start: Floats, penalty: float, tolerance: float = _TOLERANCE
) -> Floats:
    """A, where the scores are ``start + kernel(A)``. A name ending in `_k` is that times K."""
    dual, scores, d_scores = np.zeros_like(start), start, loss(start)
    direction = direction_k = gradient_k = np.zeros_like(start)
    first = previous = curvature = 0.0
    for _ in range(_MAX_ITERATIONS):
        gradient = d_scores + penalty * dual
        overlap, gradient_k = _dot(gradient, gradient_k), kernel(gradient)
        size = _dot(gradient, gradient_k)
        if size <= tolerance * (first := first or size):
            break
        momentum = max(size - overlap, 0) / previous if previous else 0.0  # Polak-Ribiere
        if momentum * _dot(gradient, direction_k) >= size:  # it would lead uphill
            momentum = 0.0
        direction = momentum * direction - gradient
        direction_k = momentum * direction_k - gradient_k

        slope, length = _dot(gradient, direction_k), _dot(direction_k, direction_k)
        if not slope < 0 < length:  # what is left of the gradient is rounding
            break
        squared_norm = max(_dot(direction, direction_k), 0)
        of_penalty = penalty * _dot(dual, direction_k), penalty * squared_norm
        guess = -slope / ((curvature or penalty) * length + of_penalty[1])
        step, scores, d_new = _line_search(loss, scores, direction_k, of_penalty, slope, guess)
        curvature = max(_dot(d_new - d_scores, direction_k), 0) / (step * length)
        dual += step * direction
        d_scores, previous = d_new, size
    return dual


def _line_search(
    loss: Loss,
    start: Floats,
    direction: Floats,
    of_penalty: tuple[float, float],
    first_slope: float,
    step: float,
) -> tuple[float, Floats, Floats]:
    """A step at which the slope is nearly zero, by secants; the scores there; and their gradient.

    `of_penalty` is the penalty's slope at the start, and its curvature.
    """
    low, low_slope, high, high_slope = 0.0, first_slope, np.inf, 0.0
    for _ in range(_MAX_TRIALS):
        tried, scores = step, start + step * direction
        d_scores = loss(scores)
        slope = _dot(d_scores, direction) + of_penalty[0] + step * of_penalty[1]
        if abs(slope) <= -_FLAT_ENOUGH * first_slope:
            break
        if slope > 0:
            high, high_slope = step, slope
        else:
            low, low_slope = step, slope
        if high == np.inf:
            step /= max(1 - slope / first_slope, 0.25)
        else:  # a secant, kept away from the ends, where it could stall
            step = low + (high - low) * min(max(low_slope / (low_slope - high_slope), 0.1), 0.9)
    return tried, scores, d_scores


def _dot(first: Floats, second: Floats) -> float:
    return float(np.vdot(first, second))
