"""Featurizers of words, token ids and the features of tokens."""
