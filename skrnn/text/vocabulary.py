"""The tokens that a model knows, numbered from 0."""

from collections.abc import Callable, Iterable, Mapping, Set
from itertools import repeat
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Array, Ints, Ragged
from skrnn._core.rules import is_whole
from skrnn._core.search import ABSENT
from skrnn._persistence.parts import SavedState, register
from skrnn.text.tokens import Tokens


class Vocabulary:
    """Maps strings or integers to indices. It is immutable: `with_new_tokens` returns a new one."""

    def __init__(self, tokens: Iterable[Any] = ()) -> None:
        self.numbers = {token: number for number, token in enumerate(tokens)}

    def __len__(self) -> int:
        return len(self.numbers)

    def look_up(self, types: list[Any]) -> Ints:
        """The index of each token, or ABSENT."""
        return np.fromiter(map(self.numbers.get, types, repeat(ABSENT)), np.int32, len(types))

    def encode(self, tokens: Tokens) -> Ragged:
        return tokens.index.with_values(self.look_up(tokens.types)[tokens.index.values])

    def bags(self, tokens: Tokens, values: Array | None = None) -> csr_array:
        """(sequences, vocabulary): `values`, or ones, at each sequence's known tokens."""
        rows = self.encode(tokens)
        known = rows.values != ABSENT
        return rows.where(known).to_csr(len(self), None if values is None else values[known])

    def with_new_tokens(
        self, counts: dict[Any, int], min_count: int = 0, limit: int | None = None
    ) -> Self:
        """Add new tokens that reach `min_count`, most frequent first, up to a size of `limit`."""
        new = sorted(t for t, n in counts.items() if n >= min_count and t not in self.numbers)
        new.sort(key=counts.__getitem__, reverse=True)
        new = new if limit is None else new[: max(limit - len(self), 0)]
        return type(self)([*self.numbers, *new]) if new else self

    @classmethod
    def from_user(cls, vocabulary: Any, of_strings: bool, key: Callable[[str], str]) -> Self:
        """The `vocabulary` parameter: tokens in order, or a mapping whose values give the order."""
        if isinstance(vocabulary, Mapping):
            vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
        listed = sorted(vocabulary) if isinstance(vocabulary, Set) else list(vocabulary)
        if all(map(is_whole, listed)) and not of_strings:
            return cls(dict.fromkeys(map(int, listed)))
        if all(isinstance(token, str) for token in listed) and of_strings:
            return cls(dict.fromkeys(map(key, listed)))
        expected = "strings, as X holds text" if of_strings else "integers, as X holds ids"
        raise ValueError(f"The entries of vocabulary must be {expected}.")

    def to_state(self) -> SavedState:
        tokens = list(self.numbers)
        if tokens and isinstance(tokens[0], str):
            packed = Ragged.from_strings(tokens)
            return {"utf8": packed.values, "offsets": packed.offsets}
        return {"ids": np.array(tokens, np.int64)}

    @classmethod
    def from_state(cls, **state: Array) -> Self:
        if "ids" in state:
            return cls(state["ids"].tolist())
        return cls(Ragged(state["utf8"], state["offsets"]).to_strings())


register("vocabulary", Vocabulary, Vocabulary.to_state, Vocabulary.from_state)
