"""Strings in a graph: their hashes, their parts, and the kinds of their characters."""

import functools
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skrnn._core.arrays import Ints
from skrnn._features.text.spelling import shape
from skrnn.export._graph import concat, op
from skrnn.export._tables import look_up, nonzero, ranges, take, totals
from skrnn.text.hashing import BASE, PAIR_BASE, hash_strings
from skrnn.text.words import SELECTORS

SIGMA = "\u2063"
"""It stands for a small sigma, whose form depends on its place. No normalised token has it."""
ITSELF, NOTHING = -1, -2
_BLOCK, _KINDS = 128, ["alnum", "alpha", "digit", "space", "lower", "upper", "title"]

_PROPERTIES: dict[str, Callable[[str], int]] = {
    **{kind: getattr(str, "is" + kind) for kind in _KINDS},
    "shape": lambda c: ord(s) if (s := shape(c)).isalnum() else ITSELF if s else NOTHING,
    "selector": lambda c: bool(SELECTORS.match(c)),
    "cased": lambda c: f"aΣ{c}".lower()[1] == "σ",
    "case_ignorable": lambda c: f"aΣ{c}".lower()[1] != f"aΣ{c}a".lower()[1],
}


@functools.cache
def _property_tables() -> tuple[Ints, Ints, Ints]:
    """The distinct rows of properties, the distinct blocks of such rows, and each point's block."""
    is_unused = [unicodedata.category(chr(point)) in ("Cn", "Co") for point in range(0x110000)]
    points, index = np.unique(np.where(is_unused, 0xFFFF, range(0x110000)), return_inverse=True)
    table = [[test(chr(point)) for test in _PROPERTIES.values()] for point in points.tolist()]
    rows, kinds = np.unique(table, axis=0, return_inverse=True)
    return rows, *np.unique(kinds.ravel()[index].reshape(-1, _BLOCK), axis=0, return_inverse=True)


def hash64(strings: Iterable[str]) -> Ints:
    """The low half of each is the string's 32-bit hash."""
    return hash_strings(list(strings), np.uint64).view(np.int64)


def low_half(hashes: Any) -> Any:
    return op.BitwiseAnd(hashes, 2**32 - 1)


def paired(first: Any, second: Any) -> Any:
    return low_half(first * PAIR_BASE + second)


def index_in(numbers: Mapping[Any, int], hashes: Any, otherwise: Any = -1) -> Any:
    """The number of each hash. The mapping's keys are strings, or their hashes."""
    if not numbers:
        return op.Expand(otherwise, op.Shape(hashes))
    keys = hash64(numbers) if isinstance(next(iter(numbers)), str) else np.array(list(numbers))
    found = look_up(keys, hashes, 1 + np.array(list(numbers.values())))
    return op.Where(found > 0, found - 1, otherwise)


def is_among(hashes: Any, keys: Iterable[Any]) -> Any:
    return index_in(dict.fromkeys(sorted(keys), 0), hashes) == 0


def _powers(base: int, largest: Any) -> Any:
    """base^0, base^1 and so on, modulo 2^64, to at least the largest exponent, of up to 2^24."""
    digits = [[pow(base, i << shift, 2**64) for i in range(256)] for shift in (0, 8, 16)]
    low, middle, high = np.array(digits, np.uint64).view(np.int64)
    coarse = (largest.graph.tensor(high[:, None]) * middle).reshape([-1, 1])
    return (coarse[: largest // 256 + 1] * low).reshape([-1])


@dataclass(frozen=True)
class Strings:
    """String i is `points[starts[i]:stops[i]]`."""

    points: Any
    starts: Any
    stops: Any

    @classmethod
    def of(cls, separated: Any) -> Self:
        """From code points with -1 before each string."""
        separators = nonzero((points := concat(separated, [-1])) < 0)
        return cls(points, separators[:-1] + 1, separators[1:])

    @property
    def lengths(self) -> Any:
        return self.stops - self.starts

    def hashed(self, starts: Any, stops: Any, before: Any = None, at: Any = op.Gather) -> Any:
        """The hash of each stretch of points, after any string whose hash is `before`.

        BASE is odd, so it has an inverse, and one running total serves every stretch.
        """
        n = self.points.length
        powers, inverses = _powers(BASE, n), _powers(pow(BASE, -1, 2**64), n)
        sums = totals(self.points * inverses[1 : n + 1])
        earlier = at(inverses, starts) if before is None else at(inverses, starts) * before
        return (earlier + at(sums, stops) - at(sums, starts)) * at(powers, stops)

    def hashes(self, before: Any = None) -> Any:
        return self.hashed(self.starts, self.stops, before)

    def __getitem__(self, index: Any) -> Self:
        """Some of the strings, in any shape. The index -1 is the empty string."""
        return type(self)(self.points, *(concat(x, [0])[index] for x in (self.starts, self.stops)))

    def prefixes(self, lengths: Any, before: Any = None) -> Any:
        """(strings, lengths): the hashes of that many points, or of all if there are fewer."""
        starts = self.starts[:, None]
        return self.hashed(starts, op.Min(starts + lengths, self.stops[:, None]), before)

    def suffixes(self, lengths: Any, before: Any = None) -> Any:
        stops = self.stops[:, None]
        return self.hashed(op.Max(stops - lengths, self.starts[:, None]), stops, before)

    def are(self, name: str) -> Any:
        """One of `_PROPERTIES`, for each point."""
        rows, blocks, index = _property_tables()
        block = take(index.ravel(), self.points // _BLOCK)
        column = rows[:, [*_PROPERTIES].index(name)].astype(int if name == "shape" else bool)
        return op.Gather(column, take(blocks.ravel(), block * _BLOCK + self.points % _BLOCK))

    def any(self, mask: Any) -> Any:
        """For each string, whether the mask is true at one of its points."""
        return totals(mask)[self.stops] > totals(mask)[self.starts]

    def where(self, mask: Any) -> Self:
        """With only some of the points."""
        before = totals(mask)
        return type(self)(self.points.where(mask), before[self.starts], before[self.stops])

    def joined(self, firsts: Any, stops: Any) -> Self:
        """A string for each of these runs of the strings."""
        offsets = concat([0], (bare := self.where(self.points >= 0)).stops)
        rows, index = ranges(starts := offsets[firsts] - 1, offsets[stops] - starts)
        return self.of(op.Where(index == starts[rows], -1, concat(bare.points, [0])[index]))

    def with_sigmas(self) -> Self:
        """Sigma has its final form after a letter and before none, ignoring marks between."""
        is_sigma = self.points == ord(SIGMA)
        new = replace(self, points=op.Where(is_sigma, ord("σ"), self.points))
        counts = ~new.are("case_ignorable")
        cased, place = new.are("cased").where(counts), totals(counts)[:-1]
        is_final = is_sigma & cased[place - 1] & ~concat(cased[1:], [False])[place]
        return replace(self, points=op.Where(is_final, ord("ς"), new.points))


Tokens = Callable[[str], Strings]
"""A sequence's tokens in one of the client's forms, such as "lower"."""
