"""Classifiers of text and sequences."""

from skrnn.sentiment.classifier import RNNSentimentClassifier

__all__ = ["RNNSentimentClassifier"]
