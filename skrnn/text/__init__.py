"""Tokens and word vectors."""

from skrnn.text.vectors import WordVectors
from skrnn.text.words import tokenize

__all__ = ["WordVectors", "tokenize"]
