"""The validation score of a supervised model: its negated loss, or a scorer's result."""

import warnings
from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer

from skrnn._core.arrays import Array, Floats
from skrnn._input.reader import materialised
from skrnn._input.rows import errors_in
from skrnn._input.sequences import Sequences
from skrnn._input.tags import as_annotated
from skrnn._training.base import TrainedRNN, Validation, with_model
from skrnn._training.dataset import SupervisedObjective
from skrnn._training.model import Model


def on_held_out_rows(
    estimator: TrainedRNN, held: SupervisedObjective, X: Sequences, y: Array, weights: Floats | None
) -> Validation[Model]:
    """Held-out rows get out-of-fold features too, since an earlier fit may have seen them."""
    if estimator.scoring == "loss":
        return lambda model: -held.mean_loss(model.weights)
    scorer = get_scorer(estimator.scoring)
    weighted = {} if weights is None else _weight_argument(scorer, weights)

    def score(model: Model) -> float:
        twin = with_model(estimator, model.out_of_fold())
        vars(twin).pop("feature_names_in_", None)  # the rows have lost their names
        return float(scorer(twin, *as_annotated(model.reader.as_given(X), y), **weighted))

    return score


def _weight_argument(scorer: Callable, weights: Floats) -> dict[str, Floats]:
    """As in GridSearchCV, a scorer that takes no weights is called without, after a warning."""
    if hasattr(scorer, "_accept_sample_weight"):
        accepts = scorer._accept_sample_weight()
    else:
        parameters = signature(scorer).parameters.values()
        accepts = any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)
    if not accepts:
        message = (
            f"The scorer {scorer} takes no sample_weight, so the validation score is unweighted."
        )
        warnings.warn(message, UserWarning, stacklevel=2)
    return {"sample_weight": weights} if accepts else {}


def on_validation_set(
    estimator: TrainedRNN, model: Model, X: Any, y: Any, read_y: Callable[[Any, Sequences], Array]
) -> Validation[Model]:
    with errors_in("X_val and y_val"):
        X = materialised(X)
        sequences = model.reader.read(estimator, X)
        y = read_y(y, sequences)
        targets, weights = model.head.encode(y, validation=True)
        rows = np.flatnonzero(weights)
        if not len(rows):
            raise ValueError(
                "no validation sample has both a positive weight and labels that also occur in y."
            )
        held = model.objective(model.column(sequences[rows]), targets[rows], weights[rows])
    if estimator.scoring == "loss":
        return lambda model: -held.mean_loss(model.weights)
    scorer, given = get_scorer(estimator.scoring), as_annotated(X, y)
    return lambda model: float(scorer(with_model(estimator, model), *given))
