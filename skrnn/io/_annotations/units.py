"""Convert a file's offsets to Python's. A browser counts an emoji as two, and maybe CRLF as one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, product

from skrnn.io._annotations.layouts import Annotation, RawSpan

SpanBounds = tuple[int, int]

UNITS = ("characters", "utf-16", "graphemes", "characters, CRLF as one", "utf-16, CRLF as one")
"""A user can name the first three. The others are tried only where a span quotes its text."""

# Unicode's rules for CRLF, flags, joined emoji, Hangul jamo, skin tones and tags. U+200C also
# stands for any combining mark, since `re` has no class for them.
_GRAPHEME = re.compile(
    "\r\n|[\r\n]|(?:[\U0001f1e6-\U0001f1ff]{2}|.)(?:\u200d[\u2190-\u2bff\U0001f000-\U0001faff]|"
    "[\u200c\u200d\u0e33\u0eb3\uff9e\uff9f\u1160-\u11ff\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f])*"
)


def _starts(text: str, unit: str) -> list[int | None]:
    """The index at which each unit starts, or None for the second half of a surrogate pair."""
    if unit == "graphemes":
        marks = {ord(c): "\u200c" for c in set(text) if unicodedata.category(c)[0] == "M"}
        return [match.start() for match in _GRAPHEME.finditer(text.translate(marks))]
    starts: list[int | None] = []
    for i, character in enumerate(text):
        if not ("CRLF" in unit and text[i - 1 : i + 1] == "\r\n"):
            starts += [i, None] if "utf-16" in unit and character > "\uffff" else [i]
    return starts


class IndexedText:
    """A text, and where a span falls in it by each way of counting."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._indices: dict[str, Sequence[int | None]] = {"characters": range(len(text) + 1)}
        self._is_plain = text.isascii() and "\r" not in text

    def locate(self, raw: RawSpan, unit: str) -> SpanBounds | None:
        """The span's bounds, or None if it runs off the end or splits a character."""
        unit = "characters" if self._is_plain else unit
        if unit not in self._indices:
            self._indices[unit] = [*_starts(self.text, unit), len(self.text)]
        indices = self._indices[unit]
        if raw.end >= len(indices):
            return None
        start, end = indices[raw.start], indices[raw.end]
        return None if start is None or end is None else (start, end)

    def locate_quote(self, raw: RawSpan, units: Sequence[str] = UNITS) -> SpanBounds | None:
        """The span's position, in the first unit whose offsets select its exported text (quote)."""
        assert raw.quote is not None
        found = [bounds for unit in units if (bounds := self.locate(raw, unit))]
        exact = (b for b in found if self.text[slice(*b)] == raw.quote)
        loose = (b for b in found if _unspaced(self.text[slice(*b)]) == _unspaced(raw.quote))
        return next(chain(exact, loose), None)

    def holds_whole_words(self, bounds: SpanBounds | None) -> bool:
        if bounds is None or (part := self.text[slice(*bounds)]) != part.strip():
            return False
        inside = (i for i in bounds if 0 < i < len(self.text))
        return not any(_is_letter(self.text[i - 1]) and _is_letter(self.text[i]) for i in inside)


def infer_unit(texts: Iterable[tuple[Annotation, IndexedText]], units: Sequence[str]) -> str:
    """The unit that puts the most spans on their quotes or on whole words, if none objects."""
    doubtful, counts = [], Counter[str]()
    for one, text in texts:
        for raw in one.raw_spans:
            if raw.quote is not None:
                counts.update(unit for unit in units if text.locate_quote(raw, [unit]))
            elif len(set((bounds := {u: text.locate(raw, u) for u in units}).values())) > 1:
                whole = {unit for unit in units if text.holds_whole_words(bounds[unit])}
                counts.update(whole)
                doubtful.append((one.record, text.text, bounds, whole))
    in_range = [unit for unit in units if all(bounds[unit] for _, _, bounds, _ in doubtful)]
    best = max(units, key=lambda unit: (counts[unit], unit in in_range))
    # Where `best` is out of range, a span is malformed, or the file mixes units.
    rivals = in_range if best in in_range else units
    for (record, string, bounds, whole), rival in product(doubtful, rivals):
        is_tie = counts[rival] == counts[best] and bounds[rival] != bounds[best]
        if is_tie or (rival in whole and best not in whole):
            first, second = (b and string[slice(*b)] for b in (bounds[rival], bounds[best]))
            raise record.error(
                f"a span is {first or 'out of range'!r:.80} if the offsets count {rival}, and "
                f"{second or 'out of range'!r:.80} if they count {best}. Pass one as unit=. By "
                "default, doccano's editor counts 'utf-16'; imported spans stay as they came."
            )
    return best


def _unspaced(text: str) -> str:
    """Label Studio's quote has single spaces, and a backslash and an n for a line break."""
    return "".join(text.replace("\\n", "").split())


def _is_letter(character: str) -> bool:
    """Whether it is a letter of a script with spaces between words, which wide scripts lack."""
    is_wide = unicodedata.east_asian_width(character) == "W"
    return unicodedata.category(character)[0] in "LMN" and not is_wide
