"""The interface that each language model implements. The public methods are built on it."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import ClassVar

import numpy as np

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._core.caching import cached_property
from skrnn._core.threads import one_blas_thread
from skrnn.language._codec import Codec
from skrnn.language.state import State


class SymbolModel(ABC):
    """A fitted language model, over the symbols of its codec.

    If `bos` is True, each row begins a sentence. Otherwise its preceding context is unknown. All of
    a model's states have the same arrays, and differ only in their values and number of rows. No
    method modifies a state that it is given, and each returns its scores in a new array.
    """

    codec: Codec
    thread_limit: ClassVar[AbstractContextManager[None]] = one_blas_thread()
    """The context manager that callers enter around these methods."""

    @abstractmethod
    def log_probs(self, text: Ragged, bos: bool = True) -> Floats:
        """ln P(symbol | those before it in its row), for every symbol of the text."""

    @abstractmethod
    def start(self, prefixes: Ragged, bos: bool = True) -> State:
        """The state after each row of symbols. The rows hold no boundaries."""

    @abstractmethod
    def next_log_probs(self, state: State) -> Floats:
        """ln P of every symbol that may come next: (rows, symbols)."""

    @abstractmethod
    def step(self, state: State, symbols: Ints) -> tuple[Floats, State]:
        """ln P of one next symbol for each row, and the state after it."""

    @abstractmethod
    def advance(self, state: State, symbols: Ints) -> State:
        """The same state as `step` returns, without computing the probabilities."""

    @cached_property
    def initial_state(self) -> State:
        """The one-row state at the start of a sentence."""
        return self.start(Ragged.from_lengths(np.zeros(0, np.int32), [0]))
