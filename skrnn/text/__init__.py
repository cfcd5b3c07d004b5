"""Tokenisation, pretrained embeddings, and conversion between tags and spans."""

from skrnn.text.contextual import ContextualVectors
from skrnn.text.spans import Span, spans_to_tags, tags_to_spans
from skrnn.text.vectors import WordVectors
from skrnn.text.words import tokenize

__all__ = ["ContextualVectors", "Span", "WordVectors", "spans_to_tags", "tags_to_spans", "tokenize"]
