"""Dropout, and the other settings that apply only while training."""

import math
from dataclasses import dataclass

import numpy as np

from skrnn._nn.types import Backward, Floats


@dataclass(frozen=True)
class Training:
    """How a forward pass is to be run for training. Prediction passes None instead."""

    rng: np.random.Generator
    dropout: float = 0.0
    word_dropout: float = 0.0
    recurrent_dropout: float = 0.0
    bptt_steps: int | None = None


def dropout_mask(
    shape: tuple[int, ...], rate: float, rng: np.random.Generator, dtype: np.dtype
) -> Floats:
    """Zeros with probability `rate`, and elsewhere the value that makes the mean 1."""
    size = math.prod(shape)
    # Each raw 64-bit draw decides four units, which is several times faster than drawing floats.
    draws = rng.bit_generator.random_raw(-(-size // 4)).view(np.uint16)[:size]
    mask = (draws >= int(rate * 2**16)).astype(dtype)
    mask *= 1 / (1 - rate)
    return mask.reshape(shape)


def dropout(values: Floats, training: Training | None) -> tuple[Floats, Backward]:
    if training is None or training.dropout == 0:
        return values, lambda d_values: d_values
    mask = dropout_mask(values.shape, training.dropout, training.rng, values.dtype)
    return values * mask, lambda d_dropped: d_dropped * mask
