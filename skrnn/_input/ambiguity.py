"""Refuse an X that `input_type="auto"` would probably misread."""

from itertools import chain

import numpy as np

from skrnn._core.arrays import Array, Floats
from skrnn._input.columns import MOST_WORDS, mean_words
from skrnn._input.rows import CHANNELS_FIRST
from skrnn._input.sequences import Kind, Sequences

_ROWS_LOOKED_AT, _MIN_CHANGES, _MIN_LENGTHS = 1000, 100, 4


def refuse_if_ambiguous(sequences: Sequences, pad_id: int | None, has_names: bool) -> None:
    kind, rows = sequences.kind, sequences.rows[:: 1 + len(sequences) // _ROWS_LOOKED_AT]
    sides = [rows, rows[:, ::-1]] if kind is Kind.TABLE and isinstance(rows, np.ndarray) else []
    if sides and (pad_id is not None or (not has_names and any(map(_is_padded, sides)))):
        raise ValueError(
            "X looks like padded token ids. If it is, pass input_type='tokens' and the pad_id; if "
            "it is a table, pass input_type='features'."
        )
    if kind is Kind.NUMERIC and _is_even(sequences.rows) and _are_channels(rows):
        raise ValueError(
            f"Each sample of X has shape {rows[0].shape}. {CHANNELS_FIRST}; if it is (samples, "
            "time, features), pass input_type='features'."
        )
    if kind is Kind.IDS and _are_smooth(rows):
        raise ValueError(
            "X holds integers that change little from step to step. If they are readings, pass "
            "input_type='series'; if they are token ids, pass input_type='tokens'."
        )
    if kind is Kind.TOKENS and _are_texts(rows):
        raise ValueError(
            "Each row of X is a list of tokens, but those look like whole texts. Pass a string for "
            "each sample, or a data frame with a column for each text. If they are tokens, pass "
            "input_type='tokens'."
        )


def _is_even(rows: list) -> bool:
    return len(set(map(len, rows))) == 1


def _are_channels(rows: list[Floats]) -> bool:
    """Whether there are very few steps, or the many features change smoothly, as in time."""
    n_steps, width = rows[0].shape
    channels = [channel[~np.isnan(channel)] for row in rows[:50] for channel in row[:50]]
    return 10 * n_steps < min(width, 100) or (0 < 2 * n_steps < width and _are_smooth(channels))


def _are_texts(rows: list[list[str]]) -> bool:
    """Tokens may be short phrases, if a row has several, and they recur or vary in number."""
    n_words = mean_words(tokens := [*chain(*rows)])
    are_fields = _is_even(rows) and 3 * len(set(tokens)) > len(tokens)
    return n_words > 1 if max(map(len, rows)) == 1 else n_words >= MOST_WORDS + (not are_fields)


def _is_padded(table: Floats) -> bool:
    """Whether one integer fills the rows' ends, to several lengths, and hardly occurs elsewhere."""
    in_last_run = np.logical_and.accumulate(table[:, ::-1] == table[:, -1:], axis=1).sum(axis=1)
    ends = table[in_last_run == in_last_run.max(), -1]
    is_pad = table == np.median(ends)
    n_pads = in_last_run * is_pad[:, -1]
    return bool(
        np.all(table == np.rint(table))
        and min(len(np.unique(n_pads)), len(np.unique(table))) >= _MIN_LENGTHS
        and is_pad.sum() - n_pads.sum() <= min(is_pad.sum(), (~is_pad).sum()) / 50
    )


def _are_smooth(rows: list[Array]) -> bool:
    """Between unrelated ids, the mean squared change is twice their variance within the row."""
    changes = np.concatenate([np.diff(row) for row in rows], dtype=float)
    is_sorted = 20 * np.count_nonzero(changes <= 0) < len(changes)  # as a basket's items may be
    if is_sorted or len(changes := changes[changes != 0]) < _MIN_CHANGES:
        return False
    deviations = np.concatenate([row - row.mean() for row in rows if len(row)])
    return bool(np.mean(changes**2) < np.mean(deviations**2))
