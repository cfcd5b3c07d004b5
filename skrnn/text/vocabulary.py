"""The tokens that a model knows, numbered from 0."""

from collections.abc import Iterable, Mapping, Set
from typing import Any, Self

import numpy as np

from skrnn._core.arrays import Ints
from skrnn._core.estimator import State
from skrnn._core.parameters import is_whole
from skrnn._core.ragged import Ragged
from skrnn.text.tokens import Tokens

UNKNOWN = -1


class Vocabulary:
    """Strings or integers, each with its number. Never changed: growing makes a new one."""

    def __init__(self, tokens: Iterable[Any] = ()) -> None:
        self.numbers = {token: number for number, token in enumerate(tokens)}

    def __len__(self) -> int:
        return len(self.numbers)

    def look_up(self, types: list[Any]) -> Ints:
        """The number of each, or UNKNOWN."""
        return np.array([self.numbers.get(token, UNKNOWN) for token in types], np.int32)

    def encode(self, tokens: Tokens) -> Ragged:
        return tokens.index.with_values(self.look_up(tokens.types)[tokens.index.values])

    def grown(self, tokens: Tokens, min_count: int, max_size: int | None) -> Self:
        """Add the new tokens that are frequent enough, commonest first, while there is room."""
        counts = np.bincount(tokens.index.values, minlength=len(tokens.types)).tolist()
        new = sorted(
            (-count, token)
            for token, count in zip(tokens.types, counts, strict=True)
            if count >= min_count and token not in self.numbers
        )
        room = len(new) if max_size is None else max(max_size - len(self), 0)
        if not new or not room:
            return self
        return type(self)([*self.numbers, *(token for _, token in new[:room])])

    @classmethod
    def given(cls, vocabulary: Any, tokens: Tokens, lowercase: bool) -> Self:
        """The user's `vocabulary`: tokens in order, or a mapping whose values give the order."""
        if isinstance(vocabulary, Mapping):
            vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
        listed = sorted(vocabulary) if isinstance(vocabulary, Set) else list(vocabulary)
        if all(map(is_whole, listed)) and not tokens.are_strings:
            return cls(dict.fromkeys(map(int, listed)))
        if all(isinstance(token, str) for token in listed) and tokens.are_strings:
            return cls(
                dict.fromkeys(token.lower() if lowercase else str(token) for token in listed)
            )
        expected = "strings, as X holds text" if tokens.are_strings else "integers, as X holds ids"
        raise ValueError(f"The entries of vocabulary must be {expected}.")

    def to_state(self) -> State:
        tokens = list(self.numbers)
        if tokens and isinstance(tokens[0], str):
            packed = Ragged.from_strings(tokens)
            return {"utf8": packed.values, "offsets": packed.offsets}
        return {"ids": np.array(tokens, np.int64)}

    @classmethod
    def from_state(cls, state: State) -> Self:
        if "ids" in state:
            return cls(state["ids"].tolist())
        return cls(Ragged(state["utf8"], state["offsets"]).to_strings())
