"""A supervised model: all that a fitted classifier, regressor or tagger needs to predict."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Generic, Literal, Self, TypeVar, cast

import numpy as np

from skrnn._core.arrays import Array, Floats, Ints, Ragged, Targets, scatter
from skrnn._core.parallel import in_parallel
from skrnn._core.rules import Jobs
from skrnn._features.base import Column, Featurizer, Featurizers, Lookup
from skrnn._features.words import Words
from skrnn._heads.base import Head
from skrnn._input.reader import Reader
from skrnn._input.sequences import Sequences
from skrnn._nn.dropout import Dropout
from skrnn._nn.layer import Context, Layer, chain, concatenate
from skrnn._nn.long_sequences import run_in_windows
from skrnn._nn.packing import OneSequence, PackedBatch
from skrnn._nn.stack import Stack
from skrnn._nn.types import Weights
from skrnn._persistence.parts import saved_part
from skrnn._training.batches import MAX_TOKENS, packed_batches
from skrnn._training.dataset import Dataset, SupervisedObjective
from skrnn._training.networks import Network
from skrnn.text.parameters import TextParameters
from skrnn.text.tokens import Tokenizer

HeadType = TypeVar("HeadType", bound=Head)
Decode = Callable[[Floats, Context], Array]
Per = Literal["rows", "tokens"]

_CHUNK, _CHUNK_IN_CONTEXT = 1 << 19, 1 << 15
"""About how many tokens or numbers of X are featurized at a time, for prediction."""
_STATES_PER_BATCH = 1 << 22
_NARROW, _SHORT = 128, 128
"""The most units and tokens of a request that takes the short path."""
_WINDOW = 1 << 12
"""The tokens at a time in which a sequence that is longer than any batch is pooled."""


@saved_part("model", "reader featurizers network head weights")
class Model(Generic[HeadType]):
    """X -> reader -> featurizers -> network -> head -> y"""

    reader: Reader
    featurizers: Featurizers
    network: Network
    head: HeadType
    weights: Weights

    @property
    def stack(self) -> Stack:
        return self.network.stack

    @property
    def tokenizer(self) -> Tokenizer:
        """Of a model that reads text."""
        return cast(Words, self.featurizers[0]).tokenizer

    @cached_property
    def reads_context(self) -> bool:
        return any(featurizer.reads_context for featurizer in self.featurizers)

    def with_tokenizer(self, tokenizer: Tokenizer) -> Self:
        words = replace(cast(Words, self.featurizers[0]), tokenizer=tokenizer)
        return replace(self, featurizers=(words, *self.featurizers[1:]))

    @cached_property
    def inputs(self) -> Layer:
        """The input of the first recurrent layer."""
        read = [(f.under_dropout, layer) for f in self.featurizers if (layer := f.layer())]
        dropped = concatenate(*(layer for under_dropout, layer in read if under_dropout))
        kept = (layer for under_dropout, layer in read if not under_dropout)
        return concatenate(chain(dropped, Dropout()), *kept)

    @cached_property
    def layers(self) -> Layer:
        """The whole network, up to the head's scores."""
        n_outputs = self.head.n_outputs
        # A sum's order decides its rounding, so this one is fixed: from the last featurizer back.
        paths = [path for f in reversed(self.featurizers) for path in f.direct_paths(n_outputs)]
        network = self.network.layers(self.inputs, paths, n_outputs)
        for featurizer in self.featurizers:
            network = featurizer.blended_with(network)
        return network

    # Training.

    def training_column(self, sequences: Sequences, n_jobs: Jobs, verbose: bool) -> Column:
        column = self.featurizers[0].shared_column(sequences, n_jobs)
        return self._annotated(column, sequences, verbose)

    def with_outputs_for(self, y: Array) -> Self:
        """The model with an output for each class, label or tag that y adds."""
        head, places = self.head.grown(y)
        if head is self.head:
            return self
        n_outputs, old = head.n_outputs, self.weights
        featurizers = [f.with_outputs(places, n_outputs) for f in self.featurizers]
        scoring = (name for name in old if name.startswith("output."))
        weights = old | {name: scatter(old[name], places, n_outputs) for name in scoring}
        weights |= head.widened(old, places)
        for featurizer in featurizers:
            weights |= featurizer.widened(old, places, n_outputs)
        return replace(self, featurizers=cast(Featurizers, featurizers), head=head, weights=weights)

    def fit_inputs(self, column: Column, parameters: TextParameters, share: float) -> Self:
        return self._with_featurizers([f.fit(column, parameters, share) for f in self.featurizers])

    def fit_targets(self, column: Column, y: Targets, weights: Floats, n_jobs: Jobs) -> Self:
        y = self.head.as_learned(y)
        rescaled = (f.in_units(*self.head.units) for f in self.featurizers)
        return self._with_featurizers([f.fit_targets(column, y, weights, n_jobs) for f in rescaled])

    def out_of_fold(self) -> Self:
        return self._with_featurizers([f.out_of_fold() for f in self.featurizers])

    def _with_featurizers(self, featurizers: list[Featurizer]) -> Self:
        """The weights grow with the featurizers: by a row for each new word, for example."""
        new = replace(self, featurizers=cast(Featurizers, featurizers))
        return replace(new, weights=self.weights and self.weights | new.layers.resize(self.weights))

    def initialised(self, column: Column, max_steps: int | None, rng: np.random.Generator) -> Self:
        """The model with its first weights, which suit sequences of these lengths."""
        typical_length = float(np.median(np.diff(column.offsets)))
        if max_steps:
            typical_length = min(typical_length, max_steps / 2)
        stack = replace(self.stack, typical_length=typical_length)
        new = replace(self, network=replace(self.network, stack=stack))
        weights = new.layers.init(0, rng)[0] | new.head.init()
        dtype = self.featurizers[0].dtype
        return replace(new, weights={name: array.astype(dtype) for name, array in weights.items()})

    def objective(
        self, column: Column, targets: Targets, weights: Floats, n_jobs: Jobs = 1
    ) -> SupervisedObjective:
        weights = weights.astype(self.featurizers[0].dtype)
        parts = (f.shared_transform(column, n_jobs) for f in self.featurizers)
        inputs = {name: lookup for part in parts for name, lookup in part.items()}
        data = Dataset(column.offsets, inputs, targets, weights)
        return SupervisedObjective(self.layers, self.head, data, np.arange(len(weights)))

    def transform(self, column: Column) -> dict[str, Lookup]:
        return {name: x for f in self.featurizers for name, x in f.transform(column).items()}

    # Prediction.

    def read(self, estimator: object, X: Any) -> Sequences:
        return self.reader.read(estimator, X, self.featurizers[0].also_reads)

    def column(self, sequences: Sequences) -> Column:
        return self._annotated(self.featurizers[0].column(sequences), sequences, verbose=False)

    def _annotated(self, column: Column, sequences: Sequences, verbose: bool) -> Column:
        for featurizer in self.featurizers[1:]:
            column = featurizer.annotated(column, sequences, self.featurizers[0], verbose)
        return column

    def predict(self, sequences: Sequences, n_jobs: Jobs) -> Floats:
        """(sequences, outputs), of a pooled network: logits, or a regressor's predictions."""
        return self.run(sequences, self.layers, "rows", n_jobs, self.head.decode).values

    def rnn_inputs(self, sequences: Sequences, n_jobs: Jobs) -> Ragged:
        return self.run(sequences, self.inputs, "tokens", n_jobs)

    def run(
        self, X: Sequences, layers: Layer, per: Per, n_jobs: Jobs, decode: Decode | None = None
    ) -> Ragged:
        """The decoded output of some layers, a chunk of X at a time so that memory is bounded."""
        if len(X) == 1 and self.stack.width <= _NARROW and X.sizes[0] <= _SHORT:
            return self._run_short(X, layers, decode)
        # An encoder has threads of its own, and would take long to send to a worker.
        size, n_jobs = (_CHUNK_IN_CONTEXT, 1) if self.reads_context else (_CHUNK, n_jobs)
        pieces = (partial(self._run_chunk, x, layers, per, decode) for x in X.chunks(size))
        values, lengths = zip(*in_parallel(pieces, n_jobs), strict=True)
        return Ragged.from_lengths(np.concatenate(values), np.concatenate(lengths))

    def _run_short(self, one: Sequences, layers: Layer, decode: Decode | None) -> Ragged:
        """The fast path for one short sample: no workers, no sorting and no BLAS thread limit."""
        with np.errstate(over="ignore", invalid="ignore"):
            column = self.column(one)
            ctx = self._context(self.transform(column), OneSequence(int(column.offsets[-1])))
            outputs = ctx.run(layers)[0]
            outputs = decode(require_finite(outputs), ctx) if decode else outputs
        return Ragged(outputs, np.array([0, len(outputs)]))

    def _run_chunk(
        self, sequences: Sequences, layers: Layer, per: Per, decode: Decode | None
    ) -> tuple[Array, Ints]:
        results = []
        with np.errstate(over="ignore", invalid="ignore"):
            column = self.column(sequences)
            inputs = self.transform(column)
            for batch in packed_batches(column.offsets, self._tokens_per_batch):
                if per == "rows" and len(batch) == 1 and len(batch.tokens) > MAX_TOKENS:
                    ctx = Context(self.weights, batch)
                    outputs = run_in_windows(layers, self._windows(inputs, batch.tokens))
                else:
                    ctx = self._context(inputs, batch)
                    outputs = ctx.run(layers)[0]
                outputs = decode(require_finite(outputs), ctx) if decode else outputs
                results.append((getattr(batch, per), outputs))
        places, values = map(np.concatenate, zip(*results, strict=True))
        lengths = np.diff(column.offsets) if per == "tokens" else np.ones(len(sequences), int)
        return values[np.argsort(places)], lengths

    @property
    def _tokens_per_batch(self) -> int:
        """Prediction stores no activations, so a narrow network can take larger batches."""
        return max(_STATES_PER_BATCH // (self.stack.width + 8 * self.head.n_outputs), MAX_TOKENS)

    def _context(self, inputs: dict[str, Lookup], batch: PackedBatch) -> Context:
        return Context(self.weights, batch, {name: x[batch.tokens] for name, x in inputs.items()})

    def _windows(self, inputs: dict[str, Lookup], tokens: Ints) -> list[Callable[[], Context]]:
        offsets = np.append(tokens[::_WINDOW], tokens[-1] + 1)

        def context(window: int) -> Context:
            return self._context(inputs, PackedBatch(offsets, np.array([window])))

        return [partial(context, window) for window in range(len(offsets) - 1)]


def require_finite(outputs: Floats) -> Floats:
    if not np.isfinite(outputs).all():
        raise ValueError(
            "The network's hidden states overflowed on this input, which is longer or has larger "
            "values than the training data. Use a cell with bounded states: cell='lstm', "
            "cell='gru' or activation='tanh'."
        )
    return outputs
