"""Sequence tagging: predict a tag for every token, and the spans that the tags encode."""

from skrnn.tagging.tagger import BiRNNSequenceTagger

__all__ = ["BiRNNSequenceTagger"]
