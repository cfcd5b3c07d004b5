"""Classifiers of text and sequences."""

from skrnn.sentiment.classifier import RNNSentimentClassifier
from skrnn.sentiment.wired import LexiconRNNClassifier

__all__ = ["LexiconRNNClassifier", "RNNSentimentClassifier"]
