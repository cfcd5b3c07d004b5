"""Tag schemes: how spans are encoded as one letter per token. docs/tagging.md shows each of them.

A `Notation` joins the letter to the span's type.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from skrnn._core.arrays import Array, Bools, Ints, Ragged
from skrnn._core.caching import cached_property

BEGIN, INSIDE, END, SINGLE, OUTSIDE = range(5)
UNKNOWN = -1
"""The index of a tag that is None."""


class Scheme(NamedTuple):
    letters: str
    """The letter for each of the five roles above."""
    after_touch: str = ""
    """If set, the letter that instead opens a span directly after another of the same type."""
    before_touch: str = ""
    """If set, the letter that instead closes a span directly before another of the same type."""

    @property
    def alphabet(self) -> set[str]:
        return set("".join(self))


SCHEMES = {
    "iob2": Scheme("BIIBO"),
    "iob1": Scheme("IIIIO", after_touch="B"),
    "ioe2": Scheme("IIEEO"),
    "ioe1": Scheme("IIIIO", before_touch="E"),
    "iobes": Scheme("BIESO"),
    "bilou": Scheme("BILUO"),
    "bioe": Scheme("BIEBO"),
    "bmes": Scheme("BMESO"),
    "bmewo": Scheme("BMEWO"),
}
"""If two schemes fit some tags equally well, the earlier one is chosen."""

_SEPARATOR, _TYPE = "(?P<separator>[-_])", "(?P<type>.+)"


class Notation(NamedTuple):
    """How a tag is spelled: "B-LOC", "B_LOC", "LOC-B" or "b-loc". A letter may also stand alone."""

    letter_last: bool = False
    lower_case: bool = False
    separator: str = "-"

    @classmethod
    def of(cls, tags: Sequence[Any]) -> Self:
        """The notation that parses the largest number of these distinct tags."""
        options = (cls(last, lower) for lower in (False, True) for last in (False, True))
        best = max(options, key=lambda option: sum(option.split(tag) is not None for tag in tags))
        separators = (match["separator"] for match in map(best._match, tags) if match)
        return best._replace(separator=next(filter(None, separators), "-"))

    def split(self, tag: object) -> tuple[str, str] | None:
        """A tag's letter, as a capital, and its type; or None if it cannot be read."""
        if tag == "O" or (tag == "o" and self.lower_case):
            return "O", ""
        match = self._match(tag)
        return match and (match["letter"].upper(), match["type"] or "")

    def join(self, letter: str, name: str) -> str:
        parts = [letter.lower() if self.lower_case else letter, *filter(None, [name])]
        return self.separator.join(parts[::-1] if self.letter_last else parts)

    def _match(self, tag: object) -> re.Match[str] | None:
        letter = "(?P<letter>[bimesluw])" if self.lower_case else "(?P<letter>[BIMESLUW])"
        forms = f"{letter}(?:{_SEPARATOR}{_TYPE})?", f"(?:{_TYPE}{_SEPARATOR})?{letter}"
        return re.fullmatch(forms[self.letter_last], tag, re.S) if isinstance(tag, str) else None


def numbered(rows: Sequence[Sequence[Any]] | Array) -> tuple[list[Any], Ragged]:
    """The distinct tags, and each token's index among them, or UNKNOWN for None."""
    flat = list(chain.from_iterable(rows))
    distinct = [tag for tag in dict.fromkeys(flat) if tag is not None]
    indices = {tag: i for i, tag in enumerate(distinct)} | {None: UNKNOWN}
    numbers = np.fromiter(map(indices.__getitem__, flat), np.int64, len(flat))
    return distinct, Ragged.from_lengths(numbers, list(map(len, rows)))


def stripped(rows: Sequence[Sequence[Any]] | Array) -> list[list[Any]]:
    """The rows, without white space round a span tag. Round a plain one it may have a meaning."""
    bare = {tag: tag.strip() for tag in set(chain.from_iterable(rows)) if isinstance(tag, str)}
    notation = Notation.of(sorted(bare.values()))
    bare = {tag: own for tag, own in bare.items() if notation.split(own)}
    return [list(map(bare.get, row, row)) for row in rows]


def span_bounds(roles: Ints) -> tuple[Ints, Ints]:
    """Where each span starts, and where it stops."""
    starts = np.flatnonzero((roles == BEGIN) | (roles == SINGLE))
    return starts, np.flatnonzero((roles == END) | (roles == SINGLE)) + 1


@dataclass(frozen=True)
class SpanTags:
    """The concatenated tags of many sentences. Spans are interpreted as in conlleval.

    So a tag that cannot continue the previous one opens a span, whatever its letter. An unknown tag
    is treated as "O", but does not make its neighbours invalid.
    """

    letters: Array
    """An empty string for a tag that cannot be read."""
    types: Ints
    """Each token's index in `names`, or -1 outside a span."""
    names: list[str]
    offsets: Ints
    is_unknown: Bools

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[Any]] | Array, notation: Notation) -> Self:
        distinct, tags = numbered(rows)
        # UNKNOWN indexes the last.
        parts = [notation.split(tag) or ("", "") for tag in [*distinct, "O"]]
        names = sorted({name for letter, name in parts if letter != "O"})
        numbers = {name: number for number, name in enumerate(names)}
        letters = np.array([letter for letter, _ in parts], "U1")
        types = np.array([-1 if letter == "O" else numbers[name] for letter, name in parts], int)
        indices = tags.values
        return cls(letters[indices], types[indices], names, tags.offsets, indices == UNKNOWN)

    @cached_property
    def _has_previous(self) -> Bools:
        return Ragged(self.types, self.offsets).positions() > 0

    @cached_property
    def beside_unknown(self) -> Bools:
        after = self._has_previous & np.roll(self.is_unknown, 1)
        return after | np.roll(self._has_previous & self.is_unknown, -1)

    @cached_property
    def _follows_own_type(self) -> Bools:
        return self._has_previous & (self.types == np.roll(self.types, 1)) & (self.types >= 0)

    @cached_property
    def _continues(self) -> Bools:
        is_open = np.isin(np.roll(self.letters, 1), ["B", "I", "M"])
        return self._follows_own_type & is_open & np.isin(self.letters, ["I", "M", "E", "L"])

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

    def letters_in(self, scheme: str) -> Array:
        """The letters that encode the same spans in `scheme`."""
        by_role, after_touch, before_touch = SCHEMES[scheme]
        letters = np.array(list(by_role))[self.roles]
        if after_touch or before_touch:
            letters[np.flatnonzero(self.touches) - bool(before_touch)] = after_touch or before_touch
        return letters

    def invalid(self, scheme: str) -> Bools:
        return (self.letters != self.letters_in(scheme)) & ~self.beside_unknown

    def likeliest_scheme(self, listed_letters: Iterable[str] = ()) -> str:
        """The scheme under which the fewest tags are invalid, counting `listed_letters` too."""
        listed = set(listed_letters)

        def n_errors(scheme: str) -> tuple[int, int]:
            """The number of certain errors; then, to break ties, errors if unknown tags are "O"."""
            differs = self.letters != self.letters_in(scheme)
            n_foreign = len(listed - SCHEMES[scheme].alphabet)
            return (differs & ~self.beside_unknown).sum() + n_foreign, differs.sum()

        return min(SCHEMES, key=n_errors)
