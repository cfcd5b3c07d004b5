"""State: a language model's summary of some sequences, from which it can continue them."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from skrnn._core.arrays import Array


class State:
    """The decoding state of a language model, with one row per sequence.

    A language model's ``start`` and ``step`` methods return a state. It holds only arrays, which no
    method modifies, and it can be pickled. ``state[rows]`` selects, repeats or reorders the
    sequences, as a beam search requires.

    Parameters
    ----------
    **arrays : dict of str to ndarray
        The arrays, each with one row per sequence. Get a state from a model's ``start`` method
        instead of constructing one.

    Attributes
    ----------
    arrays : dict of str to ndarray
        The arrays by name. They are meaningful only to the model that created them.

    Examples
    --------
    >>> from skrnn import NGramLanguageModel
    >>> state = NGramLanguageModel().fit(["we are here"]).start(["we", "we are"])
    >>> len(state[[1, 1, 0]]), len(State.concatenate([state, state]))
    (3, 4)
    """

    def __init__(self, **arrays: Array) -> None:
        self.arrays = arrays

    @classmethod
    def concatenate(cls, states: Iterable[Self]) -> Self:
        """Join several states into one that has all their rows, in order.

        Parameters
        ----------
        states : iterable of State
            One or more states, all from the same model.
        """
        parts = [state.arrays for state in states]
        if not parts or any(part.keys() != parts[0].keys() for part in parts):
            raise ValueError("concatenate takes one or more states, all from the same model.")
        return cls(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def __getitem__(self, rows: Any) -> Self:
        """Select rows by indices, a mask or a slice. A single index gives a one-row state."""
        if not isinstance(rows, slice):
            rows = np.atleast_1d(rows) if np.size(rows) else np.zeros(0, np.intp)
            if rows.ndim > 1:
                raise IndexError(f"A state takes a 1-D index; got one of shape {rows.shape}.")
        return type(self)(**{name: array[rows] for name, array in self.arrays.items()})

    def __repr__(self) -> str:
        shapes = (f"{name}: {array.shape}" for name, array in self.arrays.items())
        return f"State({', '.join(shapes)})"
