"""Step a state by the user's tokens, read as they would be within a row of X."""

from typing import Any

import numpy as np

from skrnn._core.arrays import Bools, Floats, Ints
from skrnn._core.rules import is_whole
from skrnn._input.rows import bad_item_error, is_sequence
from skrnn._input.sequences import Kind
from skrnn.language._codec import END_MARKER, UNKNOWN_MARKER, Codec
from skrnn.language._model import Model
from skrnn.language._symbols import BOUNDARY, FIRST_TOKEN, UNKNOWN
from skrnn.language.state import State

_SKIPPED = -1
"""In place of a stop word's symbol."""


def check_state(model: Model, state: object) -> None:
    if not isinstance(state, State):
        raise ValueError(f"state must be a State, from start or step; got {state!r:.80}.")
    if _layout(state) != _layout(model.initial_state):
        raise ValueError(
            f"This state is from another model: it is {state!r}, where one row of this model's "
            f"is {model.initial_state!r}. Call start again."
        )


def step_by_tokens(model: Model, state: State, tokens: Any) -> tuple[Floats, State]:
    symbols = _symbols_of(model.codec, tokens)
    if len(symbols) != len(state):
        raise ValueError(
            f"The state has {len(state)} rows, but there are {len(symbols)} tokens. Pass a token "
            "for each row; state[rows] repeats rows."
        )
    if symbols.min() >= UNKNOWN:
        return model.step(state, symbols)
    skipped, ended = symbols == _SKIPPED, symbols == BOUNDARY
    log_probs, after = model.step(state, np.where(skipped, UNKNOWN, symbols))
    log_probs[skipped] = 0
    return log_probs, _where(ended, model.initial_state, _where(skipped, state, after))


def _symbols_of(codec: Codec, tokens: Any) -> Ints:
    if not is_sequence(tokens):
        raise ValueError(f"tokens must be a list, with a token for each row; got {tokens!r:.80}.")
    return np.array([_symbol_of(codec, i, token) for i, token in enumerate(tokens)], np.intp)


def _symbol_of(codec: Codec, place: int, token: Any) -> int:
    if isinstance(token, str) and token in (END_MARKER, UNKNOWN_MARKER):
        return BOUNDARY if token == END_MARKER else UNKNOWN
    if codec.kind is Kind.IDS:
        if not is_whole(token):
            raise bad_item_error(place, token, f"a token id or {END_MARKER!r}", "tokens")
    elif not isinstance(token, str):
        raise bad_item_error(place, token, "a string", "tokens")
    elif (token := codec.tokenizer.key(token)) in codec.tokenizer.stop_words:
        return _SKIPPED
    return FIRST_TOKEN + codec.vocabulary.numbers.get(token, UNKNOWN - FIRST_TOKEN)


def _where(rows: Bools, chosen: State, others: State) -> State:
    """`np.where`, by rows. `chosen` may have just one."""
    if not rows.any():
        return others
    pairs = ((name, chosen.arrays[name], other) for name, other in others.arrays.items())
    return State(**{name: np.where(rows, a.T, b.T).T for name, a, b in pairs})


def _layout(state: State) -> dict[str, tuple[int, ...]]:
    return {name: array.shape[1:] for name, array in state.arrays.items()}
