"""Warn when `input_type="auto"` may have misinterpreted an array of numbers."""

import warnings

import numpy as np
from scipy.sparse import issparse

from skrnn._input.rows import CHANNELS_FIRST
from skrnn._input.sequences import Kind, Sequences


def warn_if_ambiguous(sequences: Sequences) -> None:
    """Padded token ids cannot be told from counts, nor channels from time steps."""
    rows = sequences.rows
    if sequences.kind is Kind.TABLE and not issparse(rows) and np.all(rows == np.rint(rows)):
        reading = (
            "X is a 2-D table of integers, and each row is treated as a single time step of "
            "features. If the rows are token ids, pass input_type='tokens' (and pad_id, if they "
            "are padded)"
        )
    elif sequences.kind is Kind.NUMERIC and _looks_transposed(rows):
        n_steps, n_features = rows[0].shape
        reading = (
            f"X is read as (samples, time, features): each sample has {n_steps} step(s) of "
            f"{n_features} features. {CHANNELS_FIRST}"
        )
    else:
        return
    message = f"{reading}; otherwise input_type='features' silences this warning."
    warnings.warn(message, UserWarning, stacklevel=2)


def _looks_transposed(rows: list[np.ndarray]) -> bool:
    n_steps, n_features = rows[0].shape
    return n_features > 2 * n_steps and all(len(row) == n_steps for row in rows)
