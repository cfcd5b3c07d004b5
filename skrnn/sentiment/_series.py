"""What the classifier reads from numeric sequences, and what "auto" means for them."""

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
    """Independent draws, as in a test of memory, have no shapes: given the rows to learn from, a
    network does better to read them one by one."""
    column = NumberColumn.from_rows(sequences.rows)
    is_white = np.all(abs(autocorrelation(column)) < _WHITE)
    if is_white and len(np.unique(column.row_hashes)) >= _FEW_ROWS:
        return usual
    patches = Patches.for_series(sequences.rows)
    return (patches,) if patches else usual


def auto_for_series(p: RNNParameters, call: Call) -> Auto:
    """A tenth of a few rows is too few to stop by and too many to spare, so the run is planned."""
    if call.n_rows >= _FEW_ROWS or not can_plan_epochs(p, call):
        return Auto()
    return Auto(
        n_epochs=50, learning_rate="linear", learning_rate_init=0.015, hold_out_from=math.inf
    )
