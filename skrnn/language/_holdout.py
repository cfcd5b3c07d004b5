"""Split off a validation set, for early stopping or for fitting mixture weights."""

from typing import Literal

import numpy as np

from skrnn._core.arrays import Ragged
from skrnn._training.recipes import MAX_VALIDATION_TOKENS, VALIDATION_FRACTION
from skrnn.language._symbols import BOUNDARY, UNKNOWN

_LONGEST_KEPT_WHOLE = 256


def hold_out_text(
    text: Ragged, fraction: float | Literal["auto"], rng: np.random.Generator, n_known: int
) -> tuple[Ragged, Ragged | None]:
    """Return the training text, and random validation rows with about `fraction` of the symbols.

    A long row, such as a book, is split to reach that size. Its beginning is held out and its end
    is trained on, since new text is most like the end. The validation text is None if the text is
    too short. As in new text, its tokens are UNKNOWN unless they are in the training text or among
    the first `n_known` symbols, which were learned from another.
    """
    n_symbols = len(text.values)
    if isinstance(fraction, str):
        fraction = min(VALIDATION_FRACTION, MAX_VALIDATION_TOKENS / n_symbols)
    text = text[rng.permutation(len(text))]
    cut = n_symbols - max(round(fraction * n_symbols), 2)
    if cut < 1:
        return text, None
    row = int(np.searchsorted(text.offsets, cut, side="right")) - 1
    if cut > text.offsets[row] and (len(text) == 1 or text.lengths[row] > _LONGEST_KEPT_WHOLE):
        text, row = _with_opening_after(text, row, text.offsets[row + 1] - cut - 1), row + 1
    kept, held = (text[rows] for rows in np.split(np.arange(len(text)), [max(row, 1)]))
    is_seen = (held.values < n_known) | np.isin(held.values, kept.values)
    return kept, held.with_values(np.where(is_seen, held.values, UNKNOWN))


def _with_opening_after(text: Ragged, row: int, n_tokens: int) -> Ragged:
    """The text, with the first tokens of a row moved into a row of their own after it."""
    start, stop = text.offsets[row : row + 2]
    before, opening, rest, after = np.split(text.values, [start, start + n_tokens, stop])
    values = np.concatenate([before, rest, opening, np.full(1, BOUNDARY, rest.dtype), after])
    lengths = [*text.lengths[:row], len(rest), n_tokens + 1, *text.lengths[row + 1 :]]
    return Ragged.from_lengths(values, lengths)
