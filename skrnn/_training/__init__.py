"""The base of the trained RNN estimators."""
