"""Activation functions, each with its derivative as a function of its own output."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skrnn._nn.types import Floats


class Activation(NamedTuple):
    value: Callable[[Floats], Floats]
    derivative: Callable[[Floats], Floats]
    bounded: bool


def logistic_in_place(a: Floats) -> Floats:
    """1 / (1 + exp(-a)), which is faster than `expit`. Where exp overflows, it is rightly 0."""
    np.exp(np.negative(a, out=a), out=a)
    a += 1
    return np.reciprocal(a, out=a)


ACTIVATIONS = {
    "tanh": Activation(np.tanh, lambda h: 1 - h * h, bounded=True),
    "logistic": Activation(lambda a: logistic_in_place(a.copy()), lambda h: h - h * h, True),
    "relu": Activation(lambda a: np.maximum(a, 0), np.sign, bounded=False),
    "softplus": Activation(lambda a: np.logaddexp(a, 0), lambda h: -np.expm1(-h), bounded=False),
}
