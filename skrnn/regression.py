"""RNNRegressor: numbers from text or sequences."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_array

from skrnn._core.arrays import Array, Floats
from skrnn._core.docstrings import inherit_docstring
from skrnn._input.sequences import Sequences
from skrnn._nn.losses import squared_error
from skrnn._training.encoders import mean_and_scale
from skrnn._training.examples import Examples, require_one_each
from skrnn._training.pooled import PooledNetwork, PooledRNN

__all__ = ["RNNRegressor"]


@dataclass(frozen=True, kw_only=True)
class _RegressorNetwork(PooledNetwork):
    """Learns standardised targets, so that one learning rate serves any unit."""

    target_mean: Floats
    target_scale: Floats

    def targets(self, given: Floats) -> Floats:
        return ((given - self.target_mean) / self.target_scale).astype(self.encoder.dtype)

    def criterion(self, outputs: Floats, targets: Array, weights: Floats) -> tuple[float, Floats]:
        return squared_error(outputs, targets, weights)


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class RNNRegressor(MultiOutputMixin, RegressorMixin, PooledRNN):
    """A recurrent network that predicts one number, or several, for each text or sequence.

    It minimises squared error. Targets and numeric inputs are standardised inside, by the first
    data seen, so `loss_curve_` is in units of the targets' variance.

    Parameters
    ----------

    Attributes
    ----------
    n_outputs_ : int
        The numbers predicted for each sample.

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

    _model_class = _RegressorNetwork

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Train on X and y, of shape (n_samples,) or (n_samples, n_outputs).

        `X_val` and `y_val`, if given, take the place of a held-out part of X.
        """
        self._learn(X, y, partial=False, sample_weight=sample_weight, X_val=X_val, y_val=y_val)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one pass over X and y, with no early stopping."""
        self._learn(X, y, partial=True, sample_weight=sample_weight)
        return self

    def predict(self, X: Any) -> Floats:
        """Return the predictions, with as many dimensions as y had."""
        predictions = self._scores(self._read(X))
        return predictions[:, 0] if self._y_is_flat else predictions

    def _scores(self, sequences: Sequences) -> Floats:
        return super()._scores(sequences) * self._model.target_scale + self._model.target_mean

    def _checked_y(self, y: Any, sequences: Sequences) -> Array:
        y = require_one_each(self, y, sequences)
        return check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")

    def _note_targets(self, y: Array, classes: Any, is_first: bool, partial: bool) -> None:
        if is_first:
            self.n_outputs_ = y[0].size
            self._y_is_flat = y.ndim == 1

    def _targets(self, y: Array) -> Floats:
        if y[0].size != self.n_outputs_:
            raise ValueError(f"y has {y[0].size} outputs, but the network has {self.n_outputs_}.")
        return y.reshape(len(y), -1)

    def _new_network(self, examples: Examples, **parts: Any) -> _RegressorNetwork:
        mean, scale = mean_and_scale(examples.targets)
        return _RegressorNetwork(
            pooling=self.pooling,
            n_outputs=self.n_outputs_,
            target_mean=mean,
            target_scale=scale,
            **parts,
        )
