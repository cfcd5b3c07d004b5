"""The outline of a fit on X and y, which the classifier, the regressor and the tagger share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import Tags

from skrnn._core.arrays import Array, Bools, Floats, Ints, Targets, object_array
from skrnn._core.callbacks import reported_fit
from skrnn._core.estimator import fitted_model
from skrnn._core.limits import check_size
from skrnn._core.rules import Fixed, Flag, Whole
from skrnn._features.base import Featurizer
from skrnn._features.series.gaps import GapFlags
from skrnn._features.series.numbers import Numbers
from skrnn._features.tables.sparse import SparseRow
from skrnn._features.tables.tabular import TabularFeatures
from skrnn._features.text.contextual import Contextual
from skrnn._features.text.learned_lexicon import LearnedLexicon
from skrnn._features.text.vectors import Pretrained
from skrnn._features.text.words import Words
from skrnn._input.ambiguity import warn_if_ambiguous
from skrnn._input.reader import Reader, materialised
from skrnn._input.records import RecordReader
from skrnn._input.rows import errors_in
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.targets import checked_weights
from skrnn._linear.base import HeadType, LinearModel
from skrnn._nn.stack import Stack
from skrnn._preprocessing.base import Preprocessor
from skrnn._preprocessing.rows import Rows
from skrnn._preprocessing.series import SeriesPreprocessor
from skrnn._preprocessing.tables import SparsePreprocessor, TablePreprocessor
from skrnn._preprocessing.text import TextPreprocessor
from skrnn._training.base import TrainedRNN, Validation
from skrnn._training.batches import training_batches
from skrnn._training.model import Model
from skrnn._training.networks import Network
from skrnn._training.overlap import contiguous_holdout
from skrnn._training.recipes import Problem
from skrnn._training.samples import Samples
from skrnn._training.split import capped, capped_by_input, hold_out_rows, merge_duplicates
from skrnn._training.trainer import Config, epoch_rng
from skrnn._training.validation import by_loss, by_scorer, validation_objective
from skrnn.text._encoders.encoding import Encoder
from skrnn.text.contextual import ContextualVectors
from skrnn.text.parameters import TextParameters
from skrnn.text.tokens import Tokenizer

_MAX_STATES = 1 << 26
"""The most states of a sequence, over its steps, units and layers. Training them takes 4 GB."""


@dataclass(kw_only=True, repr=False, eq=False)
class SupervisedRNN(TrainedRNN[Model[HeadType]], ABC):
    """
    Parameters
    ----------
    bidirectional : bool, default=$
        Whether each layer processes the sequence both forward and backward.
    input_type : {"auto", "tokens", "features", "series", "channels_first"}, default=$
        How to interpret an array of numbers. In a 2-D array, each row is a sequence of token ids
        (``"tokens"``), a single time step of features (``"features"``), or a series with one time
        step per column (``"series"``). ``"auto"`` is ``"features"``, with a warning if all the
        values are integers. ``"channels_first"`` is for series of shape (n_samples, n_channels,
        n_steps), as in aeon and sktime.
    pad_id : int or None, default=$
        The token id used for padding. It is removed wherever it occurs.

    Attributes
    ----------
    vocabulary_ : dict
        Maps each token in the vocabulary to its row in ``weights_["embedding"]``. Defined only
        after fitting on text or token ids.
    n_features_in_ : int
        The number of columns seen in `fit`. Defined only if X was a table of features.
    feature_names_in_ : ndarray of str
        The column names seen in `fit`. Defined only if X had column names.
    """

    bidirectional: Fixed[Flag] = True
    input_type: Fixed[Literal["auto", "tokens", "features", "series", "channels_first"]] = "auto"
    pad_id: Fixed[Whole | None] = None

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

    def _preprocessor(
        self, reader: Reader, samples: Samples, earlier: Model | None
    ) -> Preprocessor:
        if earlier:
            return earlier.preprocessor
        kind, rows = samples.sequences.kind, samples.sequences.rows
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
            return TablePreprocessor.of(reader.column_types, tokenizer, encoder)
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
        """Return the top layer's hidden state at each time step.

        Parameters
        ----------
        X : array-like of length n_samples
            The input samples, of the same kind as in `fit`.

        Returns
        -------
        states : ndarray of shape (n_samples,), dtype object
            For each sequence, an array of shape (n_steps, n_directions * hidden_size), with the
            forward direction's units first.
        """
        model = fitted_model(self)
        sequences = model.read(self, X)
        states = model.hidden_states(sequences, self.n_jobs)
        return object_array(model.preprocessor.for_each_step(states, sequences))

    @property
    def vocabulary_(self) -> dict[Any, int]:
        if (words := fitted_model(self).featurizer(Words)) is None:
            raise AttributeError(
                "vocabulary_ is only available after fitting on text or token ids."
            )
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
        reader = earlier.reader if earlier else self._reader(X)
        sequences = earlier.read(self, X) if earlier else reader.read(self, X)
        read = sequences, self._read_y(y, sequences), checked_weights(sample_weight, len(sequences))
        samples = Samples(*read, "partial_fit" if partial else "fit", classes)
        preprocessor = self._preprocessor(reader, samples, earlier)
        samples = self._as_sequences(samples, preprocessor, earlier)
        model = self._model_for(samples, reader, preprocessor, earlier)

        rows = preprocessor.rows(samples.sequences, self.n_jobs, bool(self.verbose))
        targets, class_weights = model.head.encode(samples.y)
        distinct, weights = merge_duplicates(rows.hashes, targets, samples.weights * class_weights)
        rows, targets = rows[distinct], targets[distinct]
        _check_lengths(model.stack, rows.lengths, distinct)
        self._history = self._history.with_mean_weight(len(distinct), float(capped(weights).mean()))
        weights = weights / self._history.mean_weight

        problem = self._problem(rows, model, earlier, partial)
        config = self._plan(model, problem, partial, X_val is not None)
        held = self._held_out(rows, targets, weights, config, X_val)
        capped_weights = capped_by_input(weights, rows.hashes)
        update_weight = self._history.update_weight(len(distinct))

        def with_targets(model: Model[HeadType], of_rows: Bools) -> Model[HeadType]:
            model = model.fit_targets(rows, targets, capped_weights * of_rows, self.n_jobs)
            return model.fit_linear(rows, targets, capped_weights * of_rows, update_weight)

        model = replace(model, head=model.head.fit(targets, update_weight))
        model = with_targets(model.fit_inputs(rows, self._text_parameters(), update_weight), ~held)
        if not earlier:
            model = model.initialised(rows, config.max_steps, epoch_rng(self._history.seed))
        data = model.out_of_fold().dataset(rows, targets, weights, self.n_jobs)
        objective = model.as_trained().objective(rows, data, np.flatnonzero(~held))

        validation = None if X_val is None else self._validation_on(model, X_val, y_val)
        if held.any():
            unseen = model.out_of_fold()
            if earlier and not any(each.is_baseline for each in model.linear_models):
                # An earlier fit may have shown these rows to the linear models too.
                unseen = replace(unseen, linear_models=self._linear_models(model, sequences))
                unseen = unseen.fit_linear(rows, targets, capped_weights * ~held, 1.0)
            if self.scoring == "loss":
                validation = by_loss(unseen.objective(rows, data, np.flatnonzero(held)))
            else:
                shown = samples.as_given(distinct[held], model.reader)
                held_weights = None if sample_weight is None else weights[held]
                validation = by_scorer(self.scoring, unseen, *shown, held_weights)

        given = {"X": X, "y": y, "sample_weight": sample_weight, "X_val": X_val, "y_val": y_val}
        self._train(model, objective, config, len(distinct), validation, **given)
        if held.any():
            self._model = with_targets(self._model, held)
        return self

    def _model_for(
        self, samples: Samples, reader: Reader, preprocessor: Preprocessor, earlier: Model | None
    ) -> Model[HeadType]:
        """A new model; or the earlier one, to which a warm start adds any new outputs in y."""
        sequences, y = samples.sequences, samples.y
        if earlier:
            model = earlier.with_new_classes(y) if samples.purpose == "fit" else earlier
            if model is not earlier:  # the optimiser's moments have the old shapes
                self._history = replace(self._history, state=None)
            head = self._head(y, samples.weights, samples.classes, model.head)
            return replace(model, preprocessor=preprocessor, head=head)
        head = self._head(y, samples.weights, samples.classes, None)
        if self.input_type == "auto":
            warn_if_ambiguous(sequences)
        network = self._network(self._stack(self.bidirectional), head)
        model = Model(reader.fitted_to(sequences), preprocessor, [], network, head, [])
        featurizers = self._featurizers(model, sequences)
        if isinstance(preprocessor, TablePreprocessor):
            featurizers = [*featurizers, TabularFeatures.of(preprocessor, self.embedding_size)]
        linear_models = self._linear_models(model, sequences)
        return replace(model, featurizers=featurizers, linear_models=linear_models)

    def _problem(self, rows: Rows, model: Model, earlier: Model | None, partial: bool) -> Problem:
        lengths, n_outputs = rows.lengths, model.head.n_outputs
        n_rows, everything = len(lengths), np.arange(len(lengths))
        # One epoch could not teach a new output, but the learned lexicon needs none.
        adds_outputs = earlier is not None and earlier.head.n_outputs < n_outputs
        needs_full_fit = adds_outputs and not model.featurizer(LearnedLexicon)
        is_small = self._history.is_small_warm_start(n_rows) and not needs_full_fit
        return Problem(
            n_rows,
            int(lengths.sum()),
            n_outputs,
            lambda size: len(training_batches(lengths, everything, size, epoch_rng(0))),
            self.n_shards,
            has_embedding=any(
                x is not None for x in (rows.tokens, rows.token_features, rows.sparse)
            ),
            has_pretrained_vectors=self.embeddings is not None,
            is_incremental=partial or is_small,
            adds_outputs=adds_outputs,
        )

    def _text_parameters(self) -> TextParameters:
        settings = vars(self) | self.training_params_
        return TextParameters(**{each.name: settings[each.name] for each in fields(TextParameters)})

    def _held_out(
        self, rows: Rows, targets: Targets, weights: Floats, config: Config, X_val: Any
    ) -> Bools:
        if X_val is not None or not config.early_stopping:
            return np.zeros(len(weights), bool)
        fraction, seed = config.validation_fraction, self._history.seed
        held = hold_out_rows(rows.hashes, targets, weights, fraction, seed)
        if not held.any() and self.early_stopping != "auto":
            raise ValueError(
                f"Early stopping needs a validation set, but none of the {len(held)} distinct "
                "samples can be held out while keeping every class in the training set. Pass "
                "X_val and y_val, or set early_stopping=False."
            )
        self.training_params_["early_stopping"] = bool(held.any())
        return contiguous_holdout(held, rows.hashes, targets)

    def _validation_on(self, model: Model[HeadType], X: Any, y: Any) -> Validation:
        with errors_in("X_val and y_val"):
            sequences = replace(model.read(self, X := materialised(X)), name="X_val")
            y = self._read_y(y, sequences)
            samples = Samples(sequences, y, np.ones(len(sequences)), "validation")
            held = validation_objective(
                model, self._as_sequences(samples, model.preprocessor, model)
            )
        return (
            by_loss(held) if self.scoring == "loss" else by_scorer(self.scoring, model, X, y, None)
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        return tags


def _check_lengths(stack: Stack, lengths: Ints, rows: Ints) -> None:
    limit, longest = _MAX_STATES // (stack.width * stack.n_layers), lengths.argmax()
    reason = (
        "training keeps all of a sequence's hidden states in memory, so split it into shorter "
        "sequences"
    )
    check_size(lengths[longest], limit, f"steps in X[{rows[longest]}]", reason)
