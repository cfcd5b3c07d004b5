"""Recurrent networks as scikit-learn estimators, in NumPy and SciPy."""

from skrnn.regression import RNNRegressor
from skrnn.sentiment import RNNSentimentClassifier
from skrnn.text.vectorizer import SequenceVectorizer

__version__ = "0.1.0"

__all__ = ["RNNRegressor", "RNNSentimentClassifier", "SequenceVectorizer"]
