"""The validation score of a whole supervised model: its negated loss, or a scorer's result."""

from collections.abc import Callable
from dataclasses import replace
from inspect import signature
from typing import Any

from sklearn.metrics import get_scorer

from skrnn._core.arrays import Floats
from skrnn._core.reporting import warn
from skrnn._input.rows import is_frame
from skrnn._training.base import Validation, with_attributes
from skrnn._training.dataset import SupervisedObjective
from skrnn._training.model import Model


def validation_score(
    held: SupervisedObjective, scoring: Any, model: Model, X: Any, y: Any, weights: Any = None
) -> Validation:
    """The score of `model`, with the weights and the blend of each epoch."""
    if scoring == "loss":
        return lambda fitted: -replace(held, blend=fitted._model.blend).mean_loss(fitted.weights_)
    scorer = get_scorer(scoring)
    weighted = {} if weights is None else _weight_argument(scorer, weights)

    def score(estimator: Any) -> float:
        trained = replace(model, weights=estimator.weights_, blend=estimator._model.blend)
        twin = with_attributes(estimator, _model=trained)
        if not is_frame(X):  # held-out rows have lost their names
            vars(twin).pop("feature_names_in_", None)
        return float(scorer(twin, X, y, **weighted))

    return score


def _weight_argument(scorer: Callable, weights: Floats) -> dict[str, Floats]:
    """As in GridSearchCV, a scorer that takes no weights is called without, after a warning."""
    if hasattr(scorer, "_accept_sample_weight"):
        accepts = scorer._accept_sample_weight()
    else:
        parameters = signature(scorer).parameters.values()
        accepts = any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)
    if not accepts:
        message = f"The scorer {scorer} takes no sample_weight, so validation is unweighted."
        warn(message)
    return {"sample_weight": weights} if accepts else {}
