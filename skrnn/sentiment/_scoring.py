"""The classifiers' `score`."""

from typing import Any

from sklearn.base import ClassifierMixin

from skrnn._input.targets import without_string_dtype


class Classifier(ClassifierMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on X and its labels y."""
        return super().score(X, without_string_dtype(y), sample_weight)
