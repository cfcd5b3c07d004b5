"""Draw sequences from a language model, a token at a time."""

from dataclasses import dataclass

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn.language._model import SymbolModel
from skrnn.language._symbols import BOUNDARY, UNKNOWN
from skrnn.language.state import State


@dataclass(frozen=True)
class Sampler:
    temperature: float
    top_k: int | None
    top_p: float | None
    rng: np.random.RandomState

    def generate(self, model: SymbolModel, state: State, n_samples: int, max_length: int) -> Ragged:
        """Sample continuations of a one-row state. They do not include the end marker."""
        samples: list[list[int]] = [[] for _ in range(n_samples)]
        running, state = np.arange(n_samples), state[[0] * n_samples]
        for _ in range(max_length):
            drawn = self._draw(np.exp(model.next_log_probs(state)))
            continues = drawn != BOUNDARY
            if not continues.any():
                break
            running, drawn = running[continues], drawn[continues]
            for row, symbol in zip(running, drawn, strict=True):
                samples[row].append(symbol)
            state = model.advance(state[continues], drawn)
        return Ragged.from_rows([np.array(sample, int) for sample in samples])

    def _draw(self, probs: Floats) -> Ints:
        """A symbol for each row of `probs`, which is overwritten."""
        probs[:, UNKNOWN] = 0
        probs[~probs.any(axis=1), BOUNDARY] = 1  # only the unknown word could have come next
        if self.temperature == 0:
            return probs.argmax(axis=1)
        if self.temperature != 1:
            probs = (probs / probs.max(axis=1, keepdims=True)) ** (1 / self.temperature)
        if self.top_k is None and self.top_p is None:
            return self._draw_column(probs)
        ranking = np.argsort(-probs, axis=1, kind="stable")[:, : self.top_k]
        probs = np.take_along_axis(probs, ranking, axis=1)
        if self.top_p is not None:
            cumulative = probs.cumsum(axis=1)
            probs[:, 1:][cumulative[:, :-1] >= self.top_p * cumulative[:, -1:]] = 0
        return ranking[np.arange(len(probs)), self._draw_column(probs)]

    def _draw_column(self, probs: Floats) -> Ints:
        cumulative = probs.cumsum(axis=1)
        threshold = self.rng.random_sample((len(probs), 1)) * cumulative[:, -1:]
        return (cumulative > threshold).argmax(axis=1)
