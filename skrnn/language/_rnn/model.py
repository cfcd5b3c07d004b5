"""The network of RNNLanguageModel: embedding -> recurrent stack -> softmax over the symbols.

In addition to the recurrent stack's weights, it has

    embedding       (symbols, embedding_size)
    projection      (hidden_size, embedding_size)    if tied, and the two sizes differ
    output.weight   (symbols, hidden_size)           if not tied
    output.bias     (symbols,)
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax

from skrnn._core.arrays import Array, Floats, Ints, Ragged
from skrnn._core.caching import cached_property
from skrnn._core.parallel import in_threads
from skrnn._core.rules import Jobs
from skrnn._features.text.vectors import Pretrained
from skrnn._input.sequences import Sequences
from skrnn._nn.cells import make_cell
from skrnn._nn.inputs import Embed
from skrnn._nn.layer import Context, Layer, chain, concatenate
from skrnn._nn.linear import Dropout, Linear, normal
from skrnn._nn.sampled_softmax import exact_log_probs
from skrnn._nn.stack import Stack
from skrnn._nn.types import Weights
from skrnn._persistence.parts import saved_part
from skrnn.language._codec import Codec
from skrnn.language._model import SymbolModel
from skrnn.language._rnn.windows import TimeWindow, windows
from skrnn.language._symbols import BOUNDARY, UNKNOWN, preceding, with_ends
from skrnn.language.state import State
from skrnn.text.vectors import WordVectors

_SCORING_ROWS, _SCORING_TOKENS = 128, 8192
_INITIAL_SCALE = 0.05


@saved_part("recurrent_model", "codec stack embedding_size tied pretrained weights")
class RecurrentModel(SymbolModel):
    codec: Codec
    stack: Stack
    embedding_size: int
    tied: bool
    pretrained: WordVectors | None
    weights: Weights

    @cached_property
    def inputs(self) -> Layer:
        embed = Embed("words", self.codec.n_symbols, self.embedding_size)
        vectors = [] if self.pretrained is None else [Pretrained(self.pretrained).layer()]
        return concatenate(chain(embed, Dropout()), *vectors)

    @cached_property
    def states(self) -> Layer:
        return chain(self.inputs, self.stack.layers())

    @cached_property
    def readout(self) -> Layer:
        """The layers between the top hidden state and the softmax."""
        if self.tied and self.stack.width != self.embedding_size:
            return chain(Dropout(), Linear("projection", self.embedding_size, normal))
        return Dropout()

    @property
    def softmax_weights(self) -> tuple[str, str]:
        return "embedding" if self.tied else "output.weight", "output.bias"

    @property
    def n_trained(self) -> int:
        """The number of symbols that have weights. Any others were added to the codec since."""
        return len(self.weights.get("output.bias", ()))

    def initialised(self, text: Ragged, n_earlier: int, rng: np.random.Generator) -> Self:
        """A copy with initial weights wherever there are none, such as the rows of new words.

        A symbol's output bias is the log of its frequency, in the text and `n_earlier` more tokens.
        """
        weights, width = dict(self.weights), self.stack.width
        if not weights:
            weights = self.stack.layers().init(self._n_inputs, rng)[0]
            weights |= self.readout.init(width, rng)[0]
        counts = np.bincount(text.values, minlength=self.codec.n_symbols) + 0.5
        bias = np.log(counts[self.n_trained :] / (counts.sum() + n_earlier))
        new_rows = {"embedding": rng.normal(0, _INITIAL_SCALE, (len(bias), self.embedding_size))}
        if not self.tied:
            new_rows["output.weight"] = rng.normal(0, _INITIAL_SCALE, (len(bias), width))
        for name, rows in (new_rows | {"output.bias": bias}).items():
            weights[name] = np.concatenate([weights.get(name, rows[:0]), rows], dtype=np.float32)
        return replace(self, weights={n: np.asarray(w, np.float32) for n, w in weights.items()})

    def features(self, symbols: Ints) -> dict[str, Array]:
        """The input features of the `inputs` layer for these symbols."""
        features: dict[str, Array] = {"words": symbols}
        if self.pretrained is not None:
            features[Pretrained.name] = self._pretrained_rows[symbols]
        return features

    def read(self, estimator: object, X: Any) -> Sequences:
        return self.codec.read(estimator, X)

    def rnn_inputs(self, sequences: Sequences, n_jobs: Jobs) -> Ragged:
        return self._after_each_token(self.codec.text(sequences), self.inputs, self._n_inputs)

    def hidden_states(self, text: Ragged) -> Ragged:
        return self._after_each_token(text, self.states, self.stack.width)

    def outputs(self, text: Ragged, bos: bool = True) -> Iterator[tuple[Ints, Floats]]:
        """For each window, its positions in the text and the softmax inputs there."""
        run = self._for_scoring._run(text, chain(self.states, self.readout), bos)
        return ((positions, outputs) for _, positions, outputs, _ in run)

    def softmax_log_probs(self, outputs: Floats, symbols: Ints) -> Floats:
        table, bias = (self._for_scoring.weights[name] for name in self.softmax_weights)
        return exact_log_probs(table, bias, outputs, symbols)

    def log_probs(self, text: Ragged, bos: bool = True) -> Floats:
        log_probs = np.empty(len(text.values))
        for positions, outputs in self.outputs(text, bos):
            log_probs[positions] = self.softmax_log_probs(outputs, text.values[positions])
        return log_probs

    def mean_log_prob(self, text: Ragged, n_jobs: Jobs) -> float:
        """Uses threads, since the softmax's large matrix products take nearly all the time."""
        n_parts = min(len(text.values) // _SCORING_TOKENS // 2 * 2 or 1, len(text))
        parts = (text[np.arange(first, len(text), n_parts)] for first in range(n_parts))
        tasks = (partial(self.log_probs, part) for part in parts)
        return float(np.concatenate(in_threads(tasks, n_jobs if n_parts > 1 else 1)).mean())

    # A state has "hidden": (rows, layers, the cell's states, width), and "output": the softmax's
    # input for predicting the next symbol.

    def start(self, prefixes: Ragged, bos: bool = True) -> State:
        model, stack = self._for_scoring, self.stack
        shape = stack.n_layers, make_cell(stack.cell).n_states, 1, len(prefixes), stack.width
        final = np.empty(shape, model.weights["embedding"].dtype)
        for rows, _, _, ctx in model._run(with_ends(prefixes), self.states, bos):
            final[..., rows, :] = ctx.final_states
        return self._state(final, ctx)

    def next_log_probs(self, state: State) -> Floats:
        table, bias = (self._for_scoring.weights[name] for name in self.softmax_weights)
        return log_softmax((state.arrays["output"] @ table.T + bias).astype(float), axis=1)

    def step(self, state: State, symbols: Ints) -> tuple[Floats, State]:
        return self.softmax_log_probs(state.arrays["output"], symbols), self.advance(state, symbols)

    def advance(self, state: State, symbols: Ints) -> State:
        step = TimeWindow(np.arange(len(state)), np.ones(len(state), np.int64), is_first=False)
        carry = step.carry(np.moveaxis(state.arrays["hidden"], 0, 2)[:, :, None])
        weights = self._for_scoring.weights
        ctx = Context(weights, step.packed()[0], self.features(symbols), carry=carry)
        ctx.run(self.states)
        return self._state(np.stack(ctx.final_states), ctx)

    def _state(self, final: Floats, ctx: Context) -> State:
        output = self.readout(final[-1, 0, 0], ctx)[0]  # from the top layer's h
        return State(hidden=np.moveaxis(final[:, :, 0], 2, 0), output=output)

    def _after_each_token(self, text: Ragged, layers: Layer, width: int) -> Ragged:
        result = np.empty((len(text.values), width), np.float32)
        for _, positions, outputs, _ in self._run(text, layers):
            result[positions] = outputs
        return text.with_values(result).where(text.positions() > 0)  # drop the start marker

    def _run(
        self, text: Ragged, layers: Layer, bos: bool = True
    ) -> Iterator[tuple[Ints, Ints, Floats, Context]]:
        """Run the layers over each row from start to end.

        For each window, yield its rows, its positions in the text, the layers' output and the
        context. If `bos` is False, the first input is UNKNOWN instead of the start marker.
        """
        symbols, lengths = preceding(text.values, BOUNDARY if bos else UNKNOWN), text.lengths
        longest_first = np.argsort(-lengths, kind="stable")
        for rows in np.split(longest_first, range(_SCORING_ROWS, len(text), _SCORING_ROWS)):
            final = None
            for window in windows(text.offsets[rows], lengths[rows], _SCORING_TOKENS // len(rows)):
                (batch, positions), carry = window.packed(), window.carry(final)
                ctx = Context(self.weights, batch, self.features(symbols[positions]), carry=carry)
                outputs, final = ctx.run(layers)[0], np.array(ctx.final_states)
                yield rows[: len(batch)], positions, outputs, ctx

    @property
    def _n_inputs(self) -> int:
        return self.embedding_size + (self.pretrained.vectors.shape[1] if self.pretrained else 0)

    @cached_property
    def _pretrained_rows(self) -> Floats:
        assert self.pretrained is not None
        return self.pretrained._standardised(self.codec.symbols)

    @property
    def _for_scoring(self) -> Self:
        """Use float64 for array input: scikit-learn checks row-order invariance to 1e-7."""
        return self._in_float64 if self.codec.from_table else self

    @cached_property
    def _in_float64(self) -> Self:
        return replace(self, weights={name: w.astype(float) for name, w in self.weights.items()})
