"""Readers and writers for the field's file formats. Every reader also takes gzipped files."""

from skrnn.io.vectors import read_word_vectors

__all__ = ["read_word_vectors"]
