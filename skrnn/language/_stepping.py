"""Advance a state by the user's tokens, encoding them as if they were inside a row of X."""

from numbers import Real
from operator import itemgetter
from typing import Any

import numpy as np

from skrnn._core.arrays import Bools, Floats, Ints
from skrnn._core.rules import is_whole
from skrnn._core.search import ABSENT
from skrnn._input.rows import bad_item_error, is_sequence
from skrnn._input.sequences import Kind
from skrnn.language._codec import END_MARKER, Codec
from skrnn.language._model import SymbolModel
from skrnn.language._symbols import BOUNDARY, FIRST_TOKEN, UNKNOWN
from skrnn.language.state import State


def check_state(model: SymbolModel, state: object) -> None:
    if not isinstance(state, State):
        raise ValueError(f"state must be a State returned by start or step; got {state!r:.80}.")
    for name, expected in model.initial_state.arrays.items():
        if name not in state.arrays or state.arrays[name].shape[1:] != expected.shape[1:]:
            raise ValueError(
                "This state is from another model, or from before a fit or partial_fit. Got "
                f"{state!r}, but a one-row state of this model is {model.initial_state!r}. Call "
                "start again to get a new state."
            )


def step_by_tokens(model: SymbolModel, state: State, tokens: Any) -> tuple[Floats, State]:
    if not isinstance(tokens, list):
        if not is_sequence(tokens):
            raise ValueError(f"tokens must be a list with one token per row; got {tokens!r:.80}.")
        tokens = tokens.tolist() if isinstance(tokens, np.ndarray) else list(tokens)
    if len(tokens) != len(state):
        raise ValueError(
            f"The state has {len(state)} rows, but there are {len(tokens)} tokens. Pass one token "
            "per row. To try several tokens after one row, repeat the row, as in state[[0, 0]]."
        )
    if not tokens:
        return np.zeros(0), state
    symbols, stop_words = _look_up(model.codec, tokens)
    log_probs, new_state = model.step(state, symbols)
    if stop_words:
        log_probs[stop_words], new_state = 0, _with_rows(new_state, stop_words, state[stop_words])
    if np.count_nonzero(symbols) < len(symbols):
        new_state = _with_rows(new_state, symbols == BOUNDARY, model.initial_state)
    return log_probs, new_state


def _look_up(codec: Codec, tokens: list[Any]) -> tuple[Ints, list[int]]:
    """Each token's symbol, and the rows that have a stop word instead."""
    try:  # Fast path, for several tokens that are all in classes_.
        return np.fromiter(itemgetter(*tokens)(codec.symbol_of), np.intp, len(tokens)), []
    except (KeyError, TypeError):
        symbols = [_symbol(codec, token, row) for row, token in enumerate(tokens)]
    stop_words = [row for row, symbol in enumerate(symbols) if symbol is None]
    return np.array([UNKNOWN if symbol is None else symbol for symbol in symbols]), stop_words


def _symbol(codec: Codec, token: Any, row: int) -> int | None:
    """The symbol of any token, or None for a stop word."""
    if isinstance(token, (str, Real)) and token in codec.symbol_of:
        return codec.symbol_of[token]
    if codec.kind is Kind.IDS:
        if not is_whole(token):
            raise bad_item_error(row, token, f"a token id or {END_MARKER!r}", "tokens")
        return UNKNOWN
    if not isinstance(token, str):
        raise bad_item_error(row, token, "a string", "tokens")
    if not (keys := codec.tokenizer.keys([token])):
        return None
    if keys == [END_MARKER]:
        return BOUNDARY
    return FIRST_TOKEN + codec.vocabulary.numbers.get(keys[0], ABSENT)


def _with_rows(state: State, rows: list[int] | Bools, source: State) -> State:
    """Copy the state, replacing `rows` with those of `source`. A one-row source is broadcast."""
    arrays = {name: array.copy("K") for name, array in state.arrays.items()}
    for name, array in arrays.items():
        array[rows] = source.arrays[name]
    return State(**arrays)
