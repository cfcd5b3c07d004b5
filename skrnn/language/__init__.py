"""Language models, and the transliterator that is built on one."""

from skrnn.language.interpolated import InterpolatedLanguageModel
from skrnn.language.ngram import NGramLanguageModel
from skrnn.language.rnn import RNNLanguageModel
from skrnn.language.state import State
from skrnn.language.transliteration import Transliterator

__all__ = [
    "InterpolatedLanguageModel",
    "NGramLanguageModel",
    "RNNLanguageModel",
    "State",
    "Transliterator",
]
