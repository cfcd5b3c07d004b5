"""Run sequences of any length through a network in bounded memory.

Stretches of a text run side by side, a window of steps at a time, and the state at the end of one
window starts the next::

    a a a a | a a a a | a a
    b b b b | b b b b | b
    c c c c | c
"""

from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Floats, Ints
from skrnn._nn.packing import PackedBatch
from skrnn._nn.types import Carry

_SHORTEST_CUT, _LONGEST_CUT = 256, 2048


class Window(NamedTuple):
    """Some steps of each stretch that is still running, longest first."""

    starts: Ints
    lengths: Ints
    is_first: bool

    def packed(self) -> tuple[PackedBatch, Ints]:
        """The batch, and the place in the text of each of its packed positions."""
        offsets = np.concatenate([[0], np.cumsum(self.lengths)])
        batch = PackedBatch(offsets, np.arange(len(self.lengths)))
        return batch, self.starts[batch.sequence] + batch.time

    def carry(self, state: Floats | None) -> Carry | None:
        """Where to start, given the state that the window before this one left."""
        if self.is_first or state is None:
            return None
        n_running = len(self.lengths)
        return Carry(state[..., :n_running, :], np.ones(n_running, bool))


def windows(starts: Ints, lengths: Ints, max_steps: int | None) -> list[Window]:
    """Windows of equal width, at most `max_steps`, over stretches that are given longest first."""
    longest = int(lengths[0])
    n_windows = -(-longest // (max_steps or longest))
    width = -(-longest // n_windows)
    cut = []
    for done in range(0, longest, width):
        running = lengths > done
        cut.append(
            Window(starts[running] + done, np.minimum(lengths[running] - done, width), not done)
        )
    return cut


def training_windows(
    offsets: Ints, batch_size: int, max_steps: int | None, rng: np.random.Generator
) -> list[Window]:
    """One epoch over the rows of a text, in which stretches of like length run together."""
    longest = np.clip(offsets[-1] // (4 * batch_size), _SHORTEST_CUT, _LONGEST_CUT)
    bounds = _stretch_bounds(offsets, max(int(longest), max_steps or 0), rng)
    starts, lengths = bounds[:-1], np.diff(bounds)
    # The noise makes the batches differ from one epoch to the next.
    order = np.argsort(-lengths * rng.uniform(1, 1.3, len(lengths)))
    batches = np.split(order, range(batch_size, len(order), batch_size))
    epoch = []
    for i in rng.permutation(len(batches)):
        batch = batches[i][np.argsort(-lengths[batches[i]], kind="stable")]
        epoch += windows(starts[batch], lengths[batch], max_steps)
    return epoch


def _stretch_bounds(offsets: Ints, longest: int, rng: np.random.Generator) -> Ints:
    """Cut the long rows, so that even a single book fills a batch. The cuts move each epoch."""
    cuts = [
        np.arange(offsets[row] + rng.integers(1, longest + 1), offsets[row + 1], longest)
        for row in np.flatnonzero(np.diff(offsets) > longest)
    ]
    return np.sort(np.concatenate([offsets, *cuts]))
