"""The inputs to counting: a text, or existing counts, represented as runs of symbols.

A run starts at each position of a text. It takes `order` symbols or stops after the end of its row.
An n-gram's count is the number of runs that start with it. At order 3, with | for BOUNDARY::

    "a b"    ->    | a b    a b |    b |

Counts hold the same runs, each once, with a weight: they are the n-grams that nothing extends. So
one method counts a text, adds counts together, and moves them to another vocabulary.
"""

from typing import NamedTuple

import numpy as np

from skrnn._core.arrays import Ints, ranges
from skrnn.language._ngram.trie import contexts_of, descendants, symbols_of
from skrnn.language._symbols import BOUNDARY


class Runs(NamedTuple):
    symbols: Ints
    """(order, runs). Values after the end of a run are ignored."""
    weights: Ints


class TextSource(NamedTuple):
    symbols: Ints

    def add_unigrams(self, counts: Ints) -> None:
        """Add how often each symbol occurs."""
        np.add.at(counts, self.symbols, 1)

    def runs(self, first: int, stop: int, order: int) -> Runs:
        """The runs whose first symbol is in this range."""
        positions = np.flatnonzero((first <= self.symbols) & (self.symbols < stop))
        # The last row's end is the first row's start.
        symbols = [self.symbols.take(positions + shift, mode="wrap") for shift in range(order)]
        return Runs(np.stack(symbols), np.ones(len(positions), np.uint8))


class CountsSource(NamedTuple):
    keys: list[Ints]
    counts: list[Ints]
    mapping: Ints
    """Maps each symbol of the counts to a new symbol. Several may map to the same one."""

    def add_unigrams(self, counts: Ints) -> None:
        np.add.at(counts, self.mapping, self.counts[0].astype(counts.dtype))

    def runs(self, first: int, stop: int, order: int) -> Runs:
        firsts = np.flatnonzero((first <= self.mapping) & (self.mapping < stop))
        leaves = [
            ranges(start, end - start).values for start, end in descendants(self.keys, firsts)
        ]
        leaves[0] = firsts[:0]
        for k in range(1, order - 1):
            leaves[k] = leaves[k][symbols_of(self.keys[k][leaves[k]]) == BOUNDARY]

        # Spell them from the last symbol back. Shorter ones join as their order is reached.
        symbols = np.zeros((order, sum(map(len, leaves))), np.int32)
        numbers: Ints = firsts[:0]
        weights = []
        for k in reversed(range(order)):
            weights.append(self.counts[k][leaves[k]])
            numbers = np.concatenate([numbers, leaves[k]])
            keys = self.keys[k][numbers]
            symbols[k, : len(keys)], numbers = self.mapping[symbols_of(keys)], contexts_of(keys)
        return Runs(symbols, np.concatenate(weights))


Source = TextSource | CountsSource
