"""Run sequences of any length through a network in bounded memory.

Segments of a text are batched together and run one window of time steps at a time.
The final state of one window is the initial state of the next::

    a a a a | a a a a | a a
    b b b b | b b b b | b
    c c c c | c
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn._nn.packing import PackedBatch
from skrnn._nn.types import Carry

_MIN_SEGMENT, _MAX_SEGMENT = 256, 2048


class TimeWindow(NamedTuple):
    """Consecutive time steps of each unfinished segment, longest first."""

    starts: Ints
    lengths: Ints
    is_first: bool

    def packed(self) -> tuple[PackedBatch, Ints]:
        """The batch, and the index in the text of each of its packed positions."""
        offsets = np.concatenate([[0], np.cumsum(self.lengths)])
        batch = PackedBatch(offsets, np.arange(len(self.lengths)))
        return batch, self.starts[batch.sequence] + batch.time

    def carry(self, state: Floats | None) -> Carry | None:
        """The initial state of this window, given the final state of the previous one."""
        if self.is_first or state is None:
            return None
        n_running = len(self.lengths)
        return Carry(state[..., :n_running, :], np.ones(n_running, bool))


def windows(starts: Ints, lengths: Ints, max_steps: int | None) -> Iterator[TimeWindow]:
    """Windows of equal width, at most `max_steps`, over segments sorted longest first."""
    longest = int(lengths[0])
    n_windows = -(-longest // (max_steps or longest))
    width = -(-longest // n_windows)
    for done in range(0, longest, width):
        left = lengths[lengths > done] - done
        yield TimeWindow(starts[: len(left)] + done, np.minimum(left, width), not done)


def training_windows(
    offsets: Ints, batch_size: int, max_steps: int | None, rng: np.random.Generator
) -> list[TimeWindow]:
    """The windows of one epoch. Segments of similar length are batched together."""
    longest = np.clip(offsets[-1] // (4 * batch_size), _MIN_SEGMENT, _MAX_SEGMENT)
    bounds = _segment_bounds(offsets, max(int(longest), max_steps or 0), rng)
    starts, lengths = bounds[:-1], np.diff(bounds)
    # The noise makes the batches differ from one epoch to the next.
    order = np.argsort(-lengths * rng.uniform(1, 1.3, len(lengths)))
    batches = np.split(order, range(batch_size, len(order), batch_size))
    epoch: list[TimeWindow] = []
    for i in rng.permutation(len(batches)):
        batch = batches[i][np.argsort(-lengths[batches[i]], kind="stable")]
        epoch += windows(starts[batch], lengths[batch], max_steps)
    return epoch


def _segment_bounds(offsets: Ints, longest: int, rng: np.random.Generator) -> Ints:
    """Cut the long rows, so that even a single book fills a batch. The cuts move each epoch."""
    cuts = [
        np.arange(offsets[row] + rng.integers(1, longest + 1), offsets[row + 1], longest)
        for row in np.flatnonzero(np.diff(offsets) > longest)
    ]
    return np.sort(np.concatenate([offsets, *cuts]))
