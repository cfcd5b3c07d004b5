"""Find the models inside pipelines, searches and other wrappers."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skrnn._core.arrays import Array, Floats
from skrnn.semi_supervised import DistillationClassifier, DistillationTagger


@dataclass(frozen=True)
class Member:
    """An skrnn estimator, with the transformers that precede it and its calibrator."""

    estimator: Any
    transformers: tuple[Any, ...]
    calibrator: Any
    """One of a `CalibratedClassifierCV`'s ``calibrated_classifiers_``, or None."""

    def transform(self, X: Any) -> Any:
        for transformer in self.transformers:
            X = transformer.transform(X)
        return X

    def calibrated(self, logits: Floats) -> Floats:
        """Calibrated probabilities for these logits, computed by scikit-learn's own code."""
        calibrator, logits = copy.copy(self.calibrator), logits.astype(np.float64)
        calibrator.estimator = _Decided(self.estimator.classes_)
        if logits.shape[1] > 2:
            return calibrator.predict_proba(log_softmax(logits, axis=1))
        return calibrator.predict_proba(logits[:, -1] - logits[:, :-1].sum(axis=1))


class _Decided(ClassifierMixin, BaseEstimator):
    """A stand-in classifier whose `decision_function` returns X unchanged."""

    def __init__(self, classes_: Array) -> None:
        self.classes_ = classes_

    def decision_function(self, X: Floats) -> Floats:
        return X


def members(estimator: Any, kinds: Any, description: str) -> list[Member]:
    """Unwrap the estimator: one member, or one per fold for a calibrated ensemble."""

    def inside(outer: Any, before: tuple[Any, ...], calibrator: Any) -> list[Member]:
        if isinstance(outer, FrozenEstimator):
            return inside(outer.estimator, before, calibrator)
        if hasattr(outer, "best_estimator_"):
            return inside(outer.best_estimator_, before, calibrator)
        if isinstance(outer, DistillationClassifier | DistillationTagger):
            check_is_fitted(outer)
            return inside(outer.estimator_, before, calibrator)
        if isinstance(outer, Pipeline):
            steps = (step for _, step in outer.steps[:-1] if hasattr(step, "transform"))
            return inside(outer[-1], (*before, *steps), calibrator)
        if isinstance(outer, CalibratedClassifierCV) and calibrator is None:
            check_is_fitted(outer)
            folds = outer.calibrated_classifiers_
            return [member for fold in folds for member in inside(fold.estimator, before, fold)]
        if not isinstance(outer, kinds):
            raise ValueError(f"Expected {description} from skrnn; got {type(outer).__name__}.")
        return [Member(outer, before, calibrator)]

    return inside(estimator, (), None)
