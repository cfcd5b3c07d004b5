"""A tag for every token."""

from skrnn.tagging.tagger import BiRNNSequenceTagger

__all__ = ["BiRNNSequenceTagger"]
