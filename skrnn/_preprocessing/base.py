"""The preprocessor interface."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

from skrnn._core.arrays import Floats, Ragged
from skrnn._core.rules import Jobs
from skrnn._input.sequences import Kind, Sequences
from skrnn._preprocessing.rows import Rows
from skrnn.text._encoders.encoding import Encoder


class Preprocessor(ABC):
    """Turns X into `Rows`. It is saved with the model, so a row always comes out the same."""

    dtype: str = "float32"
    """The dtype of the network's weights."""
    encoder: Encoder | None = None
    has_tokens: bool = False
    also_reads: ClassVar[Kind | None] = None
    """A kind of X that it takes, beside the one that the model was fitted on."""

    def fit(self, sequences: Sequences, y: Any, weights: Floats) -> Self:
        """Learn how to split the samples, as a tagger does. Nothing else is learned here."""
        return self

    @abstractmethod
    def rows(self, sequences: Sequences, n_jobs: Jobs = 1) -> Rows: ...

    def for_each_step(self, states: Ragged, sequences: Sequences) -> list[Floats]:
        """Each row's states, with one for each step of the row as it was given."""
        return list(states)
