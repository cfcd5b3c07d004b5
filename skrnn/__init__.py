"""Recurrent networks as scikit-learn estimators, in NumPy and SciPy."""

from skrnn.regression import RNNRegressor
from skrnn.sentiment import RNNSentimentClassifier
from skrnn.tagging import BiRNNSequenceTagger
from skrnn.text.vectorizer import SequenceVectorizer

__version__ = "0.1.0"

__all__ = ["BiRNNSequenceTagger", "RNNRegressor", "RNNSentimentClassifier", "SequenceVectorizer"]
