"""Align each character of a word with the run of letters that spells it, by EM.

A *unit* is a character and such a run, which may be empty. A pair's probability is the sum, over
every way to cut its spelling into one run for each character, of the product of the units'
probabilities. That is a sum over paths through a lattice, whose point (i, j) has used i characters
and j letters.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from skrnn._core.arrays import Floats, Ints

Unit = tuple[str, str]

_EM_STEPS = 8
_NO_UNIT = 0
_LENGTH_PRIOR = 0.3
"""A unit's initial weight is this value to the power ``abs(len(run) - 1)``. From uniform weights,
EM on a few pairs may align one character with a whole syllable and its neighbour with nothing."""


@dataclass(frozen=True)
class _Lattices:
    """The lattices of all pairs with the same word length and the same spelling length."""

    pairs: list[int]
    units: Ints
    """[i, r, pair, j] is the unit that leads from (i, j) to (i + 1, j + r), or _NO_UNIT."""

    def expected_counts(self, log_weights: Floats) -> Floats:
        """The expected count of each unit over all the paths, by forward-backward."""
        steps = log_weights[self.units]
        log_alpha = _forward(steps, np.logaddexp)
        log_beta = np.full_like(log_alpha, -np.inf)
        log_beta[-1, :, -1] = 0
        through = np.full_like(steps, -np.inf)
        n_points = steps.shape[-1]
        for i in reversed(range(len(steps))):
            for run in range(steps.shape[1]):
                sources = slice(n_points - run)
                through[i, run, :, sources] = steps[i, run, :, sources] + log_beta[i + 1, :, run:]
            log_beta[i] = np.logaddexp.reduce(through[i])
        posteriors = np.exp(log_alpha[:-1, None] + through - log_alpha[-1, :, -1:])
        return np.bincount(self.units.ravel(), posteriors.ravel(), len(log_weights)).astype(float)

    def best_paths(self, log_weights: Floats) -> Ints:
        """The units on each pair's likeliest path, (pairs, characters): Viterbi."""
        steps = log_weights[self.units]
        best = _forward(steps, np.maximum)
        n_characters, n_runs, n_pairs, n_points = steps.shape
        pairs, runs = np.arange(n_pairs), np.arange(n_runs)[:, None]
        paths, j = np.empty((n_pairs, n_characters), int), np.full(n_pairs, n_points - 1)
        for i in reversed(range(n_characters)):
            arrivals = best[i, pairs, j - runs] + steps[i, runs, pairs, j - runs]
            run = np.where(runs <= j, arrivals, -np.inf).argmax(axis=0)
            j = j - run
            paths[:, i] = self.units[i, run, pairs, j]
        return paths


def _forward(steps: Floats, combine: np.ufunc) -> Floats:
    """[i, pair, j]: the log-weights of the paths from (0, 0) to (i, j), combined."""
    n_characters, n_runs, n_pairs, n_points = steps.shape
    reached = np.full((n_characters + 1, n_pairs, n_points), -np.inf)
    reached[0, :, 0] = 0
    for i in range(n_characters):
        for run in range(n_runs):
            arriving = (reached[i] + steps[i, run])[:, : n_points - run]
            combine(reached[i + 1, :, run:], arriving, out=reached[i + 1, :, run:])
    return reached


def align(pairs: Sequence[tuple[str, str]], longest_run: int) -> list[list[Unit]]:
    """The units of each (word, spelling). No spelling may need a run longer than `longest_run`."""
    lattices, units = _lattices(pairs, longest_run)
    log_weights = np.log(_LENGTH_PRIOR) * np.array([abs(len(run) - 1) for _, run in units])
    log_weights[_NO_UNIT] = -np.inf
    for _ in range(_EM_STEPS):
        counts = np.sum([each.expected_counts(log_weights) for each in lattices], axis=0)
        log_weights[1:] = np.log(counts[1:] / counts.sum() + 1e-100)  # all but _NO_UNIT
    aligned: list[list[Unit]] = [[] for _ in pairs]
    for each in lattices:
        for pair, path in zip(each.pairs, each.best_paths(log_weights).tolist(), strict=True):
            aligned[pair] = [units[unit] for unit in path]
    return aligned


def _lattices(
    pairs: Sequence[tuple[str, str]], longest_run: int
) -> tuple[list[_Lattices], list[Unit]]:
    """The pairs' lattices, and the units that their numbers stand for."""
    by_shape = defaultdict(list)
    for number, (word, spelling) in enumerate(pairs):
        by_shape[len(word), len(spelling)].append(number)
    number_of: dict[Unit, int] = defaultdict(count(_NO_UNIT + 1).__next__)
    lattices = []
    for (n_characters, n_letters), members in by_shape.items():
        n_runs = min(longest_run, n_letters) + 1
        units = np.full((n_characters, n_runs, len(members), n_letters + 1), _NO_UNIT, np.int32)
        for row, (word, spelling) in enumerate(pairs[member] for member in members):
            for run in range(n_runs):
                runs = [spelling[j : j + run] for j in range(n_letters + 1 - run)]
                units[:, run, row, : len(runs)] = [[number_of[c, r] for r in runs] for c in word]
        lattices.append(_Lattices(members, units))
    return lattices, [("", ""), *number_of]
