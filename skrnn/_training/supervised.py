"""The outline of a fit on X and y, which the classifier, the regressor and the tagger share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import Tags

from skrnn._core.arrays import Array, Bools, Floats, Hashes, Ints, Targets, object_array
from skrnn._core.callbacks import reported_fit
from skrnn._core.estimator import fitted_model
from skrnn._core.limits import check_size
from skrnn._core.rules import Fixed, Flag, Whole
from skrnn._features.base import Featurizer, Featurizers
from skrnn._features.contextual import Contextual
from skrnn._features.gaps import GapFlags
from skrnn._features.numbers import Numbers
from skrnn._features.sparse import SparseRow
from skrnn._features.vectors import Pretrained
from skrnn._features.words import Words
from skrnn._input.ambiguity import warn_if_ambiguous
from skrnn._input.reader import Reader
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.targets import checked_weights
from skrnn._nn.layer import chain
from skrnn._nn.stack import Stack
from skrnn._training.base import TrainedRNN
from skrnn._training.call import Call
from skrnn._training.model import HeadType, Model
from skrnn._training.networks import Network
from skrnn._training.overlap import as_a_block
from skrnn._training.split import capped, capped_by_input, hold_out, merge_duplicates
from skrnn._training.trainer import epoch_rng
from skrnn._training.validation import on_held_out_rows, on_validation_set
from skrnn.text.contextual import ContextualVectors
from skrnn.text.tokens import Tokenizer

_MAX_STATES = 1 << 26
"""Of one sequence, over its steps, units and layers. Training on that many takes about 4 GB."""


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

    # An estimator supplies these four things, and what "auto" means to it, in `_auto`.

    @staticmethod
    @abstractmethod
    def _read_y(y: Any, sequences: Sequences) -> Array:
        """y as an array with an entry for each sequence."""

    @abstractmethod
    def _head(self, y: Array, weights: Floats, classes: Any, earlier: HeadType | None) -> HeadType:
        """The head for y, given any listed `classes` and the head so far. Set `classes_` here."""

    @abstractmethod
    def _network(self, stack: Stack) -> Network: ...

    def _featurizers(self, sequences: Sequences) -> Featurizers:
        if sequences.kind is Kind.FEATURES:
            raise ValueError(
                f"{type(self).__name__} does not take dicts or lists of token features. Pass the "
                "texts, lists of tokens, or numeric sequences."
            )
        vectors = self._pretrained(sequences.kind)
        if issparse(sequences.rows):
            return (SparseRow(self.embedding_size, sequences.rows.dtype.name),)
        if sequences.kind in (Kind.NUMERIC, Kind.TABLE):
            return Numbers.for_steps(sequences.rows[0]), GapFlags()
        return Words(Tokenizer.from_parameters(self), self.embedding_size), *vectors

    def _pretrained(
        self, kind: Kind, depth: float = 1.0, **options: Any
    ) -> Sequence[Featurizer[Any]]:
        """`depth` is the share of an encoder's layers that its ``layer="auto"`` runs, and `options`
        are for `Contextual`."""
        if isinstance(self.embeddings, ContextualVectors):
            return [Contextual(self.embeddings._encoder(kind, depth), **options)]
        return Pretrained.of(self.embeddings, kind)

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
        sequences, layers = model.read(self, X), chain(model.inputs, model.stack.layers())
        states = model.run(sequences, layers, "tokens", self.n_jobs)
        return object_array(model.featurizers[0].for_each_step(states, sequences))

    @property
    def vocabulary_(self) -> dict[Any, int]:
        words = fitted_model(self).featurizers[0]
        if not isinstance(words, Words):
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
        sequences = reader.read(self, X)
        y = self._read_y(y, sequences)
        weights = checked_weights(sample_weight, len(y))
        earlier, adds_outputs = (earlier, False) if partial else self._grown(earlier, y)
        head = self._head(y, weights, classes, earlier.head if earlier else None)
        targets, class_weights = head.encode(y)
        model = earlier or self._new_model(reader, sequences, head)

        column = model.training_column(sequences, self.n_jobs, bool(self.verbose))
        rows, weights = merge_duplicates(column.row_hashes, targets, weights * class_weights)
        hashes, column, targets = column.row_hashes[rows], column[rows], targets[rows]
        _check_lengths(model.stack, np.diff(column.offsets), rows)
        size = len(rows), int(column.offsets[-1])
        call = self._count_call(partial, X_val is not None, *size, adds_outputs)
        auto = self._auto(model, call)
        weights = self._in_typical_rows(weights, call)
        held = self._held_out(hashes, targets, weights, auto.holds_out(self, call))
        evidence = capped_by_input(weights, hashes)

        model = replace(model, head=head.fit(targets, call.share_of_scale))
        model = model.fit_inputs(column, auto.text_parameters(self), call.share_of_scale)
        model = model.fit_targets(column, targets, evidence * ~held, self.n_jobs)
        if not earlier:
            model = model.initialised(column, auto.max_steps, epoch_rng(self._run.seed))
        objective = model.out_of_fold().objective(column, targets, weights, self.n_jobs)

        validation = None
        if X_val is not None:
            validation = on_validation_set(self, model, X_val, y_val, self._read_y)
        elif held.any():
            shown = sequences[rows[held]], y[rows[held]]
            held_weights = None if sample_weight is None else weights[held]
            validation = on_held_out_rows(self, objective.on(held), *shown, held_weights)
        given = {"X": X, "y": y, "sample_weight": sample_weight, "X_val": X_val, "y_val": y_val}
        self._train(model, objective.on(~held), validation, call, **given)
        if held.any():
            self._model = self._model.fit_targets(column, targets, evidence * held, self.n_jobs)
        return self

    def _grown(self, model: Model | None, y: Array) -> tuple[Model | None, bool]:
        """A warm start's model with any outputs that y adds, and whether they need training."""
        if model is None or (grown := model.with_outputs_for(y)) is model:
            return model, False
        self._run = replace(self._run, state=None)  # whose moments have the old shapes
        return grown, not any(each.counts_targets for each in grown.featurizers)

    def _reader(self, X: Any) -> Reader:
        return Reader(self.input_type, self.pad_id)

    def _new_model(self, reader: Reader, sequences: Sequences, head: HeadType) -> Model[HeadType]:
        if self.input_type == "auto":
            warn_if_ambiguous(sequences)
        network = self._network(self._stack(self.bidirectional))
        return Model(reader.fitted_to(sequences), self._featurizers(sequences), network, head, {})

    def _in_typical_rows(self, weights: Floats, call: Call) -> Floats:
        """The unit is the mean over every call so far, so a call on one row keeps its weight."""
        mean = self._run.mean_weight
        mean += call.share * (float(capped(weights).mean()) - mean)
        self._run = replace(self._run, mean_weight=mean)
        return weights / mean

    def _held_out(self, hashes: Hashes, targets: Targets, weights: Floats, wanted: bool) -> Bools:
        if not wanted:
            return np.zeros(len(hashes), bool)
        held = hold_out(hashes, targets, weights, self.validation_fraction, self._run.seed)
        if not held.any() and self.early_stopping != "auto":
            raise ValueError(
                f"Early stopping needs a validation set, but none of the {len(hashes)} distinct "
                "samples can be held out while keeping every class in the training set. Pass "
                "X_val and y_val, or set early_stopping=False."
            )
        return as_a_block(held, hashes, targets)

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
