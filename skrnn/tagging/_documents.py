"""Split a string into tokens, and group the tokens into lines or sentences.

A network learns better and faster from sentences than from whole documents. Missing a boundary
costs little, whereas splitting inside a span loses the span, so doubtful boundaries are ignored.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from skrnn._core.caching import cached_property
from skrnn.tagging._splitter import Bounds, Splitter, concealed
from skrnn.text._encoders.texts import located, tokens_of
from skrnn.text.offsets import Offsets
from skrnn.text.tokens import Tokenizer

LONG_LINE = 50
"""A line of more tokens than this is cut into sentences."""

VERSION = 3
"""Version 1 read a text whole, and version 2 also cut wrapped lines apart."""

LINE_BREAK = re.compile(r"[\n\r\f\u2028\u2029]\s*")
LINE = re.compile(r"(\S{1,20})[^\n\r\f\u2028\u2029]*")
PARAGRAPH = re.compile(r"\S.*(?:\n[^\S\n]*\S.*)*")
NARROWEST, LONG, FULL = 20, 0.7, 0.9
"""A paragraph's least width, and fractions of its width. A font's letters are not equally wide."""
SENTENCE_END = re.compile(r"""[.!?…।؟۔]["'”’»)\]]*\s+|[。！？][」』”）]*\s*""")
_LAST_WORD = re.compile(r"(\w*) ?\Z")
LONGEST_WORD = 20

Breaks = Iterator[tuple[int, str]]
"""The offset at which each new line or sentence would start, and a name for that kind of break."""


@dataclass(frozen=True)
class Document:
    text: str
    splitter: Splitter | Tokenizer
    unbroken: frozenset[str]
    version: int
    has_encoder: bool

    @cached_property
    def bounds(self) -> Bounds:
        return self.splitter.offsets(self.text)

    @cached_property
    def tokens(self) -> Sequence[str]:
        if isinstance(self.splitter, Tokenizer) and self.splitter.analyzer != "word":
            splitter = self.splitter
            return tokens_of(self.text, splitter) if self.has_encoder else splitter.split(self.text)
        spelled = self.splitter.rules.token
        tokens = [spelled(self.text[start:stop]) for start, stop in self.bounds]
        return located(tokens, self.text, self.bounds) if self.has_encoder else tokens

    def cuts(self) -> list[int]:
        """The index of each sentence's first token, followed by the total number of tokens."""
        n_tokens = len(self.tokens)
        if self.version == 1 or not (n_tokens > LONG_LINE or LINE_BREAK.search(self.text)):
            return [0, n_tokens]
        try:
            starts = [start for start, _ in self.bounds]
        except ValueError:  # an analyzer that rewrites its tokens gives no offsets
            return [0, n_tokens]
        lines = [0, *self._tokens_after(_line_breaks(self.text, self.version), starts), n_tokens]
        long = {k for i, j in pairwise(lines) if j - i > LONG_LINE for k in range(i, j)}
        ends = self._tokens_after(_sentence_ends(self.text), starts)
        return [0, *sorted({*lines[1:-1], *long.intersection(ends)}), n_tokens]

    def _tokens_after(self, breaks: Breaks, starts: list[int]) -> Iterator[int]:
        for offset, name in breaks:
            i = bisect_left(starts, offset)
            if 0 < i < len(starts) and self.unbroken.isdisjoint([name, concealed(name)]):
                last = self.tokens[i - 1]
                is_abbreviation = last.endswith(".") and last[:1].isalnum() and not name.isspace()
                if self.bounds[i - 1][1] <= offset and not is_abbreviation:
                    yield i


def breaks_within(text: str, spans: Iterable[Offsets], version: int) -> Iterator[str]:
    """The name of each break that a span runs across. One that is a word is hashed."""
    breaks = sorted([*_line_breaks(text, version), *_sentence_ends(text)])
    for start, end in (trimmed(text, *span[:2]) for span in spans):
        within = slice(bisect_left(breaks, (start + 1,)), bisect_left(breaks, (end,)))
        yield from (name if name.isspace() else concealed(name) for _, name in breaks[within])


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """The span without the white space at its ends."""
    start = end - len(text[start:end].lstrip())
    return start, start + len(text[start:end].rstrip())


def _line_breaks(text: str, version: int) -> Breaks:
    wraps = set(_wraps(text) if version > 2 and LINE_BREAK.search(text) else [])
    for match in LINE_BREAK.finditer(text):
        if match.end() not in wraps:
            yield match.end(), "\n\n" if match[0].count("\n") > 1 else "\n"


def _wraps(text: str) -> Iterator[int]:
    """The start of each line that continues a full one, which had no room for its first word.

    A line may be full by chance. So in its paragraph, most long lines that end no sentence must be.
    """
    ends = dict(_sentence_ends(text))
    for paragraph in PARAGRAPH.finditer(text):
        lines = list(LINE.finditer(text, *paragraph.span()))
        width = sorted(len(line[0]) for line in lines)[len(lines) * 19 // 20]
        fills = {b.start(): len(a[0] + b[1]) / width for a, b in pairwise(lines)}
        votes = [fill >= FULL for i, fill in fills.items() if fill > LONG and i not in ends]
        is_list = len(lines) > 4 and all(m[0][0].isupper() or m[0][0].isdigit() for m in lines)
        if width >= NARROWEST and 5 * sum(votes) > 3 * len(votes) and not is_list:
            yield from (start for start, fill in fills.items() if fill >= FULL)


def _sentence_ends(text: str) -> Breaks:
    """Sentence ends, each named by the preceding word. Initials and titles ("Mrs.") are skipped."""
    has_capitals = not text.islower()
    for match in SENTENCE_END.finditer(text):
        before = text[max(match.start() - LONGEST_WORD, 0) : match.start()]
        word = _LAST_WORD.findall(before)[0]
        is_short = len(word) == 1 or (len(word) <= 3 and word.istitle())
        is_title = is_short and match[0][0] == "." and before[-1].isalpha()
        if not (is_title or (has_capitals and text[match.end() : match.end() + 1].islower())):
            yield match.end(), word.lower()
