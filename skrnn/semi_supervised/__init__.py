"""Learn from a few labelled samples and many unlabelled ones."""

from skrnn.semi_supervised.classifier import DistillationClassifier
from skrnn.semi_supervised.tagger import DistillationTagger

__all__ = ["DistillationClassifier", "DistillationTagger"]
