"""Recurrent networks as scikit-learn estimators, in NumPy and SciPy."""

from skrnn.hopfield import HopfieldJobShopScheduler, HopfieldMemory, HopfieldTSPSolver
from skrnn.language import (
    InterpolatedLanguageModel,
    NGramLanguageModel,
    RNNLanguageModel,
    Transliterator,
)
from skrnn.regression import RNNRegressor
from skrnn.sentiment import LexiconRNNClassifier, RNNSentimentClassifier
from skrnn.tagging import BiRNNSequenceTagger
from skrnn.text.vectorizer import SequenceVectorizer

__version__ = "0.3.0"

__all__ = [
    "BiRNNSequenceTagger",
    "HopfieldJobShopScheduler",
    "HopfieldMemory",
    "HopfieldTSPSolver",
    "InterpolatedLanguageModel",
    "LexiconRNNClassifier",
    "NGramLanguageModel",
    "RNNLanguageModel",
    "RNNRegressor",
    "RNNSentimentClassifier",
    "SequenceVectorizer",
    "Transliterator",
]
