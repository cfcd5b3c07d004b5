"""Draw sequences from a language model, a token at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn._core.ragged import Ragged
from skrnn.language._codec import BOUNDARY, UNKNOWN


class Forecast(NamedTuple):
    """What a model expects after some prefixes, and the way to go on without rereading them."""

    probabilities: Floats
    """(prefixes, symbols)"""
    extended: Callable[[Ints, Ints], "Forecast"]
    """From some of the prefixes, and a symbol to add to each, to the forecast after that."""


@dataclass(frozen=True)
class Sampler:
    temperature: float
    top_k: int | None
    top_p: float | None
    rng: np.random.RandomState

    def generate(self, forecast: Forecast, n_samples: int, max_length: int) -> Ragged:
        """Continuations of the forecast's one prefix, without their boundaries."""
        running = np.arange(n_samples)
        prefixes = np.zeros(n_samples, np.intp)  # each running sample's row in the forecast
        owners, symbols = [running[:0]], [running[:0]]
        for _ in range(max_length):
            drawn = self._draw(forecast.probabilities[prefixes])
            goes_on = drawn != BOUNDARY
            if not goes_on.any():
                break
            running = running[goes_on]
            owners.append(running)
            symbols.append(drawn[goes_on])
            forecast = forecast.extended(prefixes[goes_on], drawn[goes_on])
            prefixes = np.arange(len(running))
        owner = np.concatenate(owners)
        by_sample = np.concatenate(symbols)[np.argsort(owner, kind="stable")]
        return Ragged.from_lengths(by_sample, np.bincount(owner, minlength=n_samples))

    def _draw(self, odds: Floats) -> Ints:
        """A symbol for each row of `odds`, which is overwritten."""
        odds[:, UNKNOWN] = 0
        odds[~odds.any(axis=1), BOUNDARY] = 1  # only the unknown word could have come next
        if self.temperature == 0:
            return odds.argmax(axis=1)
        if self.temperature != 1:
            odds = (odds / odds.max(axis=1, keepdims=True)) ** (1 / self.temperature)
        if self.top_k is None and self.top_p is None:
            return self._draw_column(odds)
        ranking = np.argsort(-odds, axis=1, kind="stable")[:, : self.top_k]
        odds = np.take_along_axis(odds, ranking, axis=1)
        if self.top_p is not None:
            so_far = odds.cumsum(axis=1)
            odds[:, 1:][so_far[:, :-1] >= self.top_p * so_far[:, -1:]] = 0
        return ranking[np.arange(len(odds)), self._draw_column(odds)]

    def _draw_column(self, odds: Floats) -> Ints:
        so_far = odds.cumsum(axis=1)
        threshold = self.rng.random_sample((len(odds), 1)) * so_far[:, -1:]
        return (so_far > threshold).argmax(axis=1)
