"""X and y, once they have been read and checked."""

from dataclasses import dataclass
from typing import Any, Literal

from skrnn._core.arrays import Array, Floats, Ints
from skrnn._input.reader import Reader
from skrnn._input.sequences import Sequences


@dataclass(frozen=True)
class Samples:
    sequences: Sequences
    y: Array
    weights: Floats
    purpose: Literal["fit", "partial_fit", "validation"]
    classes: Any = None
    """The classes that the caller listed, if any."""

    def as_given(self, indices: Ints, reader: Reader) -> tuple[Any, Any]:
        """Some of the samples as an X and a y, in the form in which the user passes them."""
        return reader.as_given(self.sequences[indices]), self.y[indices]
