"""What the classifier reads from numeric sequences, and what "auto" means for them."""

from skrnn._features.base import Featurizers
from skrnn._input.sequences import Sequences
from skrnn._training.auto import Auto
from skrnn._training.call import Call
from skrnn._training.parameters import RNNParameters


def series_featurizers(usual: Featurizers, sequences: Sequences, n_outputs: int) -> Featurizers:
    return usual


def auto_for_series(p: RNNParameters, call: Call) -> Auto:
    return Auto()
