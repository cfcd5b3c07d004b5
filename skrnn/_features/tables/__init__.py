"""Featurizers of categories, numbers and sparse rows."""
