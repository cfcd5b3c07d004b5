"""RNNRegressor: numbers from text or sequences."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from skrnn._core.arrays import Array, Floats, object_array
from skrnn._core.docstrings import estimator_class
from skrnn._core.estimator import fitted_model
from skrnn._core.parameters import require_unchanged
from skrnn._core.rules import Fixed, Flag, one_of
from skrnn._features.base import Featurizer
from skrnn._features.series.numbers import DriftingNumbers, GapFlags
from skrnn._features.text.contextual import Contextual
from skrnn._features.text.learned_lexicon import NumberLexicon
from skrnn._heads import squared_error
from skrnn._heads.squared_error import PerStepHead, SquaredErrorHead, read_step_numbers
from skrnn._input.rows import unmasked
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.targets import checked_weights
from skrnn._linear.autoregression import Autoregression
from skrnn._linear.base import LinearModel
from skrnn._linear.blend import HeldOutScores, bounded
from skrnn._nn.stack import Stack
from skrnn._training.model import Model
from skrnn._training.networks import POOLINGS, Network, PerStepNetwork
from skrnn._training.pooled import PooledRNN
from skrnn._training.recipes import RECIPES, Problem, Recipe
from skrnn._training.samples import TrainingSet
from skrnn._training.trainer import Config

__all__ = ["RNNRegressor"]


@estimator_class("""
    y : array-like of length n_samples
        The targets, as in `fit`.
""")
class RNNRegressor(MultiOutputMixin, RegressorMixin, PooledRNN[SquaredErrorHead]):
    """A recurrent network for regression on text, tables and numeric sequences.

    It predicts one or more numbers for each sample, or for each time step, by minimising squared
    error. Targets and numeric inputs are standardised internally, with statistics from the first
    thousand samples or more, so `loss_curve_` is in units of the targets' variance.

    On text it works as the classifier does (docs/classification.md). For numeric sequences it
    learns the residuals of a linear forecast, and so can follow a trend (docs/series.md).

    Parameters
    ----------
    pooling : {"max", "mean", "last", "attention"} or None, default=$
        How the hidden states of a sequence are combined into one vector. ``"last"`` takes the final
        state of each direction, and ``"attention"`` a mean with learned weights. None predicts a
        target at every time step: each sample's y then has shape (n_steps,) or (n_steps,
        n_outputs), with NaN for unknown targets.
    bidirectional : "auto" or bool, default=$
        Whether each layer processes the sequence both forward and backward. ``"auto"`` does so
        unless ``pooling=None``, where a backward pass could read a target off a later step.

    Attributes
    ----------
    n_outputs_ : int
        The number of values predicted for each sample or, with ``pooling=None``, for each step.

    Examples
    --------
    >>> import numpy as np
    >>> from skrnn import RNNRegressor
    >>> wave = np.sin(np.arange(400) / 5)
    >>> windows = np.lib.stride_tricks.sliding_window_view(wave, 11)
    >>> X, y = windows[:, :-1], windows[:, -1]
    >>> model = RNNRegressor(input_type="series", hidden_size=8, random_state=0)
    >>> model.fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.99
    True
    """

    pooling: Fixed[Annotated[str, one_of(POOLINGS)] | None] = "max"  # type: ignore[assignment]
    bidirectional: Literal["auto"] | Flag = "auto"  # type: ignore[assignment]

    def _stack(self, bidirectional: bool | str) -> Stack:
        return super()._stack(bool(self.pooling if bidirectional == "auto" else bidirectional))

    def _plan(self, model: Model, data: Problem, partial: bool, has_X_val: bool) -> Config:
        """`bidirectional` is fixed, but may change from "auto" to what that became."""
        chosen = {"bidirectional": self._stack(self.bidirectional).bidirectional}
        require_unchanged(vars(model.stack), chosen, "fit with warm_start=False")
        config = super()._plan(model, data, partial, has_X_val)
        self.training_params_ |= chosen
        return config

    def _read_y(self, y: Any, sequences: Sequences) -> Array:  # type: ignore[override]
        if self.pooling is None and sequences.kind is Kind.RECORDS:
            raise ValueError(
                "With pooling=None X must be sequences, but it is a data frame of text, "
                "categories and numbers. Pass sequences, or use a pooling such as 'max'."
            )
        if self.pooling is None and sequences.kind is not Kind.TABLE:
            return read_step_numbers(y, sequences)
        y = squared_error.read_numbers(y, sequences)
        if self.pooling is None and self.input_type == "auto" and y.shape == sequences.rows.shape:
            raise ValueError(
                "X is a 2-D table, so each row is treated as a single time step, but y has a "
                "target for each column. Pass input_type='series' if the columns are time steps, "
                "or input_type='features' if they are features."
            )
        return y

    def _head(
        self, y: Array, weights: Floats, classes: None, earlier: SquaredErrorHead | None
    ) -> SquaredErrorHead:
        is_table = hasattr(self, "n_features_in_")  # whose rows are one step, with one target
        kind = PerStepHead if self.pooling is None and not is_table else SquaredErrorHead
        head = earlier or kind.for_targets(y)
        self.n_outputs_ = head.n_outputs
        return head

    def _featurizers(self, model: Model, sequences: Sequences) -> list[Featurizer]:
        usual, per_step = super()._featurizers(model, sequences), self.pooling is None
        if sequences.kind is Kind.NUMERIC:
            return [DriftingNumbers.for_series(sequences.rows, per_step), GapFlags()]
        if per_step and self.stop_words is not None:
            raise ValueError(
                "With pooling=None every token has a target, so none can be removed. Set "
                "stop_words=None."
            )
        if self.learned_lexicon and model.preprocessor.has_tokens and not per_step:
            usual = [replace(f, scales_by_rows=True) if type(f) is Contextual else f for f in usual]
            return [*usual, NumberLexicon.empty(self.n_outputs_)]
        return usual

    def _linear_models(self, model: Model, sequences: Sequences) -> list[LinearModel]:
        if sequences.kind is Kind.NUMERIC:
            return [*Autoregression.of(sequences.rows, self.n_outputs_, self.pooling is None)]
        return super()._linear_models(model, sequences)

    def _network(self, stack: Stack, head: SquaredErrorHead) -> Network:  # type: ignore[override]
        return PerStepNetwork(stack) if self.pooling is None else super()._network(stack, head)

    def _recipe(self, model: Model, data: Problem) -> Recipe:
        if (numbers := model.featurizer(DriftingNumbers)) and len(numbers.slow):
            return RECIPES["slow series"]
        return self._text_recipe("text") if model.featurizer(NumberLexicon) else RECIPES["default"]

    def _measured(self, model: Model, data: TrainingSet, held: HeldOutScores) -> dict[str, Any]:
        model, y = super()._measured(model, data, held)["_model"], np.asarray(data.targets)
        blend = bounded(model.blend, held, model.head, y, model.head.intercept(y, data.weights))
        return {"_model": replace(model, blend=blend)}

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch on X and y, with no early stopping, continuing any earlier fit."""
        return self._fit(X, y, sample_weight, partial=True)

    def predict(self, X: Any) -> Array:
        """Predict the targets, with shape (n_samples,) or (n_samples, n_outputs) as y had.

        With ``pooling=None``, there is an axis of time steps after the first; or, if the sequences
        in X or in the training y differ in length, a 1-D object array has an array per sequence.
        """
        head = fitted_model(self).head
        outputs = 0 if head.is_flat else slice(None)
        if not isinstance(head, PerStepHead):
            return self._scores(X)[:, outputs]
        steps = self._model.predict_steps(self._model.read(self, X), self.n_jobs)
        rows = object_array([row[:, outputs] for row in steps])
        return rows if head.is_ragged else squared_error.stacked_if_even(rows)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the coefficient of determination, R², averaged over the outputs.

        With ``pooling=None``, it is computed over all time steps with a known target.
        """
        head = fitted_model(self).head
        if not isinstance(head, PerStepHead):
            return super().score(X, unmasked(y), unmasked(sample_weight))
        sequences = self._model.read(self, X)
        y, weights = read_step_numbers(y, sequences), checked_weights(sample_weight, len(sequences))
        return head.score(y, self._model.predict_steps(sequences, self.n_jobs), weights)
