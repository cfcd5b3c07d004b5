"""The outline of a fit on X and y, which the classifier, the regressor and the tagger share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import Tags

from skrnn._core.arrays import Array, Floats, object_array
from skrnn._core.callbacks import reported_fit
from skrnn._core.docstrings import shared_parameters
from skrnn._core.estimator import fitted_model
from skrnn._core.parameters import check_size
from skrnn._core.rules import Count, Fixed, Flag, Whole
from skrnn._features.base import Featurizer
from skrnn._features.series.numbers import GapFlags, Numbers
from skrnn._features.tables.tabular import SharedTokens, SparseRow, TabularFeatures
from skrnn._features.text.contextual import Contextual
from skrnn._features.text.vectors import Pretrained
from skrnn._features.text.words import Words
from skrnn._input.ambiguity import refuse_if_ambiguous
from skrnn._input.reader import Reader, materialised
from skrnn._input.records import RecordReader
from skrnn._input.rows import errors_in
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.targets import checked_weights
from skrnn._linear.base import HeadType, LinearModel
from skrnn._linear.blend import Blend
from skrnn._nn.stack import Stack
from skrnn._preprocessing.base import Preprocessor
from skrnn._preprocessing.series import SeriesPreprocessor
from skrnn._preprocessing.tables import SparsePreprocessor, TablePreprocessor
from skrnn._preprocessing.text import TextPreprocessor
from skrnn._training.base import TrainedRNN, Validation, with_attributes
from skrnn._training.batches import training_batches
from skrnn._training.dataset import Dataset, SupervisedObjective
from skrnn._training.folds import POOLED_FOLDS, Folds, Run
from skrnn._training.model import Model
from skrnn._training.networks import Network
from skrnn._training.recipes import Problem
from skrnn._training.rehearsal import Rehearsal
from skrnn._training.samples import Samples, TrainingSet
from skrnn._training.split import capped
from skrnn._training.trainer import Config, epoch_rng
from skrnn._training.validation import validation_score
from skrnn.text._encoders.encoding import Encoder
from skrnn.text.contextual import ContextualVectors
from skrnn.text.tokens import Tokenizer

_MAX_STATES = 1 << 26
"""The most states of a sequence, over its steps, units and layers. Training them takes 4 GB."""
_TOO_LONG = (
    "training keeps all of a sequence's hidden states in memory, so split it into shorter sequences"
)


@shared_parameters()
@dataclass(kw_only=True, repr=False, eq=False)
class SupervisedRNN(TrainedRNN[Model[HeadType]], ABC):
    """
    Parameters
    ----------
    bidirectional : bool, default=$
        Whether each layer processes the sequence both forward and backward.
    input_type : {"auto", "tokens", "features", "series", "channels_first"}, default=$
        How to interpret an array of numbers: as token ids, as single time steps of features, as
        series, or as aeon's and sktime's (n_samples, n_channels, n_steps). ``"auto"`` is
        ``"features"``, but refuses an X that looks like another form. See docs/input.md.
    pad_id : int or None, default=$
        The token id used for padding. It is removed wherever it occurs.

    Attributes
    ----------
    vocabulary_ : dict
        Maps each token in the vocabulary to its row in ``weights_["embedding"]``. It omits the
        words of only one sample: see `min_count`. Defined only after fitting on text or token ids.
    n_features_in_ : int
        The number of columns seen in `fit`. Defined only if X was a table of features.
    feature_names_in_ : ndarray of str
        The column names seen in `fit`. Defined only if X had column names.
    """

    bidirectional: Fixed[Flag] = True
    input_type: Fixed[Literal["auto", "tokens", "features", "series", "channels_first"]] = "auto"
    pad_id: Fixed[Whole | None] = None
    min_count: Literal["auto"] | Count = "auto"  # type: ignore[assignment]

    _folds: ClassVar[Folds] = POOLED_FOLDS

    # An estimator chooses its parts in these hooks, and its recipe in `_recipe`.

    @staticmethod
    @abstractmethod
    def _read_y(y: Any, sequences: Sequences) -> Array:
        """y as an array with an entry for each sequence."""

    @abstractmethod
    def _head(self, y: Array, weights: Floats, classes: Any, earlier: HeadType | None) -> HeadType:
        """The head for y, given any listed `classes` and the head so far. Set `classes_` here."""

    @abstractmethod
    def _network(self, stack: Stack, head: HeadType) -> Network: ...

    def _reader(self, X: Any) -> Reader:
        return Reader(self.input_type, self.pad_id)

    def _preprocessor(self, reader: Reader, sequences: Sequences) -> Preprocessor:
        kind, rows = sequences.kind, sequences.rows
        if kind is Kind.FEATURES:
            raise ValueError(
                f"{type(self).__name__} does not take dicts or lists of token features. Pass the "
                "texts, lists of tokens, or numeric sequences."
            )
        tokenizer, encoder = Tokenizer.from_parameters(self), self._encoder(kind)
        if kind is Kind.NUMERIC:
            return SeriesPreprocessor(rows[0].dtype.name)
        if issparse(rows):
            return SparsePreprocessor(rows.dtype.name)
        if kind is Kind.TABLE:
            return TablePreprocessor(tokenizer, None, rows.dtype.name, list(range(rows.shape[1])))
        if isinstance(reader, RecordReader):
            return TablePreprocessor.of(reader, tokenizer, encoder)
        return TextPreprocessor(tokenizer, encoder)

    def _as_sequences(
        self, samples: Samples, preprocessor: Preprocessor, earlier: Model | None
    ) -> Samples:
        """The samples as the network learns from them, where one may become several."""
        return samples

    def _featurizers(self, model: Model[HeadType], sequences: Sequences) -> list[Featurizer]:
        """`model` has its reader, its preprocessor and its head."""
        preprocessor, dtype = model.preprocessor, model.preprocessor.dtype
        vectors = self._vectors(sequences.kind)
        if preprocessor.has_tokens:
            return [Words(model.tokenizer, self.embedding_size), *vectors]
        if sequences.kind is Kind.NUMERIC:
            return [Numbers.empty(sequences.rows[0].shape[1], dtype), GapFlags()]
        return [SparseRow(self.embedding_size, dtype)] if issparse(sequences.rows) else []

    def _linear_models(self, model: Model[HeadType], sequences: Sequences) -> list[LinearModel]:
        return []

    def _needs_linear_models(self, data: Problem, config: Config) -> bool:
        """False drops them for good."""
        return True

    def _needs_held_out_scores(self, model: Model[HeadType]) -> bool:
        return False

    def _measured(self, model: Model[HeadType], data: TrainingSet, held: Any) -> dict[str, Any]:
        """The fitted attributes that those scores decide, of which `_model` is one."""
        return {"_model": model}

    def _encoder(self, kind: Kind, depth: float = 1.0) -> Encoder | None:
        """`depth` is the fraction of an encoder's layers that its ``layer="auto"`` runs."""
        vectors = self.embeddings
        return vectors._encoder(kind, depth) if isinstance(vectors, ContextualVectors) else None

    def _vectors(self, kind: Kind, **options: Any) -> list[Featurizer]:
        """The featurizer of any `embeddings`. `options` are for `Contextual`."""
        if isinstance(self.embeddings, ContextualVectors):
            return [Contextual(**options)]
        return [*Pretrained.of(self.embeddings, kind)]

    def hidden_states(self, X: Any) -> Array:
        """Return an object array of the top layer's hidden states in each sequence.

        Each has shape (n_steps, n_directions * hidden_size), with the forward units first.
        """
        model = fitted_model(self)
        sequences = model.read(self, X)
        states = model.hidden_states(sequences, self.n_jobs)
        return object_array(model.preprocessor.for_each_step(states, sequences))

    @property
    def blend_(self) -> dict[str, Any]:
        blend = fitted_model(self).blend
        network = np.asarray(blend.network).item() if np.size(blend.network) == 1 else blend.network
        return {"network": network, "linear": float(sum(blend.linear))}

    @property
    def vocabulary_(self) -> dict[Any, int]:
        if (words := fitted_model(self).featurizer(Words)) is None:
            raise AttributeError("vocabulary_ is only available after fitting on text or ids.")
        return words.embedding_rows()

    @reported_fit
    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        classes: Any = None,
        partial: bool = False,
    ) -> Self:
        earlier = self._begin(partial)
        if (X_val is None) != (y_val is None):
            raise ValueError("Pass both X_val and y_val, or neither.")
        if earlier and isinstance(earlier.reader, RecordReader):
            earlier = replace(earlier, reader=earlier.reader.settled_by(X))
        reader = earlier.reader if earlier else self._reader(X)
        sequences = (earlier or reader).read(self, X)
        read = sequences, self._read_y(y, sequences), checked_weights(sample_weight, len(sequences))
        samples = Samples(*read, "partial_fit" if partial else "fit", classes)
        if self.input_type == "auto" and not earlier:
            refuse_if_ambiguous(sequences, self.pad_id, hasattr(self, "feature_names_in_"))
        preprocessor = earlier.preprocessor if earlier else self._preprocessor(reader, sequences)
        preprocessor = preprocessor.fit(sequences, samples.y, samples.weights)
        samples = self._as_sequences(samples, preprocessor, earlier)
        model = self._model_for(samples, reader, preprocessor, earlier)

        data = self._distinct_rows(model, samples)
        n_earlier = self._history.n_rows
        rehearsal = Rehearsal.of(earlier, n_earlier, model, data, partial) if earlier else None
        problem = replace(self._problem(data, model, earlier), is_rehearsed=bool(rehearsal))
        config = self._plan(model, problem, partial, X_val is not None)
        if model.linear_models and not self._needs_linear_models(problem, config):
            model = model.as_trained()
        if earlier or partial:
            model = model.with_unmeasured_rows(n_earlier, problem.n_rows)
        if config.early_stopping and X_val is None:
            data = self._with_holdout(data, config.validation_fraction)

        update_weight = self._history.update_weight(problem.n_rows)
        model = replace(model, head=model.head.fit(data.targets, update_weight))
        planned = with_attributes(self, **self.training_params_)
        model = model.fit_inputs(data.rows, planned, update_weight)
        run = Run(model, config, self._history.seed, update_weight, self._folds, rehearsal)
        given = {"X": X, "y": y, "sample_weight": sample_weight, "X_val": X_val, "y_val": y_val}
        self._train_and_measure(run, samples, data, given)
        return self

    def _train_and_measure(
        self, run: Run, samples: Samples, data: TrainingSet, given: dict[str, Any]
    ) -> None:
        """Fit all that learns from the targets, and then whatever held-out scores decide."""
        validates = given["X_val"] is not None or data.is_held.any()
        is_measured = samples.purpose == "fit" and self._needs_held_out_scores(run.model)
        is_measured &= not run.rehearsal  # these rows are not like those to come
        of_folds = None
        if is_measured and data.n_targets <= run.folds.max_for_folds:
            if run.model.linear_models or not validates:
                of_folds = run.cross_validated(data)
        elif is_measured and not validates:
            data = data.with_holdout(run.folds.held_fraction(data.n_targets), run.seed)
        model, inputs, objective = run.prepared(data)

        held = validation = None
        if given["X_val"] is not None:
            held, validation = self._on_validation_set(model, given["X_val"], given["y_val"])
        elif data.is_held.any():
            is_weighted = given["sample_weight"] is not None
            held, validation = self._on_held_out(model, samples, data, inputs, is_weighted)

        def finish(trained: Model[HeadType]) -> dict[str, Any]:
            if of_folds:
                return self._measured(trained, data, run.with_copies(of_folds, trained, data))
            if held and is_measured:
                return self._measured(trained, data, run.folds.scores(held, trained, data))
            return {"_model": trained}

        validation = validation if validates else None
        self._train(model, objective, run.config, len(data.weights), validation, finish, **given)
        if data.is_held.any():
            self._model = self._model.fit_targets(data, run.update_weight, self.n_jobs, held=True)

    def _model_for(
        self, samples: Samples, reader: Reader, preprocessor: Preprocessor, earlier: Model | None
    ) -> Model[HeadType]:
        """A new model; or the earlier one, to which a warm start adds any new outputs in y."""
        sequences, y = samples.sequences, samples.y
        if earlier:
            may_add, n_rows = samples.purpose == "fit", self._history.n_rows
            model = earlier.with_new_classes(y, n_rows) if may_add else earlier
            if model is not earlier:  # the optimiser's moments have the old shapes
                self._history = replace(self._history, state=None)
            head = self._head(y, samples.weights, samples.classes, model.head)
            return replace(model, preprocessor=preprocessor, head=head)
        head = self._head(y, samples.weights, samples.classes, None)
        network = self._network(self._stack(self.bidirectional), head)
        model = Model(reader.fitted_to(sequences), preprocessor, [], network, head, [])
        featurizers = self._featurizers(model, sequences)
        if isinstance(preprocessor, TablePreprocessor):
            featurizers += [SharedTokens()] * (len(preprocessor.texts) > 1)
            featurizers.append(TabularFeatures.of(preprocessor, self.embedding_size))
        linear = self._linear_models(model := replace(model, featurizers=featurizers), sequences)
        blend = Blend.prior([each.prior_odds for each in linear], n_rows=0)
        return replace(model, linear_models=linear, blend=blend)

    def _distinct_rows(self, model: Model[HeadType], samples: Samples) -> TrainingSet:
        targets, class_weights = model.head.encode(samples.y)
        rows = model.preprocessor.rows(samples.sequences, self.n_jobs)
        origins = None if self.min_count == 1 else samples.origins()
        data = TrainingSet.of(rows, targets, samples.weights * class_weights, origins)
        lengths, stack = data.rows.lengths, model.stack
        limit = _MAX_STATES // (stack.width * stack.n_layers)
        check_size(lengths.max(), limit, f"steps in X[{data.indices[lengths.argmax()]}]", _TOO_LONG)
        mean_weight = float(capped(data.weights).mean())
        self._history = self._history.with_mean_weight(len(lengths), mean_weight)
        return replace(data, weights=data.weights / self._history.mean_weight)

    def _problem(self, data: TrainingSet, model: Model, earlier: Model | None) -> Problem:
        rows, lengths, n_outputs = data.rows, data.rows.lengths, model.head.n_outputs
        n_rows, embedded = len(lengths), (rows.tokens, rows.token_features, rows.sparse)
        return Problem(
            n_rows,
            int(lengths.sum()),
            n_outputs,
            lambda size: len(training_batches(lengths, np.arange(n_rows), size, epoch_rng(0))),
            self.n_shards,
            has_embedding=any(part is not None for part in embedded),
            has_pretrained_vectors=self.embeddings is not None,
            adds_outputs=earlier is not None and earlier.head.n_outputs < n_outputs,
            rows_recur=data.rows_recur,
        )

    def _with_holdout(self, data: TrainingSet, fraction: float) -> TrainingSet:
        data = data.with_holdout(fraction, self._history.seed)
        if not data.is_held.any() and self.early_stopping != "auto":
            raise ValueError(
                f"Early stopping needs a validation set, but none of the {len(data.weights)} "
                "distinct samples can be held out while keeping every class in the training set. "
                "Pass X_val and y_val, or set early_stopping=False."
            )
        self.training_params_["early_stopping"] = bool(data.is_held.any())
        return data

    def _on_held_out(
        self, model: Model, samples: Samples, data: TrainingSet, inputs: Dataset, is_weighted: bool
    ) -> tuple[SupervisedObjective, Validation]:
        """An earlier fit may have seen these rows. So they get out-of-fold features, and the
        network is blended with linear models that have seen only this call's other rows."""
        model, rows = model.out_of_fold(), data.indices_of(held=True)
        if self._history.n_rows and model.linear_models and not model.baseline:
            # A model of an earlier release may have only the first of today's.
            fresh = self._linear_models(model, samples.sequences)[: len(model.linear_models)]
            model = replace(model, linear_models=fresh).fit_linear(data, False, update_weight=1.0)
        held = model.objective(data.rows, inputs, rows)
        X, y = samples.as_given(data.indices[rows], model.reader)
        weights = data.weights[rows] if is_weighted else None
        return held, validation_score(held, self.scoring, model, X, y, weights)

    def _on_validation_set(
        self, model: Model[HeadType], X: Any, y: Any
    ) -> tuple[SupervisedObjective, Validation]:
        """The loss leaves out the samples whose labels the model cannot give."""
        with errors_in("X_val and y_val"):
            sequences = replace(model.read(self, X := materialised(X)), name="X_val")
            y = self._read_y(y, sequences)
            samples = Samples(sequences, y, np.ones(len(sequences)), "validation", None)
            samples = self._as_sequences(samples, model.preprocessor, model)
            targets, weights = model.head.encode(samples.y, validation=True)
            if not len(known := np.flatnonzero(weights)):
                raise ValueError(
                    "no validation sample has both a positive weight and labels that also occur "
                    "in y."
                )
            rows = model.preprocessor.rows(samples.sequences[known])
            held = model.objective(rows, model.dataset(rows, targets[known], weights[known]))
        return held, validation_score(held, self.scoring, model, X, y)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags
