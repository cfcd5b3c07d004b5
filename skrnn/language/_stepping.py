"""Step a state by the user's tokens, read as they would be within a row of X."""

from contextlib import suppress
from itertools import repeat
from operator import itemgetter
from typing import Any

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn._core.rules import is_whole
from skrnn._core.search import ABSENT
from skrnn._input.rows import bad_item_error, is_sequence
from skrnn._input.sequences import Kind
from skrnn.language._codec import END_MARKER, Codec
from skrnn.language._model import Model
from skrnn.language._symbols import BOUNDARY, FIRST_TOKEN, UNKNOWN
from skrnn.language.state import State

_UNREAD, _SKIPPED = -1, -2
"""In place of a symbol: for a token that is not one of the classes, and for a stop word."""


def check_state(model: Model, state: object) -> None:
    if not isinstance(state, State):
        raise ValueError(f"state must be a State, from start or step; got {state!r:.80}.")
    if _layout(state) != _layout(model.initial_state):
        raise ValueError(
            f"This state is from another model: it is {state!r}, where one row of this model's "
            f"is {model.initial_state!r}. Call start again."
        )


def step_by_tokens(model: Model, state: State, tokens: Any) -> tuple[Floats, State]:
    tokens = _one_for_each_row(tokens, len(state))
    if not tokens:
        return np.zeros(0), state
    symbols, skipped, ended = _look_up(model.codec, tokens), [], []
    for row in (symbols < UNKNOWN).nonzero()[0].tolist():
        if symbols[row] == _UNREAD:
            symbols[row] = _read(model.codec, tokens, row)
        if symbols[row] == BOUNDARY:
            ended.append(row)
        elif symbols[row] == _SKIPPED:
            symbols[row] = UNKNOWN
            skipped.append(row)
    log_probs, after = model.step(state, symbols)
    if skipped:
        log_probs[skipped], after = 0, _with_rows(after, skipped, state[skipped])
    return log_probs, _with_rows(after, ended, model.initial_state) if ended else after


def _one_for_each_row(tokens: Any, n_rows: int) -> list[Any]:
    if not is_sequence(tokens):
        raise ValueError(f"tokens must be a list, with a token for each row; got {tokens!r:.80}.")
    if len(tokens) != n_rows:
        raise ValueError(
            f"The state has {n_rows} rows, but there are {len(tokens)} tokens. Pass a token for "
            "each row; state[rows] repeats rows."
        )
    if isinstance(tokens, list):
        return tokens
    return tokens.tolist() if isinstance(tokens, np.ndarray) else list(tokens)


def _look_up(codec: Codec, tokens: list[Any]) -> Ints:
    symbol_of, n_tokens = codec.symbol_of, len(tokens)
    with suppress(KeyError, TypeError):  # The fastest way, for several tokens that are all known.
        return np.fromiter(itemgetter(*tokens)(symbol_of), np.intp, n_tokens)
    with suppress(TypeError):  # If one is unhashable, `_read` will say which.
        return np.fromiter(map(symbol_of.get, tokens, repeat(_UNREAD)), np.intp, n_tokens)
    return np.full(n_tokens, _UNREAD)


def _read(codec: Codec, tokens: list[Any], row: int) -> int:
    token = tokens[row]
    if codec.kind is Kind.IDS:
        if not (is_whole(token) or (isinstance(token, str) and token in codec.symbol_of)):
            raise bad_item_error(row, token, f"a token id or {END_MARKER!r}", "tokens")
        return codec.symbol_of.get(token, UNKNOWN)
    if not isinstance(token, str):
        raise bad_item_error(row, token, "a string", "tokens")
    keys = codec.tokenizer.keys([token])
    if not keys:
        return _SKIPPED
    if keys == [END_MARKER]:
        return BOUNDARY
    return FIRST_TOKEN + codec.vocabulary.numbers.get(keys[0], ABSENT)


def _with_rows(state: State, rows: list[int], source: State) -> State:
    """A copy, in which those rows are the source's. If that has one row, it serves for all."""
    arrays = {name: array.copy("K") for name, array in state.arrays.items()}
    for name, array in arrays.items():
        array[rows] = source.arrays[name]
    return State(**arrays)


def _layout(state: State) -> dict[str, tuple[int, ...]]:
    return {name: array.shape[1:] for name, array in state.arrays.items()}
