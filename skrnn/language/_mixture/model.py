"""A mixture of language models:  P(w | h) = sum over members m of weight[m] * P_m(w | h)

Its state holds every member's arrays, each under the name ``member__array``.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property, reduce
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._persistence.parts import saved_part
from skrnn.language._codec import Codec
from skrnn.language._model import SymbolModel
from skrnn.language._symbols import renumbering
from skrnn.language.state import State


@saved_part("mixture", "codec names members weights")
class Mixture(SymbolModel):
    codec: Codec
    names: list[str]
    members: list[Any]
    weights: Floats

    def member_log_probs(self, text: Ragged, bos: bool = True) -> Floats:
        """Each member's log-probability of each symbol: (members, symbols of the text)."""
        return np.stack(
            [m.log_probs(text.with_values(ids[text.values]), bos) for m, ids in self._parts]
        )

    def log_probs(self, text: Ragged, bos: bool = True) -> Floats:
        return self._mixed(self.member_log_probs(text, bos))

    def start(self, prefixes: Ragged, bos: bool = True) -> State:
        return self._joined(
            m.start(prefixes.with_values(ids[prefixes.values]), bos) for m, ids in self._parts
        )

    def next_log_probs(self, state: State) -> Floats:
        return self._mixed(m.next_log_probs(part)[:, ids] for m, ids, part in self._split(state))

    def step(self, state: State, symbols: Ints) -> tuple[Floats, State]:
        steps = [m.step(part, ids[symbols]) for m, ids, part in self._split(state)]
        log_probs, states = zip(*steps, strict=True)
        return self._mixed(log_probs), self._joined(states)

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
        """Each member, with its id for each of our symbols. A frozen member's ids may differ."""
        members = [m.estimator if isinstance(m, FrozenEstimator) else m for m in self.members]
        models = [member._predictor() for member in members]
        return [(m, renumbering(self.codec.vocabulary, m.codec.vocabulary)) for m in models]
