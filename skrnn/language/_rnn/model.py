"""The network of RNNLanguageModel: embedding -> recurrent stack -> softmax over the symbols.

Beside the stack's, its weights are

    embedding       (symbols, embedding_size)
    projection      (hidden_size, embedding_size)    if tied, and the two sizes differ
    output.weight   (symbols, hidden_size)           if not tied
    output.bias     (symbols,)
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from skrnn._core.arrays import Floats, Ints
from skrnn._core.ragged import Ragged
from skrnn._core.saved import Saved
from skrnn._nn.dropout import Training, dropout, dropout_mask
from skrnn._nn.linear import sum_by_row
from skrnn._nn.packing import PackedBatch
from skrnn._nn.recurrent import Carry
from skrnn._nn.sampled_softmax import exact_log_probs, sampled_softmax
from skrnn._nn.stack import Stack
from skrnn._nn.types import BackwardWithWeights, Gradients, Weights
from skrnn.language._codec import Codec, ended, preceding
from skrnn.language._rnn.windows import Window, windows
from skrnn.language._sampling import Forecast
from skrnn.text.vectors import WordVectors

_EMBEDDING_SCALE = 0.05
_SCORING_ROWS, _SCORING_TOKENS = 128, 8192


@dataclass(frozen=True, kw_only=True)
class Network(Saved):
    codec: Codec
    stack: Stack
    pretrained: WordVectors | None
    weights: Weights

    def initialised(
        self, embedding_size: int, tied: bool, text: Ragged, rng: np.random.Generator
    ) -> Self:
        """The network with its first weights, biased by the symbols' shares of the text."""
        hidden, n_symbols = self.stack.hidden_size, self.codec.n_symbols
        n_given = 0 if self.pretrained is None else self.pretrained.vectors.shape[1]
        weights = self.stack.initial_weights(embedding_size + n_given, rng)
        weights["embedding"] = rng.normal(0, _EMBEDDING_SCALE, (n_symbols, embedding_size))
        counts = np.bincount(text.values, minlength=n_symbols) + 0.5
        weights["output.bias"] = np.log(counts / counts.sum())
        if not tied:
            weights["output.weight"] = rng.normal(0, _EMBEDDING_SCALE, (n_symbols, hidden))
        elif hidden != embedding_size:
            weights["projection"] = rng.normal(0, hidden**-0.5, (hidden, embedding_size))
        return replace(self, weights={name: w.astype(np.float32) for name, w in weights.items()})

    def for_encoded_rows(self) -> Self:
        """What a worker needs in order to train: here, all of it."""
        return self

    # Training.

    def loss(
        self,
        symbols: Ints,
        targets: Ints,
        batch: PackedBatch,
        carry: Carry | None,
        rivals: Ints,
        chance: Floats,
        training: Training,
    ) -> tuple[float, Gradients, Floats]:
        """The summed loss of predicting `targets` from `symbols`, its gradient, the final state."""
        inputs, unread = self.inputs(symbols, training)
        states, final, unrun = self.stack.resume(self.weights, inputs, batch, training, carry)
        outputs, unproject = self._outputs(states, training)
        loss, unscore = sampled_softmax(*self._softmax_weights, outputs, targets, rivals, chance)

        d_outputs, d_table, d_bias = unscore()
        d_states, projection_gradients = unproject(d_outputs)
        d_inputs, stack_gradients = unrun(d_states)
        d_embedded = unread(d_inputs)
        gradients: Gradients = {**stack_gradients, **projection_gradients, "output.bias": d_bias}
        if "output.weight" in self.weights:
            gradients["output.weight"] = d_table
        else:  # A tied row's gradient is the sum over both of its uses.
            symbols = np.concatenate([symbols, d_table.rows])
            d_embedded = np.concatenate([d_embedded, d_table.values])
        gradients["embedding"] = sum_by_row(symbols, d_embedded)
        return loss, gradients, final

    def inputs(
        self, symbols: Ints, training: Training | None
    ) -> tuple[Floats, Callable[[Floats], Floats]]:
        """Each symbol's embedding, and beside it its pretrained vector: (tokens, inputs)."""
        inputs = self.weights["embedding"][symbols]
        width = inputs.shape[1]
        kept: Floats | int = 1
        if training and training.word_dropout:
            kept = dropout_mask(
                (len(symbols), 1), training.word_dropout, training.rng, inputs.dtype
            )
            inputs *= kept
        if self.pretrained is not None:
            inputs = np.hstack([inputs, self._pretrained_rows[symbols]])
        inputs, undrop = dropout(inputs, training)
        return inputs, lambda d_inputs: undrop(d_inputs)[:, :width] * kept

    def _outputs(
        self, states: Floats, training: Training | None
    ) -> tuple[Floats, BackwardWithWeights]:
        """What the softmax reads of the top layer's states."""
        states, undrop = dropout(states, training)
        if "projection" not in self.weights:
            return states, lambda d_outputs: (undrop(d_outputs), {})
        projection = self.weights["projection"]

        def backward(d_outputs: Floats) -> tuple[Floats, Weights]:
            return undrop(d_outputs @ projection.T), {"projection": states.T @ d_outputs}

        return states @ projection, backward

    @property
    def _softmax_weights(self) -> tuple[Floats, Floats]:
        table = self.weights.get("output.weight", self.weights["embedding"])
        return table, self.weights["output.bias"]

    @cached_property
    def _pretrained_rows(self) -> Floats:
        assert self.pretrained is not None
        return self.pretrained._standardised(self.codec.symbols)

    # Prediction.

    def log_probs(self, text: Ragged) -> Floats:
        network = self._for_prediction()
        log_probs = np.empty(len(text.values))
        for places, states in network._top_states(text):
            outputs, _ = network._outputs(states, None)
            targets = text.values[places]
            log_probs[places] = exact_log_probs(*network._softmax_weights, outputs, targets)
        return log_probs

    def hidden_states(self, text: Ragged) -> Floats:
        """The top layer's state as each symbol is about to be predicted."""
        states = np.empty((len(text.values), self.stack.width), np.float32)
        for places, window_states in self._top_states(text):
            states[places] = window_states
        return states

    def forecast(self, prefixes: Ragged) -> Forecast:
        network = self._for_prediction()
        state = None
        for rows, _, _, final in network._run(ended(prefixes)):
            if state is None:
                state = np.empty((*final.shape[:-2], len(prefixes), final.shape[-1]), final.dtype)
            state[..., rows, :] = final
        assert state is not None
        return network._forecast_from(state)

    def _forecast_from(self, state: Floats) -> Forecast:
        def extended(rows: Ints, symbols: Ints) -> Forecast:
            step = Window(np.arange(len(rows)), np.ones(len(rows), np.int64), is_first=False)
            batch, _ = step.packed()
            inputs, _ = self.inputs(symbols, None)
            carry = step.carry(state[..., rows, :])
            return self._forecast_from(
                self.stack.resume(self.weights, inputs, batch, None, carry)[1]
            )

        table, bias = self._softmax_weights
        outputs, _ = self._outputs(state[-1, 0, 0], None)  # the top layer's h
        return Forecast(softmax((outputs @ table.T + bias).astype(float), axis=1), extended)

    def _top_states(self, text: Ragged) -> Iterator[tuple[Ints, Floats]]:
        return ((places, states) for _, places, states, _ in self._run(text))

    def _run(self, text: Ragged) -> Iterator[tuple[Ints, Ints, Floats, Floats]]:
        """Read each row from start to end. For each window, yield its rows, its places in the
        text, the top layer's states there, and the final state of every layer."""
        symbols, lengths = preceding(text.values), text.lengths
        longest_first = np.argsort(-lengths, kind="stable")
        for rows in np.split(longest_first, range(_SCORING_ROWS, len(text), _SCORING_ROWS)):
            final = None
            for window in windows(text.offsets[rows], lengths[rows], _SCORING_TOKENS // len(rows)):
                batch, places = window.packed()
                inputs, _ = self.inputs(symbols[places], None)
                carry = window.carry(final)
                states, final, _ = self.stack.resume(self.weights, inputs, batch, None, carry)
                yield rows[: len(batch)], places, states, final

    def _for_prediction(self) -> Self:
        """scikit-learn holds a table's results to 1e-7 in any row order, which takes float64."""
        return self._in_float64 if self.codec.from_table else self

    @cached_property
    def _in_float64(self) -> Self:
        return replace(self, weights={name: w.astype(float) for name, w in self.weights.items()})
