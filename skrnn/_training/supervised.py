"""The outline of a fit on X and y, which the classifier, the regressor and the tagger share."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skrnn._core.arrays import Array, Floats, Ints
from skrnn._core.callbacks import with_callbacks
from skrnn._core.estimator import all_or_nothing
from skrnn._core.limits import check_size
from skrnn._core.parameters import Flag, Whole
from skrnn._core.ragged import Ragged, object_array
from skrnn._input.reader import Reader, materialised, warn_if_ambiguous
from skrnn._input.sequences import Sequences
from skrnn._nn.dropout import Training
from skrnn._nn.packing import PackedBatch
from skrnn._nn.stack import Stack
from skrnn._nn.types import Gradients
from skrnn._training.base import TrainedRNN, Validation
from skrnn._training.batches import prediction_batches, training_batches
from skrnn._training.encoders import Encoder, TextEncoder, new_encoder
from skrnn._training.examples import Encoded, Examples, checked_weights
from skrnn._training.network import Network
from skrnn.text.vectors import WordVectors

_MOST_STATES = 1 << 26
"""Of one sequence, over its steps, units and layers. Training on that many takes about 4 GB."""


@dataclass(frozen=True)
class TrainingSet:
    data: Encoded
    batch_size: int
    total_weight: float

    def batches(self, rng: np.random.Generator) -> list[Ints]:
        return training_batches(self.data.steps.lengths, self.data.rows, self.batch_size, rng)

    def gradients(
        self, network: Network, batch: Ints, training: Training
    ) -> tuple[float, Gradients]:
        return network.loss(self.data, PackedBatch(self.data.steps.offsets, batch), training)

    def part(self, batches: list[Ints]) -> tuple[Self, list[Ints]]:
        rows = Ragged.from_rows(batches)
        data = self.data.only(rows.values)
        return replace(self, data=data), list(rows.with_values(data.rows))


def _check_lengths(stack: Stack, lengths: Ints, places: Ints) -> None:
    check_size(
        lengths.max(),
        _MOST_STATES // (stack.width * stack.n_layers),
        f"steps in X[{places[lengths.argmax()]}]",
        "training holds all of a sequence's states at once, so cut it into parts",
    )


def _total_weight(network: Network, data: Encoded) -> float:
    return float(network.loss_weights(data)[data.rows].sum())


def _mean_loss(network: Network, data: Encoded) -> float:
    batches = prediction_batches(data.steps.offsets, data.rows)
    total = sum(network.loss(data, batch, None)[0] for batch in batches)
    return total / _total_weight(network, data)


@dataclass(kw_only=True, repr=False, eq=False)
class SupervisedRNN(TrainedRNN):
    """
    Parameters
    ----------
    bidirectional : bool, default=$
        Whether each layer also reads the sequence backward.
    input_type : {"auto", "tokens", "features", "series"}, default=$
        How to read a table of numbers: as rows of token ids, as one step of features a row, or
        as a step for each column. "auto" is "features", with a warning if all are whole numbers.
    pad_id : int or None, default=$
        A token id to remove wherever it stands.

    Attributes
    ----------
    vocabulary_ : dict
        Each known token's row in ``weights_["embedding"]``, if X held text or ids.
    word_vectors_ : WordVectors
        The learned embedding of each known word, if X held text.
    n_features_in_ : int
        The width of X, if it was a table of features.
    feature_names_in_ : ndarray of str
        The names of that table's columns, if it had any.
    """

    bidirectional: Flag = True
    input_type: Literal["auto", "tokens", "features", "series"] = "auto"
    pad_id: Whole | None = None

    def hidden_states(self, X: Any) -> Array:
        """Return the top layer's state at each step.

        Returns
        -------
        ndarray of shape (n_samples,), dtype object
            For each sequence, an array of shape (n_steps, n_directions * hidden_size), with the
            forward direction's units first.
        """
        sequences = self._read(X)
        states = self._model.for_each_token(sequences, self._model.states, self.n_jobs)
        return object_array(list(states))

    @property
    def vocabulary_(self) -> dict[Any, int]:
        check_is_fitted(self)
        if not isinstance(self._model.encoder, TextEncoder):
            raise AttributeError("vocabulary_ exists only after a fit on text or token ids.")
        return self._model.encoder.rows_of_words()

    @property
    def word_vectors_(self) -> WordVectors:
        rows = {word: row for word, row in self.vocabulary_.items() if isinstance(word, str)}
        if not rows:
            raise AttributeError("word_vectors_ exists only after a fit on text.")
        return WordVectors(rows, self._model.weights["embedding"][list(rows.values())])

    def _stack_inputs(self, X: Any) -> Ragged:
        sequences = self._read(X)
        return self._model.for_each_token(sequences, self._model.inputs, self.n_jobs)

    def _read(self, X: Any) -> Sequences:
        check_is_fitted(self)
        return self._model.reader.read(self, X)

    @all_or_nothing
    @with_callbacks
    def _learn(
        self,
        X: Any,
        y: Any,
        *,
        partial: bool,
        sample_weight: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        classes: Any = None,
    ) -> None:
        network: Network | None = self._begin(partial)
        if (X_val is None) != (y_val is None):
            raise ValueError("Pass both X_val and y_val, or neither.")
        reader = network.reader if network else Reader(self.input_type, self.pad_id)
        sequences = reader.read(self, X)
        if network is None and self.input_type == "auto":
            warn_if_ambiguous(sequences)
        y = self._checked_y(y, sequences)
        self._note_targets(y, classes, is_first=network is None, partial=partial)
        weights = self._row_weights(y, sample_weight, partial)

        encoder = network.encoder if network else self._new_encoder(sequences)
        examples = self._normalised(self._examples(encoder, sequences, y, weights).distinct())
        if network is None:
            network = self._new_network(
                examples, reader=reader.having_seen(sequences), encoder=encoder,
                stack=self._new_stack(), weights={},
            )  # fmt: skip
        held = np.zeros(len(examples), bool)
        if X_val is None and not partial and self._should_hold_out(len(examples)):
            held = self._held_out(examples)
        # The held-out labels are counted only once they have done their job.
        network = network.grown(examples, self).having_counted(examples[np.flatnonzero(~held)])
        data = self._encoded(network.for_seen_rows(), examples)
        _check_lengths(network.stack, data.steps.lengths, examples.origin)
        if not network.weights:
            network = network.initialised(self.embedding_size, data.steps.lengths, self._rng(0))

        validation = None
        if X_val is not None:
            validation = self._given_validation(network, X_val, y_val)
        elif held.any():
            rows = examples.origin[held]
            given_weights = None if sample_weight is None else examples.weights[held]
            validation = self._own_validation(
                replace(data, rows=data.rows[held]), sequences[rows], y[rows], given_weights
            )
            data = replace(data, rows=data.rows[~held])
        batch_size = self._batch_size(len(data.rows))
        training_set = TrainingSet(data, batch_size, _total_weight(network, data))
        self._train(network, training_set, validation, partial, X=X, y=y)
        if held.any():
            self._model = self._model.having_counted(examples[np.flatnonzero(held)])

    def _examples(
        self, encoder: Encoder, sequences: Sequences, y: Array, weights: Floats
    ) -> Examples:
        inputs = encoder.prepare(sequences)
        return Examples(
            inputs, self._targets(y), weights, encoder.hashes(inputs), np.arange(len(y))
        )

    def _normalised(self, examples: Examples) -> Examples:
        """Weights of mean 1, over every call so far: a call on one row keeps that row's weight."""
        total, count = self._run.get("weight_seen", (0.0, 0))
        total, count = total + float(examples.weights.sum()), count + len(examples)
        self._run = {**self._run, "weight_seen": [total, count]}
        return replace(examples, weights=examples.weights * (count / total))

    def _encoded(self, network: Network, examples: Examples) -> Encoded:
        weights = examples.weights.astype(network.encoder.dtype)
        steps = network.encode(examples.inputs)
        return Encoded(steps, network.targets(examples.targets), weights, np.arange(len(examples)))

    def _held_out(self, examples: Examples) -> Array:
        held = examples.held_out(
            self._strata(examples), self.validation_fraction, self._run["seed"]
        )
        if not held.any() and not isinstance(self.early_stopping, str):
            raise ValueError(
                f"Early stopping can hold out none of {len(examples)} distinct samples and still "
                "train on every class. Pass X_val and y_val, or early_stopping=False."
            )
        return held

    def _own_validation(
        self, data: Encoded, sequences: Sequences, y: Array, weights: Floats | None
    ) -> Validation:
        """Score on rows of X, read as training rows are: an earlier fit may have counted them."""
        if self.scoring == "loss":
            return lambda network: -_mean_loss(network, data)

        def score(network: Network) -> float:
            estimator = self._with_network(network.for_seen_rows())
            estimator.__dict__.pop("feature_names_in_", None)  # the rows have lost their names
            weighted = {} if weights is None else {"sample_weight": weights}
            return float(get_scorer(self.scoring)(estimator, sequences.rows, y, **weighted))

        return score

    def _given_validation(self, network: Network, X: Any, y: Any) -> Validation:
        X = materialised(X)
        try:
            sequences = network.reader.read(self, X)
            y = self._checked_y(y, sequences)
            weights = self._validation_weights(y)
            rows = np.flatnonzero(weights)
            if not len(rows):
                raise ValueError("no sample has a weight above zero and labels that y has too.")
            examples = self._examples(network.encoder, sequences[rows], y[rows], weights[rows])
            data = self._encoded(network, examples)
        except ValueError as error:
            raise ValueError(f"In X_val and y_val: {error}") from error
        if self.scoring == "loss":
            return lambda network: -_mean_loss(network, data)
        return lambda network: float(get_scorer(self.scoring)(self._with_network(network), X, y))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.three_d_array = True
        return tags

    # What a family supplies.

    def _checked_y(self, y: Any, sequences: Sequences) -> Array:
        """y as an array with a row for each sequence."""
        raise NotImplementedError

    def _note_targets(self, y: Array, classes: Any, is_first: bool, partial: bool) -> None:
        """Set the fitted attributes that describe y, such as `classes_`."""
        raise NotImplementedError

    def _targets(self, y: Array) -> Any:
        """y as numbers."""
        raise NotImplementedError

    def _new_network(self, examples: Examples, **parts: Any) -> Network:
        raise NotImplementedError

    def _new_encoder(self, sequences: Sequences) -> Encoder:
        return new_encoder(self, sequences)

    def _row_weights(self, y: Array, sample_weight: Any, partial: bool) -> Floats:
        return checked_weights(sample_weight, len(y))

    def _validation_weights(self, y: Array) -> Floats:
        return np.ones(len(y))

    def _strata(self, examples: Examples) -> Ints:
        return np.zeros(len(examples), np.int64)
