"""The classifier's features for numeric sequences, and what "auto" means for them."""

import math

import numpy as np

from skrnn._features.base import Featurizers
from skrnn._features.numbers import NumberColumn, autocorrelation
from skrnn._features.patches import Patches
from skrnn._input.sequences import Sequences
from skrnn._training.auto import Auto, can_plan_epochs
from skrnn._training.call import Call
from skrnn._training.parameters import RNNParameters

_FEW_ROWS = 500
_WHITE = 0.1


def series_featurizers(usual: Featurizers, sequences: Sequences) -> Featurizers:
    """Use patches, unless the series are white noise, as in a memory task. That has no shapes, and
    with enough rows a network does better with one value per step."""
    column = NumberColumn.from_rows(sequences.rows)
    is_white = np.all(abs(autocorrelation(column)) < _WHITE)
    if is_white and len(np.unique(column.row_hashes)) >= _FEW_ROWS:
        return usual
    patches = Patches.for_series(sequences.rows)
    return (patches,) if patches else usual


def auto_for_series(p: RNNParameters, call: Call) -> Auto:
    """With few rows, a validation set is both noisy and costly, so the epochs are fixed."""
    if call.n_rows >= _FEW_ROWS or not can_plan_epochs(p, call):
        return Auto()
    return Auto(
        n_epochs=50, learning_rate="linear", learning_rate_init=0.015, hold_out_from=math.inf
    )
