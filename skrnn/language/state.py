"""State: what a language model remembers of some sequences, so that it can continue them."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from skrnn._core.arrays import Array


class State:
    """Where each of some sequences stands, as a language model's `start` and `step` return it.

    It holds only arrays, with a row for each sequence, and nothing changes them. It pickles, and
    ``state[rows]`` picks, repeats or reorders the sequences, as a beam search does.

    Attributes
    ----------
    arrays : dict of str to ndarray
        They mean something only to the model that made them.

    Examples
    --------
    >>> from skrnn import NGramLanguageModel
    >>> state = NGramLanguageModel().fit(["we are here"]).start(["we", "we are"])
    >>> len(state[[1, 1, 0]])
    3
    """

    def __init__(self, **arrays: Array) -> None:
        self.arrays = arrays

    @classmethod
    def concatenate(cls, states: Iterable[Self]) -> Self:
        """Return one state with the rows of all these, which must come from one model.

        Examples
        --------
        >>> from skrnn import NGramLanguageModel
        >>> model = NGramLanguageModel().fit(["we are here"])
        >>> len(State.concatenate([model.start(["we"]), model.start(["", "we are"])]))
        3
        """
        parts = [state.arrays for state in states]
        if not parts or any(part.keys() != parts[0].keys() for part in parts):
            raise ValueError("concatenate takes one or more states, all from the same model.")
        if len(parts) == 1:
            return cls(**parts[0])
        return cls(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def __getitem__(self, rows: Any) -> Self:
        """By indices, a mask or a slice. One index gives a state of one row."""
        if not isinstance(rows, slice):
            rows = np.atleast_1d(rows) if np.size(rows) else np.zeros(0, np.intp)
            if rows.ndim > 1:
                raise IndexError(f"A state's rows lie along one axis; got shape {rows.shape}.")
        return type(self)(**{name: array[rows] for name, array in self.arrays.items()})

    def __repr__(self) -> str:
        shapes = (f"{name}: {array.shape}" for name, array in self.arrays.items())
        return f"State({', '.join(shapes)})"
