"""Activation functions, each with its derivative as a function of its own output."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from skrnn._nn.types import Floats

_FEW_VALUES = 768
"""On smaller arrays, one slow ufunc call is faster than several fast ones."""
_ONE, _TWO, _MINUS_TWO = (np.array(value, np.float32) for value in (1, 2, -2))
"""A ufunc takes as long to convert a Python number as to add it to thousands of values."""


class Activation(NamedTuple):
    value: Callable[[Floats], Floats]
    derivative: Callable[[Floats], Floats]
    bounded: bool


def logistic_in_place(a: Floats) -> Floats:
    """1 / (1 + exp(-a)). Where exp overflows, the result is rightly 0."""
    if a.size < _FEW_VALUES:
        return expit(a, out=a)
    np.exp(np.negative(a, out=a), out=a)
    a += _ONE
    return np.divide(_ONE, a, out=a)


def tanh(a: Floats, out: Floats | None = None) -> Floats:
    """2 / (1 + exp(-2 a)) - 1, since with AVX2 NumPy's exp is twice as fast as its tanh."""
    if a.size < 4 * _FEW_VALUES:
        return np.tanh(a, out=out)
    out = np.multiply(a, _MINUS_TWO, out=out)
    np.exp(out, out=out)
    out += _ONE
    np.divide(_TWO, out, out=out)
    out -= _ONE
    return out


ACTIVATIONS = {
    "tanh": Activation(np.tanh, lambda h: 1 - h * h, bounded=True),
    "logistic": Activation(lambda a: logistic_in_place(a.copy()), lambda h: h - h * h, True),
    "relu": Activation(lambda a: np.maximum(a, 0), np.sign, bounded=False),
    "softplus": Activation(lambda a: np.logaddexp(a, 0), lambda h: -np.expm1(-h), bounded=False),
}
