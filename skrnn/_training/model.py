"""A supervised model: all that a fitted classifier, regressor or tagger needs to predict."""

from collections.abc import Callable
from dataclasses import field, replace
from functools import partial
from typing import Any, Generic, Literal, Self, TypeVar, cast

import numpy as np

from skrnn._core.arrays import Array, Floats, Ints, Ragged, Targets, scatter
from skrnn._core.caching import cached_property
from skrnn._core.parallel import in_parallel
from skrnn._core.rules import Jobs
from skrnn._features.base import Featurizer, Lookup
from skrnn._input.reader import Reader
from skrnn._input.sequences import Sequences
from skrnn._linear.base import HeadType, LinearModel
from skrnn._linear.blend import Blend
from skrnn._nn.layer import Context, Gathered, Layer, chain, concatenate
from skrnn._nn.long_sequences import can_run_in_windows, run_in_windows
from skrnn._nn.packing import PackedBatch
from skrnn._nn.stack import Stack
from skrnn._nn.types import Weights
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.base import Preprocessor
from skrnn._preprocessing.rows import Rows
from skrnn._preprocessing.text import TextPreprocessor
from skrnn._training.batches import MAX_TOKENS, packed_batches
from skrnn._training.dataset import Dataset, SupervisedObjective, in_batch, require_finite
from skrnn._training.networks import Network
from skrnn._training.samples import TrainingSet
from skrnn.text.parameters import TextParameters
from skrnn.text.tokens import Tokenizer

Decode = Callable[[Floats, Context], Array]
Per = Literal["rows", "tokens"]
Part = TypeVar("Part", bound=Featurizer)

_CHUNK, CHUNK_WITH_ENCODER = 1 << 19, 1 << 15
"""About how many tokens or numbers of X are featurized at a time, for prediction."""
_STATES_PER_BATCH = 1 << 22
_WINDOW = 1 << 12
"""The tokens at a time in which a sequence that is longer than any batch is pooled."""


@saved_part("model", "reader preprocessor featurizers network head linear_models blend weights")
class Model(Generic[HeadType]):
    reader: Reader
    preprocessor: Preprocessor
    featurizers: list[Featurizer]
    network: Network
    head: HeadType
    linear_models: list[LinearModel]
    blend: Blend = field(default_factory=lambda: Blend(1.0, []))
    weights: Weights = field(default_factory=dict)

    @property
    def stack(self) -> Stack:
        return self.network.stack

    @property
    def tokenizer(self) -> Tokenizer:
        return cast(TextPreprocessor, self.preprocessor).tokenizer

    def featurizer(self, kind: type[Part]) -> Part | None:
        return next((each for each in self.featurizers if isinstance(each, kind)), None)

    @cached_property
    def inputs(self) -> Layer:
        """The input of the first recurrent layer."""
        return concatenate(*(featurizer.layer() for featurizer in self.featurizers))

    @cached_property
    def layers(self) -> Layer:
        """The whole network, up to the blend."""
        skips = [skip for f in self.featurizers if (skip := f.skip(self.head.n_outputs))]
        return self.network.layers(self.inputs, skips, self.head.n_outputs)

    @property
    def baseline(self) -> Blend | None:
        """The blend with a linear model whose residuals the network learns, if there is one."""
        return self.linear_models[0].as_baseline(self.head) if self.linear_models else None

    @property
    def prior_odds(self) -> list[float]:
        return [model.prior_odds for model in self.linear_models]

    def transform(self, rows: Rows, n_jobs: Jobs = 1) -> dict[str, Lookup]:
        return {name: x for f in self.featurizers for name, x in f.transform(rows, n_jobs).items()}

    def linear_scores(self, rows: Rows) -> list[Targets]:
        return [model.scores(rows, self.head) for model in self.linear_models]

    # Training.

    def with_new_classes(self, y: Array, n_rows: int) -> Self:
        """The model with an output for each class, label or tag that y adds. It has learned
        `n_rows` so far. The blend was measured without them, so it starts again."""
        head, indices = self.head.with_new_classes(y)
        if head is self.head:
            return self
        n_outputs, old, featurizers = head.n_outputs, self.weights, []
        scoring = (name for name in old if name.startswith("output."))
        weights = old | {name: scatter(old[name], indices, n_outputs) for name in scoring}
        weights |= head.resize_outputs(old, indices)
        for featurizer, own in (f.with_outputs(indices, n_outputs, old) for f in self.featurizers):
            featurizers.append(featurizer)
            weights |= own
        linear = [model.with_outputs(indices, n_outputs) for model in self.linear_models]
        new = replace(self, featurizers=featurizers, head=head, linear_models=linear)
        return replace(new, blend=Blend.prior(self.prior_odds, n_rows), weights=weights)

    def with_unmeasured_rows(self, n_earlier: int, n_new: int) -> Self:
        """The blend moves to its prior, as the rows that measured it become a smaller part."""
        if self.baseline:
            return self
        prior = Blend.prior(self.prior_odds, n_earlier + n_new)
        return replace(self, blend=self.blend.towards(prior, n_new / (n_earlier + n_new)))

    def fit_inputs(self, rows: Rows, parameters: TextParameters, update_weight: float) -> Self:
        return self._with([f.fit(rows, parameters, update_weight) for f in self.featurizers])

    def fit_targets(
        self, data: TrainingSet, update_weight: float, n_jobs: Jobs, held: bool
    ) -> Self:
        """Fit the featurizers and the linear models on the held-out rows, or on the others."""
        rows, y, weights = data.rows, self.head.as_learned(data.targets), data.capped_weights(held)
        model = self._with([f.fit_targets(rows, y, weights, n_jobs) for f in self.featurizers])
        return model.fit_linear(data, held, update_weight)

    def fit_linear(self, data: TrainingSet, held: bool, update_weight: float) -> Self:
        given = data.rows, data.targets, data.capped_weights(held), self.head, update_weight
        new = replace(self, linear_models=[model.fit(*given) for model in self.linear_models])
        return replace(new, blend=new.baseline or self.blend)

    def out_of_fold(self) -> Self:
        return replace(self, featurizers=[f.out_of_fold() for f in self.featurizers])

    def as_trained(self) -> Self:
        """The network as it learns: beside a baseline, but not blended with any other model."""
        return self if self.baseline else replace(self, linear_models=[], blend=Blend(1.0, []))

    def _with(self, featurizers: list[Featurizer]) -> Self:
        """The weights grow with the featurizers: by a row for each new word, for example."""
        new = replace(self, featurizers=featurizers)
        return replace(new, weights=self.weights and self.weights | new.layers.resize(self.weights))

    def initialised(self, rows: Rows, max_steps: int | None, rng: np.random.Generator) -> Self:
        """The model with its first weights, which suit sequences of these lengths."""
        typical_length = float(np.median(rows.lengths))
        if max_steps:
            typical_length = min(typical_length, max_steps / 2)
        stack = replace(self.stack, typical_length=typical_length)
        new = replace(self, network=replace(self.network, stack=stack))
        weights, dtype = new.layers.init(0, rng)[0] | new.head.init(), self.preprocessor.dtype
        return replace(new, weights={name: array.astype(dtype) for name, array in weights.items()})

    def dataset(self, rows: Rows, targets: Targets, weights: Floats, n_jobs: Jobs = 1) -> Dataset:
        weights = weights.astype(self.preprocessor.dtype)
        return Dataset(rows.offsets, self.transform(rows, n_jobs), targets, weights)

    def objective(self, rows: Rows, data: Dataset, used: Ints | None = None) -> SupervisedObjective:
        """The loss on the `used` rows, or on all, of the data set that was made from `rows`."""
        used = np.arange(len(data.weights)) if used is None else used
        data = replace(data, linear_scores=self.linear_scores(rows))
        return SupervisedObjective(self.layers, self.blend, self.head, data, used)

    # Prediction.

    def read(self, estimator: object, X: Any) -> Sequences:
        return self.reader.read(estimator, X, self.preprocessor.also_reads)

    def predict(self, X: Sequences, n_jobs: Jobs) -> Floats:
        """A pooled network's logits, or a regressor's predictions: (sequences, outputs)."""
        return self.run(X, self.layers, "rows", n_jobs, self.head.decode).values

    def predict_steps(self, X: Sequences, n_jobs: Jobs, decode: Decode | None = None) -> Ragged:
        """What the head, or `decode`, makes of the scores at each step."""
        return self.run(X, self.layers, "tokens", n_jobs, decode or self.head.decode)

    def rnn_inputs(self, X: Sequences, n_jobs: Jobs) -> Ragged:
        return self.run(X, self.inputs, "tokens", n_jobs)

    def hidden_states(self, X: Sequences, n_jobs: Jobs) -> Ragged:
        return self.run(X, chain(self.inputs, self.stack.layers()), "tokens", n_jobs)

    def run(
        self, X: Sequences, layers: Layer, per: Per, n_jobs: Jobs, decode: Decode | None = None
    ) -> Ragged:
        """The output of some layers, a chunk of X at a time so that memory is bounded.

        With `decode`, the output is the network's scores, which are blended and then decoded.
        """
        # An encoder has threads of its own, and would take long to send to a worker.
        size, n_jobs = (CHUNK_WITH_ENCODER, 1) if self.preprocessor.encoder else (_CHUNK, n_jobs)
        pieces = (partial(self._run_chunk, x, layers, per, decode) for x in X.chunks(size))
        values, lengths = zip(*in_parallel(pieces, n_jobs), strict=True)
        return Ragged.from_lengths(np.concatenate(values), np.concatenate(lengths))

    def _run_chunk(
        self, X: Sequences, layers: Layer, per: Per, decode: Decode | None
    ) -> tuple[Array, Ints]:
        results = []
        with np.errstate(over="ignore", invalid="ignore"):
            rows = self.preprocessor.rows(X)
            inputs, linear = self.transform(rows), self.linear_scores(rows) if decode else []
            for batch in packed_batches(rows.offsets, max_tokens=self._tokens_per_batch):
                ctx = self._context(inputs, batch)
                is_long = per == "rows" and len(batch) == 1 and len(batch.tokens) > MAX_TOKENS
                if is_long and can_run_in_windows(layers):
                    offsets = np.append(batch.tokens[::_WINDOW], batch.tokens[-1] + 1)
                    outputs = run_in_windows(layers, offsets, partial(self._context, inputs))
                else:
                    outputs = ctx.run(layers)[0]
                outputs = decode(self.blended(outputs, linear, batch), ctx) if decode else outputs
                results.append((getattr(batch, per), outputs))
        indices, values = map(np.concatenate, zip(*results, strict=True))
        lengths = rows.lengths if per == "tokens" else np.ones(len(X), int)
        return values[np.argsort(indices)], lengths

    def blended(self, scores: Floats, linear_scores: list[Targets], batch: PackedBatch) -> Floats:
        return require_finite(self.blend(scores, [in_batch(own, batch) for own in linear_scores]))

    @property
    def _tokens_per_batch(self) -> int:
        """Prediction stores no activations, so a narrow network can take larger batches."""
        return max(_STATES_PER_BATCH // (self.stack.width + 8 * self.head.n_outputs), MAX_TOKENS)

    def _context(self, inputs: dict[str, Lookup], batch: PackedBatch) -> Context:
        weights = self.head.blended(self.weights, self.blend.network)
        return Context(weights, batch, Gathered(inputs, batch.tokens))
