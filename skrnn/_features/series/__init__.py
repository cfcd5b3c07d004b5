"""Featurizers of numeric sequences."""
