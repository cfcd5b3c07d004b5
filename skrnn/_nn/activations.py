"""Activation functions, each with its slope as a function of its own output."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skrnn._nn.types import Floats


class Activation(NamedTuple):
    value: Callable[[Floats], Floats]
    slope: Callable[[Floats], Floats]
    bounded: bool


def logistic_in_place(a: Floats) -> Floats:
    """1 / (1 + exp(-a)), by way of tanh, which is faster and cannot overflow."""
    a *= 0.5
    np.tanh(a, out=a)
    a *= 0.5
    a += 0.5
    return a


ACTIVATIONS = {
    "tanh": Activation(np.tanh, lambda h: 1 - h * h, bounded=True),
    "logistic": Activation(lambda a: logistic_in_place(a.copy()), lambda h: h - h * h, True),
    "relu": Activation(lambda a: np.maximum(a, 0), np.sign, bounded=False),
    "softplus": Activation(lambda a: np.logaddexp(a, 0), lambda h: -np.expm1(-h), bounded=False),
}
