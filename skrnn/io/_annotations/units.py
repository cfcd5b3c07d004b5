"""Convert a file's offsets to Python's. A browser counts an emoji as two, and maybe CRLF as one."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property

from skrnn.io._annotations.layouts import RawSpan

SpanBounds = tuple[int, int]


def _utf16(text: str, i: int) -> int:
    return 1 + (text[i] > "\uffff")


def _ends_crlf(text: str, i: int) -> bool:
    return text[i - 1 : i + 1] == "\r\n"


def _is_flag_letter(character: str) -> bool:
    return "\U0001f1e6" <= character <= "\U0001f1ff"


def _continues_grapheme(text: str, i: int) -> bool:
    """Unicode's rules for CRLF, combining marks, Hangul jamo, emoji and flags."""
    here, before = text[i], text[i - 1] if i else "\n"
    if before in "\r\n":
        return _ends_crlf(text, i)
    if _is_flag_letter(here):
        first = i
        while first and _is_flag_letter(text[first - 1]):
            first -= 1
        return (i - first) % 2 == 1
    return (
        unicodedata.category(here).startswith("M")
        or here in "\u200c\u200d\u0e33\u0eb3\uff9e\uff9f"
        or "\u1160" <= here <= "\u11ff"
        or "\U0001f3fb" <= here <= "\U0001f3ff"
        or "\U000e0020" <= here <= "\U000e007f"
        or (before == "\u200d" and unicodedata.category(here) == "So")
    )


WIDTHS: dict[str, Callable[[str, int], int]] = {
    "characters": lambda text, i: 1,
    "utf-16": _utf16,
    "graphemes": lambda text, i: not _continues_grapheme(text, i),
    "characters, CRLF as one": lambda text, i: not _ends_crlf(text, i),
    "utf-16, CRLF as one": lambda text, i: _utf16(text, i) - _ends_crlf(text, i),
}
"""How many of each unit a text's character i takes up."""
UNITS = tuple(WIDTHS)[:3]
"""The units that a user can name. The others are tried only where a span quotes its text."""


class IndexedText:
    """A text, and where a span falls in it by each way of counting."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._indices: dict[str, Sequence[int | None]] = {"characters": range(len(text) + 1)}

    @cached_property
    def _is_plain(self) -> bool:
        return self.text.isascii() and "\r" not in self.text

    def locate(self, raw: RawSpan, unit: str) -> SpanBounds | None:
        """The span's bounds, or None if it runs off the end or splits a character."""
        unit = "characters" if self._is_plain else unit
        if unit not in self._indices:
            starts: list[int | None] = []
            for i in range(len(self.text)):
                starts += [i, None][: WIDTHS[unit](self.text, i)]
            self._indices[unit] = [*starts, len(self.text)]
        indices = self._indices[unit]
        if raw.end >= len(indices):
            return None
        start, end = indices[raw.start], indices[raw.end]
        return None if start is None or end is None else (start, end)

    def locate_quote(self, raw: RawSpan) -> SpanBounds | None:
        """The span's position, in the first unit whose offsets select its exported text (quote)."""
        assert raw.quote is not None
        for simplified in (str, _without_spaces):
            for unit in WIDTHS:
                bounds = self.locate(raw, unit)
                if bounds and simplified(self.text[slice(*bounds)]) == simplified(raw.quote):
                    return bounds
        return None

    def holds_whole_words(self, bounds: SpanBounds | None) -> bool:
        if bounds is None or (part := self.text[slice(*bounds)]) != part.strip():
            return False
        inside = (i for i in bounds if 0 < i < len(self.text))
        return not any(_is_letter(self.text[i - 1]) and _is_letter(self.text[i]) for i in inside)


def _without_spaces(text: str) -> str:
    """Label Studio's quote has single spaces, and a backslash and an n for a line break."""
    return "".join(text.replace("\\n", "").split())


def _is_letter(character: str) -> bool:
    """Whether it is a letter of a script with spaces between words, which wide scripts lack."""
    is_wide = unicodedata.east_asian_width(character) == "W"
    return unicodedata.category(character)[0] in "LMN" and not is_wide
