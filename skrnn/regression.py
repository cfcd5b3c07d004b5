"""RNNRegressor: numbers from text or sequences."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from skrnn._core.arrays import Array, Floats
from skrnn._core.docstrings import inherit_docstring
from skrnn._features.base import Featurizers
from skrnn._features.mean_vector import MeanVector
from skrnn._heads.squared_error import SquaredErrorHead, read_numbers
from skrnn._input.sequences import Sequences
from skrnn._training.auto import Auto, can_plan_epochs
from skrnn._training.call import Call
from skrnn._training.model import Model
from skrnn._training.pooled import PooledRNN
from skrnn.text.contextual import ContextualVectors

__all__ = ["RNNRegressor"]


@inherit_docstring
@dataclass(kw_only=True, repr=False, eq=False)
class RNNRegressor(MultiOutputMixin, RegressorMixin, PooledRNN[SquaredErrorHead]):
    """A recurrent network that predicts one number, or several, for each text or sequence.

    It minimises squared error. Targets and numeric inputs are standardised inside, by the first
    thousand rows or more, so `loss_curve_` is in units of the targets' variance.

    Parameters
    ----------
    max_iter : "auto" or int, default=$
        The most epochs. "auto" is 100. With an encoder it plans a short run of 4, unless early
        stopping is asked for or tuned, or `X_val` is given.
    early_stopping : "auto" or bool, default=$
        Whether to stop by the score on held-out data, and restore the best epoch. "auto" does if
        `X_val` is given or, outside a short run, if there are 200 distinct rows.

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

    _read_y = staticmethod(read_numbers)

    def _head(
        self, y: Array, weights: Floats, classes: None, earlier: SquaredErrorHead | None
    ) -> SquaredErrorHead:
        head = earlier or SquaredErrorHead(y.ndim == 1, np.zeros(y[0].size), np.zeros(y[0].size))
        self.n_outputs_ = head.n_outputs
        return head

    def _featurizers(self, sequences: Sequences) -> Featurizers:
        main, *others = super()._featurizers(sequences)
        if isinstance(self.embeddings, ContextualVectors):
            others.append(MeanVector.for_numbers(self.n_outputs_))
        return main, *others

    def _auto(self, model: Model[SquaredErrorHead], call: Call) -> Auto:
        if isinstance(self.embeddings, ContextualVectors) and can_plan_epochs(self, call):
            return Auto(n_epochs=4, hold_out_from=math.inf)
        return Auto()

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one pass over X and y, with no early stopping."""
        return self._fit(X, y, sample_weight, partial=True)

    def predict(self, X: Any) -> Floats:
        """Return the predictions, with as many dimensions as y had."""
        predictions = self._scores(X)
        return predictions[:, 0] if self._model.head.is_flat else predictions
