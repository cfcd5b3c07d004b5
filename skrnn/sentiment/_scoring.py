"""The classifiers' `score`."""

from typing import Any

from sklearn.base import ClassifierMixin

from skrnn._input.targets import without_string_dtype


class Classifier(ClassifierMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on X and y.

        Parameters
        ----------
        X : array-like of length n_samples
            The input samples, as in `predict`.
        y : array-like of shape (n_samples,)
            The true labels.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each sample.

        Returns
        -------
        score : float
            The fraction of samples that are classified correctly.
        """
        return super().score(X, without_string_dtype(y), sample_weight)
