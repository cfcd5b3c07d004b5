"""The classifiers' `score`."""

from typing import Any

from sklearn.base import ClassifierMixin

from skrnn._core.docstrings import shared_parameters
from skrnn._input.rows import unmasked
from skrnn._input.targets import without_string_dtype


@shared_parameters()
class Classifier(ClassifierMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. For a multi-label model, every label of a sample must be correct.

        Parameters
        ----------
        y : array-like of shape (n_samples,) or (n_samples, n_classes)
            The true labels.
        """
        return super().score(X, without_string_dtype(unmasked(y)), unmasked(sample_weight))
