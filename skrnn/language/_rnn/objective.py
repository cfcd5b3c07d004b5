"""A training text, as the trainer sees it: windows, each of which gives a loss and a gradient."""

import copy
from dataclasses import replace
from typing import Self

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn._core.ragged import Ragged, ranges
from skrnn._nn.dropout import Training
from skrnn._nn.sampled_softmax import chances
from skrnn._nn.types import Gradients
from skrnn.language._codec import FIRST_TOKEN, UNKNOWN
from skrnn.language._rnn.model import Network
from skrnn.language._rnn.windows import Window, training_windows

_POPULARITY_POWER = 0.75
"""Below 1, so that a rare word is a rival more often than it is a target."""
_DISGUISE_RATE = 0.1


class NextSymbol:
    """Predict each symbol from those before it, by truncated backpropagation through time."""

    def __init__(
        self,
        text: Ragged,
        *,
        n_symbols: int,
        disguise: bool,
        n_sampled: int | None,
        batch_size: int,
        bptt_steps: int | None,
    ) -> None:
        self.text = text
        self.batch_size = batch_size
        self.bptt_steps = bptt_steps
        counts = np.bincount(text.values, minlength=n_symbols)
        self.is_singleton = (counts == 1) & disguise
        self.is_singleton[:FIRST_TOKEN] = False
        self.chance = chances((counts + 1.0) ** _POPULARITY_POWER, n_sampled or n_symbols)
        self.state: Floats | None = None

    @property
    def total_weight(self) -> float:
        return len(self.text.values)

    def batches(self, rng: np.random.Generator) -> list[Window]:
        return training_windows(self.text.offsets, self.batch_size, self.bptt_steps, rng)

    def gradients(
        self, network: Network, window: Window, training: Training
    ) -> tuple[float, Gradients]:
        batch, places = window.packed()
        symbols = self._disguised(self.text.values[places - 1], training.rng)
        targets = self._disguised(self.text.values[places], training.rng)
        rivals = np.flatnonzero(training.rng.random(len(self.chance)) < self.chance)
        training = replace(training, bptt_steps=None)  # the window is the truncation
        loss, gradients, self.state = network.loss(
            symbols, targets, batch, window.carry(self.state), rivals, self.chance, training
        )
        return loss, gradients

    def part(self, batches: list[Window]) -> tuple[Self, list[Window]]:
        """A window that goes on from one in another part starts from a fresh state instead."""
        lengths = Ragged.from_rows([window.lengths for window in batches])
        starts = np.concatenate([window.starts for window in batches])
        places = ranges(starts - 1, lengths.values + 1)  # with the symbol before, which is read
        part = copy.copy(self)
        part.text = places.with_values(self.text.values[places.values])
        moved = lengths.with_values(places.offsets[:-1] + 1)
        return part, [w._replace(starts=new) for w, new in zip(batches, moved, strict=True)]

    def _disguised(self, symbols: Ints, rng: np.random.Generator) -> Ints:
        """Now and then a word seen once stands in for the unknown word, which new text has and
        the training text may lack. Otherwise the network would learn that it cannot occur."""
        hidden = self.is_singleton[symbols] & (rng.random(len(symbols)) < _DISGUISE_RATE)
        return np.where(hidden, UNKNOWN, symbols)
