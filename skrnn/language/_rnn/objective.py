"""The training objective: split a text into windows, and compute each one's loss and gradient."""

import copy
from dataclasses import replace
from typing import Self

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged, ranges
from skrnn._nn.layer import Context, chain
from skrnn._nn.sampled_softmax import inclusion_probs, sampled_softmax
from skrnn._nn.types import Gradients, Training, Weights
from skrnn.language._rnn.model import RecurrentModel
from skrnn.language._rnn.windows import TimeWindow, training_windows
from skrnn.language._symbols import FIRST_TOKEN, UNKNOWN

_UNIGRAM_POWER = 0.75
"""Below 1, so that a rare word is a negative sample more often than it is a target."""
_UNK_RATE = 0.1


class NextSymbol:
    """Predict each symbol from those before it, by truncated backpropagation through time."""

    def __init__(
        self, model: RecurrentModel, text: Ragged, n_sampled: int, steps: int | None
    ) -> None:
        counts = np.bincount(text.values, minlength=model.codec.n_symbols)
        frequencies = (counts + 1.0) ** _UNIGRAM_POWER
        self.inclusion_prob = inclusion_probs(frequencies, n_sampled)
        # Only the text that brought a word into the vocabulary tells whether it is rare.
        self.is_singleton = counts == 1
        self.is_singleton[: max(model.n_trained, FIRST_TOKEN)] = False
        self.model = replace(model, weights={})  # avoids sending the weights to a shard twice
        self.text, self.bptt_steps = text, steps
        self.total_weight = self.capped_weight = len(text.values)
        self.state: Floats | None = None

    def batches(self, batch_size: int, rng: np.random.Generator) -> list[TimeWindow]:
        return training_windows(self.text.offsets, batch_size, self.bptt_steps, rng)

    def n_tokens(self, batch: TimeWindow) -> int:
        return int(batch.lengths.sum())

    def loss(
        self, weights: Weights, batch: TimeWindow, training: Training
    ) -> tuple[float, Gradients]:
        model, q, (packed, positions) = self.model, self.inclusion_prob, batch.packed()
        symbols = self._replace_singletons_with_unk(self.text.values[positions - 1], training.rng)
        targets = self._replace_singletons_with_unk(self.text.values[positions], training.rng)
        negatives = np.flatnonzero(training.rng.random(len(q)) < q)
        training = training._replace(bptt_steps=None)  # the window is the truncation
        ctx = Context(weights, packed, model.features(symbols), training, batch.carry(self.state))
        outputs, backprop = ctx.run(chain(model.states, model.readout))
        self.state = np.stack(ctx.final_states)

        table, bias = model.softmax_weights
        loss, d = sampled_softmax(weights[table], weights[bias], outputs, targets, negatives, q)
        ctx.add_gradient(table, d.table)
        ctx.add_gradient(bias, d.bias)
        backprop(d.states)
        return loss, ctx.gradients

    def shard(self, batches: list[TimeWindow]) -> tuple[Self, list[TimeWindow]]:
        """A window that continues one in another shard starts from a fresh state instead."""
        lengths = Ragged.from_rows([window.lengths for window in batches])
        starts = np.concatenate([window.starts for window in batches])
        positions = ranges(starts - 1, lengths.values + 1)  # include the preceding input symbol
        moved = lengths.with_values(positions.offsets[:-1] + 1)
        shard = copy.copy(self)
        shard.text = positions.with_values(self.text.values[positions.values])
        return shard, [w._replace(starts=new) for w, new in zip(batches, moved, strict=True)]

    def _replace_singletons_with_unk(self, symbols: Ints, rng: np.random.Generator) -> Ints:
        """Randomly replace words that occur only once with UNKNOWN.

        New text has unknown words, but the training text may have none. Without this, the network
        would learn that they cannot occur.
        """
        replaced = self.is_singleton[symbols] & (rng.random(len(symbols)) < _UNK_RATE)
        return np.where(replaced, UNKNOWN, symbols)
