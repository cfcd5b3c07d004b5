"""The tokens that a model knows, numbered from 0."""

from collections.abc import Callable, Iterable, Mapping, Set
from itertools import compress, count, filterfalse, repeat
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from skrnn._core.arrays import Array, Ints, Ragged
from skrnn._core.rules import is_whole
from skrnn._core.search import ABSENT
from skrnn._persistence.parts import SavedState, register
from skrnn.text.hashing import hash_strings
from skrnn.text.tokens import Tokens


class Vocabulary:
    """Maps strings or integers to indices. It is immutable: `with_new_tokens` returns a new one.

    A private string is not kept. It is known by its hash, in `hidden`.
    """

    def __init__(self, tokens: Iterable[Any] = (), hidden: Mapping[int, int] | None = None) -> None:
        """The tokens take, in order, the indices that `hidden` leaves free."""
        self.hidden = dict(hidden or {})
        free = filterfalse(set(self.hidden.values()).__contains__, count())
        self.numbers = dict(zip(tokens, free, strict=False))

    def __len__(self) -> int:
        return len(self.numbers) + len(self.hidden)

    def look_up(self, types: list[Any]) -> Ints:
        """The index of each token, or ABSENT."""
        found = np.fromiter(map(self.numbers.get, types, repeat(ABSENT)), np.int32, len(types))
        if self.hidden and (others := np.flatnonzero(found == ABSENT).tolist()):
            hashes = hash_strings([types[i] for i in others]).tolist()
            found[others] = list(map(self.hidden.get, hashes, repeat(ABSENT)))
        return found

    def encode(self, tokens: Tokens) -> Ragged:
        return tokens.index.with_values(self.look_up(tokens.types)[tokens.index.values])

    def bags(self, tokens: Tokens, values: Array | None = None) -> csr_array:
        """(sequences, vocabulary): `values`, or ones, at each sequence's known tokens."""
        rows = self.encode(tokens)
        known = rows.values != ABSENT
        return rows.where(known).to_csr(len(self), None if values is None else values[known])

    def with_new_tokens(
        self,
        counts: dict[Any, int],
        min_count: int = 0,
        limit: int | None = None,
        private: Set[str] = frozenset(),
    ) -> Self:
        """Add new tokens that reach `min_count`, most frequent first, up to a size of `limit`.

        A hidden token that is counted again, and is no longer `private`, keeps its index.
        """
        known = self._revealing([t for t in counts if t not in private]) if self.hidden else self
        new = sorted(t for t, n in counts.items() if n >= min_count and t not in known.numbers)
        if known.hidden:
            new = list(compress(new, known.look_up(new) == ABSENT))
        new.sort(key=counts.__getitem__, reverse=True)
        new = new if limit is None else new[: max(limit - len(self), 0)]
        shown, hidden = list(known.numbers), dict(known.hidden)
        hashes = iter(hash_strings([token for token in new if token in private]).tolist())
        for token in new:
            if token in private:
                hidden.setdefault(next(hashes), len(shown) + len(hidden))
            else:
                shown.append(token)
        return type(self)(shown, hidden) if new else known

    def _revealing(self, tokens: list[str]) -> Self:
        tokens = [token for token in tokens if token not in self.numbers]
        numbers, hidden = dict(self.numbers), dict(self.hidden)
        for token, key in zip(tokens, hash_strings(tokens).tolist(), strict=True):
            if key in hidden:
                numbers[token] = hidden.pop(key)
        return type(self)(sorted(numbers, key=numbers.__getitem__), hidden)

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
        hidden = {"hidden": np.array(list(self.hidden.items()), np.uint32)} if self.hidden else {}
        if tokens and isinstance(tokens[0], str):
            packed = Ragged.from_strings(tokens)
            return {"utf8": packed.values, "offsets": packed.offsets, **hidden}
        return {"ids": np.array(tokens, np.int64), **hidden}

    @classmethod
    def from_state(cls, **state: Array) -> Self:
        hidden = dict(state["hidden"].tolist()) if "hidden" in state else None
        if "ids" in state:
            return cls(state["ids"].tolist(), hidden)
        return cls(Ragged(state["utf8"], state["offsets"]).to_strings(), hidden)


register("vocabulary", Vocabulary, Vocabulary.to_state, Vocabulary.from_state)
