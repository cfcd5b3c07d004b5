"""Lay a batch of sequences out by time step, with no padding.

With the longest sequence first, those still running at any step are the first few::

    sequences   a0 a1 a2      packed   a0 b0 c0 | a1 b1 | a2
                b0 b1
                c0

So a step is one contiguous slice, and its previous states are a prefix of the step before.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from skrnn._core.arrays import ranges
from skrnn._core.caching import cached_property
from skrnn._nn.types import Floats, Ints


class PackedBatch:
    """Some `rows` of a data set whose row i is the tokens ``offsets[i]:offsets[i + 1]``.

    Attributes
    ----------
    rows, lengths : (sequences,)
        The rows, longest first. Every per-sequence array in the engine is in this order.
    tokens, sequence, time : (tokens,)
        For each packed position: its index in the data set, its sequence, and its step.
    """

    def __init__(self, offsets: Ints, rows: Ints) -> None:
        lengths = offsets[rows + 1] - offsets[rows]
        longest_first = (-lengths).argsort(kind="stable")
        self.rows = rows[longest_first]
        self.lengths = lengths[longest_first]

        running = len(rows) - np.bincount(lengths).cumsum()[:-1]
        self._step_starts = np.concatenate([[0], running.cumsum()])
        self.time = np.arange(len(running)).repeat(running)
        self.sequence = np.arange(len(self.time)) - self._step_starts[self.time]
        self.tokens = offsets[self.rows][self.sequence] + self.time

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def steps(self) -> list[slice]:
        """The packed positions of each time step."""
        return [slice(*bounds) for bounds in pairwise(self._step_starts.tolist())]

    def windows(self, n_tokens: int) -> Iterator[tuple[slice, list[slice]]]:
        """Even runs of steps, of about `n_tokens` each: a run's positions, and its steps' in it."""
        starts = self._step_starts.tolist()
        n_windows = max(round(starts[-1] / n_tokens), 1)
        cuts = {bisect_left(starts, starts[-1] * i // n_windows) for i in range(n_windows + 1)}
        for first, last in pairwise(sorted(cuts)):
            bounds = [start - starts[first] for start in starts[first : last + 1]]
            yield slice(starts[first], starts[last]), list(map(slice, bounds, bounds[1:]))

    @cached_property
    def steps_left(self) -> Ints:
        """For each position, how many follow it in its sequence."""
        return self.lengths[self.sequence] - 1 - self.time

    @cached_property
    def mirror(self) -> Ints:
        """The permutation that reverses every sequence. It is its own inverse."""
        return self._step_starts[self.steps_left] + self.sequence

    @cached_property
    def previous(self) -> Ints:
        """For each position after the first step, that of the token before it."""
        later = slice(len(self.last), None)
        return self._step_starts[self.time[later] - 1] + self.sequence[later]

    @cached_property
    def last(self) -> Ints:
        """The position of the last token of each sequence that has one."""
        lengths = self.lengths[self.lengths > 0]
        return self._step_starts[lengths - 1] + np.arange(len(lengths))

    def in_chunks(self, max_steps: int) -> tuple["PackedBatch", Ints]:
        """Split each longer sequence into even chunks. Also return each new position's old one."""
        n_chunks = np.maximum(-(-self.lengths // max_steps), 1)
        chunks = ranges(np.zeros_like(n_chunks), n_chunks)
        sequence = chunks.row_of_values()
        starts = self.lengths[sequence] * chunks.values // n_chunks[sequence]
        stops = self.lengths[sequence] * (chunks.values + 1) // n_chunks[sequence]
        cut = PackedBatch(np.append(0, np.cumsum(stops - starts)), np.arange(len(sequence)))
        chunk = cut.rows[cut.sequence]
        return cut, self._step_starts[starts[chunk] + cut.time] + sequence[chunk]

    def sums(self, packed: Floats) -> Floats:
        """Each sequence's sum: (tokens, width) -> (sequences, width)."""
        return self._reduce(np.add, packed, 0)

    def maxima(self, packed: Floats) -> Floats:
        """Each sequence's greatest value in each column, or zero if it is empty."""
        return self._reduce(np.maximum, packed, -np.inf)

    def _reduce(self, ufunc: np.ufunc, packed: Floats, initial: float) -> Floats:
        """A run of steps in which no sequence ends is a view, (steps, sequences, width)."""
        results = np.full((len(self), width := packed.shape[1]), initial, packed.dtype)
        for begin, end in pairwise(sorted({0, *self.lengths.tolist()})):
            run = packed[self._step_starts[begin] : self._step_starts[end]]
            part = ufunc.reduce(run.reshape(end - begin, -1, width))
            ufunc(results[: len(part)], part, out=results[: len(part)])
        results[self.lengths == 0] = 0
        return results
