"""A mixture of language models:  P(w | h) = sum over members m of weight[m] * P_m(w | h)

The mixture knows the words of all its members. A member's P(UNKNOWN) is divided equally among the
words that only other members know and the exp(UNKNOWN_PENALTY) words that none of them knows.

Its state holds every member's arrays, each under the name ``member__array``.
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._core.caching import cached_property
from skrnn._persistence.parts import saved_part
from skrnn.language._codec import Codec
from skrnn.language._model import SymbolModel
from skrnn.language._symbols import UNKNOWN, UNKNOWN_PENALTY, renumbering
from skrnn.language.state import State

_MAX_EM_STEPS, _EM_TOLERANCE = 1000, 1e-7


@saved_part("mixture", "codec names members weights")
class Mixture(SymbolModel):
    codec: Codec
    names: list[str]
    members: list[Any]
    weights: Floats

    def member_log_probs(self, text: Ragged, bos: bool = True) -> Floats:
        """Each member's log-probability of each symbol: (members, symbols of the text)."""
        scores = [m.log_probs(text.with_values(ids[text.values]), bos) for m, ids in self._parts]
        return self._log_fractions[:, text.values] + scores

    def log_probs(self, text: Ragged, bos: bool = True) -> Floats:
        return self._mixed(self.member_log_probs(text, bos))

    def start(self, prefixes: Ragged, bos: bool = True) -> State:
        return self._joined(
            m.start(prefixes.with_values(ids[prefixes.values]), bos) for m, ids in self._parts
        )

    def next_log_probs(self, state: State) -> Floats:
        scores = (m.next_log_probs(part)[:, ids] for m, ids, part in self._split(state))
        return self._mixed(map(np.add, self._log_fractions, scores))

    def step(self, state: State, symbols: Ints) -> tuple[Floats, State]:
        steps = [m.step(part, ids[symbols]) for m, ids, part in self._split(state)]
        log_probs, states = zip(*steps, strict=True)
        return self._mixed(self._log_fractions[:, symbols] + log_probs), self._joined(states)

    def advance(self, state: State, symbols: Ints) -> State:
        return self._joined(m.advance(part, ids[symbols]) for m, ids, part in self._split(state))

    def _mixed(self, log_probs: Iterable[Floats]) -> Floats:
        weighted = zip(log_probs, self.weights, strict=True)
        return reduce(np.logaddexp, (each + np.log(weight) for each, weight in weighted if weight))

    def _joined(self, states: Iterable[State]) -> State:
        named = zip(self.names, states, strict=True)
        return State(**{f"{name}__{key}": a for name, s in named for key, a in s.arrays.items()})

    def _split(self, state: State) -> Iterator[tuple[SymbolModel, Ints, State]]:
        """Each item of `_parts`, with that member's part of the state."""
        for name, (model, ids) in zip(self.names, self._parts, strict=True):
            prefix = f"{name}__"
            keys = [key for key in state.arrays if key.startswith(prefix)]
            yield model, ids, State(**{key.removeprefix(prefix): state.arrays[key] for key in keys})

    @cached_property
    def _parts(self) -> list[tuple[SymbolModel, Ints]]:
        """Each member, with its own id for each of the mixture's symbols."""
        models = [member._predictor() for member in self.members]
        return [(m, renumbering(self.codec.vocabulary, m.codec.vocabulary)) for m in models]

    @cached_property
    def _log_fractions(self) -> Floats:
        """ln of each symbol's fraction of the probability of its id: (members, symbols)."""
        is_lacking = np.stack([ids == UNKNOWN for _, ids in self._parts])
        n_words = np.where(np.arange(self.codec.n_symbols) == UNKNOWN, np.exp(UNKNOWN_PENALTY), 1)
        return is_lacking * np.log(n_words / (is_lacking @ n_words)[:, None])


def em_weights(log_probs: Floats) -> Floats:
    """The maximum-likelihood mixture weights, given log-probabilities of shape (members, tokens).

    Each EM step sets a member's weight to its mean posterior probability over the tokens. The
    log-likelihood is concave, so the steps converge to its maximum.
    """
    weights = np.full(len(log_probs), 1 / len(log_probs))
    log_probs = log_probs[:, np.isfinite(log_probs).any(axis=0)]  # drop the impossible tokens
    if not log_probs.size:
        return weights
    probs = np.exp(log_probs - log_probs.max(axis=0))
    for _ in range(_MAX_EM_STEPS):
        previous, weights = weights, weights * (probs @ (1 / (weights @ probs))) / probs.shape[1]
        if np.abs(weights - previous).max() < _EM_TOLERANCE:
            break
    return weights / weights.sum()
