"""A mixture of language models:  P(w | h) = sum over members m of weight[m] * P_m(w | h)

The mixture knows the words of all its members. A member's P(UNKNOWN) is shared equally among the n
of those that it lacks and the exp(UNKNOWN_PENALTY) words that the mixture's own UNKNOWN stands for.

Its state holds every member's arrays, each under the name ``member__array``.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from typing import Any, NamedTuple, Self

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._persistence.parts import saved_part
from skrnn.language._codec import Codec
from skrnn.language._model import SymbolModel
from skrnn.language._symbols import UNKNOWN, UNKNOWN_PENALTY, renumbering
from skrnn.language.state import State


class _Member(NamedTuple):
    """A member's model. The arrays have an entry for each of the mixture's symbols."""

    model: SymbolModel
    symbols: Ints
    log_fractions: Floats
    """The fraction of that symbol's probability that goes to the mixture's symbol."""

    @classmethod
    def of(cls, estimator: Any, codec: Codec) -> Self:
        model = estimator._predictor()
        symbols = renumbering(codec.vocabulary, model.codec.vocabulary)
        n_lacking = np.count_nonzero(symbols == UNKNOWN) - 1
        log_rest = -np.log1p(n_lacking * np.exp(-UNKNOWN_PENALTY))
        log_fractions = np.where(symbols == UNKNOWN, log_rest - UNKNOWN_PENALTY, 0)
        log_fractions[UNKNOWN] = log_rest
        return cls(model, symbols, log_fractions)

    def encode(self, rows: Ragged) -> Ragged:
        return rows.with_values(self.symbols[rows.values])


@saved_part("mixture", "codec names members weights")
class Mixture(SymbolModel):
    codec: Codec
    names: list[str]
    members: list[Any]
    weights: Floats

    def member_log_probs(self, text: Ragged, bos: bool = True) -> Floats:
        """Each member's log-probability of each symbol: (members, symbols of the text)."""
        return np.stack(
            [
                m.model.log_probs(m.encode(text), bos) + m.log_fractions[text.values]
                for m in self._parts
            ]
        )

    def log_probs(self, text: Ragged, bos: bool = True) -> Floats:
        return self._mixed(self.member_log_probs(text, bos))

    def start(self, prefixes: Ragged, bos: bool = True) -> State:
        return self._joined(m.model.start(m.encode(prefixes), bos) for m in self._parts)

    def next_log_probs(self, state: State) -> Floats:
        return self._mixed(
            m.model.next_log_probs(own)[:, m.symbols] + m.log_fractions
            for m, own in self._split(state)
        )

    def step(self, state: State, symbols: Ints) -> tuple[Floats, State]:
        steps = [m.model.step(own, m.symbols[symbols]) for m, own in self._split(state)]
        log_probs, states = zip(*steps, strict=True)
        log_fractions = [m.log_fractions[symbols] for m in self._parts]
        return self._mixed(np.add(log_probs, log_fractions)), self._joined(states)

    def advance(self, state: State, symbols: Ints) -> State:
        return self._joined(
            m.model.advance(own, m.symbols[symbols]) for m, own in self._split(state)
        )

    def _mixed(self, log_probs: Iterable[Floats]) -> Floats:
        weighted = zip(log_probs, self.weights, strict=True)
        return reduce(np.logaddexp, (each + np.log(weight) for each, weight in weighted if weight))

    def _joined(self, states: Iterable[State]) -> State:
        named = zip(self.names, states, strict=True)
        return State(**{f"{name}__{key}": a for name, s in named for key, a in s.arrays.items()})

    def _split(self, state: State) -> Iterator[tuple[_Member, State]]:
        for name, member in zip(self.names, self._parts, strict=True):
            prefix = f"{name}__"
            keys = [key for key in state.arrays if key.startswith(prefix)]
            yield member, State(**{key.removeprefix(prefix): state.arrays[key] for key in keys})

    @cached_property
    def _parts(self) -> list[_Member]:
        """A FrozenEstimator passes `_predictor` on to its estimator."""
        return [_Member.of(member, self.codec) for member in self.members]
