"""Tag schemes: how spans are encoded as one tag per token.

                 Ann   Lee   Bob   met   Eve
    iob1         I     I     B     O     I       B only parts two spans of one type
    iob2         B     I     B     O     B
    iobes        B     E     S     O     S
    bilou        B     L     U     O     U

A prefix stands alone, or is joined to the span's type by "-" or "_".
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from skrnn._core.arrays import Array, Bools, Ints, Ragged

BEGIN, INSIDE, END, SINGLE, OUTSIDE = range(5)
PREFIXES = {"iob1": "IIIIO", "iob2": "BIIBO", "iobes": "BIESO", "bilou": "BILUO"}
"""Each scheme's letter for each of those five roles that a token can have."""

_TAG = re.compile(r"([BIESLU])(?:[-_](.+))?|(O)", re.DOTALL)


def split_tag(tag: object) -> tuple[str, str] | None:
    """A tag's prefix and type, or None if it is in no scheme."""
    match = _TAG.fullmatch(tag) if isinstance(tag, str) else None
    return (match[1] or match[3], match[2] or "") if match else None


def prefixes_for(scheme: str, roles: Ints, touches: Bools) -> Array:
    """Each token's letter, given its role and whether its span touches one of its type before."""
    letters = np.array(list(PREFIXES[scheme]))[roles]
    return np.where(touches, "B", letters) if scheme == "iob1" else letters


def span_bounds(roles: Ints) -> tuple[Ints, Ints]:
    """Where each span starts, and where it stops."""
    starts = np.flatnonzero((roles == BEGIN) | (roles == SINGLE))
    return starts, np.flatnonzero((roles == END) | (roles == SINGLE)) + 1


@dataclass(frozen=True)
class SpanTags:
    """The tags of many sentences, end to end. Spans are read as conlleval reads them.

    So a tag that cannot continue the one before opens a span, whatever its prefix.
    """

    prefixes: Array
    types: Ints
    """Each token's place in `names`, or -1 outside a span."""
    names: list[str]
    offsets: Ints

    @classmethod
    def parse(cls, tags: Ragged, distinct: Sequence[Any], names: Iterable[str] = ()) -> Self:
        """From tags given as places in `distinct`, each of which `split_tag` must accept."""
        parts = [split_tag(tag) or ("", "") for tag in distinct]
        names = sorted({*names, *(name for prefix, name in parts if prefix != "O")})
        places = {name: place for place, name in enumerate(names)}
        prefixes = np.array([prefix for prefix, _ in parts], "U1")
        types = np.array([-1 if prefix == "O" else places[name] for prefix, name in parts], int)
        return cls(prefixes[tags.values], types[tags.values], names, tags.offsets)

    @cached_property
    def _follows_own_type(self) -> Bools:
        follows = (self.types == np.roll(self.types, 1)) & (self.types >= 0)
        follows[self.offsets[:-1][np.diff(self.offsets) > 0]] = False
        return follows

    @cached_property
    def _continues(self) -> Bools:
        is_open = np.isin(np.roll(self.prefixes, 1), ["B", "I"])
        return self._follows_own_type & is_open & np.isin(self.prefixes, ["I", "E", "L"])

    @cached_property
    def roles(self) -> Ints:
        opens, closes = ~self._continues, ~np.roll(self._continues, -1)
        return np.select(
            [self.types < 0, opens & closes, opens, closes], [OUTSIDE, SINGLE, BEGIN, END], INSIDE
        )

    @property
    def touches(self) -> Bools:
        """Whether a token opens a span right after another of its type."""
        return self._follows_own_type & ~self._continues

    def invalid(self, scheme: str) -> Bools:
        """Whether each tag differs from what the scheme writes for the same spans."""
        return self.prefixes != prefixes_for(scheme, self.roles, self.touches)

    def likeliest_scheme(self, other_prefixes: Iterable[str] = ()) -> str:
        """The scheme that the letters call for; of the two IOBs, the one with fewer mistakes."""
        letters = {*np.unique(self.prefixes).tolist(), *other_prefixes}
        if letters & {"L", "U"}:
            return "bilou"
        if letters & {"E", "S"}:
            return "iobes"
        return min(["iob2", "iob1"], key=lambda scheme: self.invalid(scheme).sum())
