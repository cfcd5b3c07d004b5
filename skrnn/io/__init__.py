"""Readers and writers for common file formats, with support for gzip, bzip2 and xz."""

from skrnn.io.annotations import read_annotations
from skrnn.io.conll import read_conll, read_conllu, write_conll
from skrnn.io.jobshop import read_jobshop
from skrnn.io.lexicons import read_lexicon
from skrnn.io.tsplib import TSPLIBInstance, read_tsplib
from skrnn.io.vectors import read_word_vectors

__all__ = [
    "TSPLIBInstance",
    "read_annotations",
    "read_conll",
    "read_conllu",
    "read_jobshop",
    "read_lexicon",
    "read_tsplib",
    "read_word_vectors",
    "write_conll",
]
