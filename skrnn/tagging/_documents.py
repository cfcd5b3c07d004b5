"""Split a string into tokens, and group the tokens into lines or sentences.

A network learns better and faster from sentences than from whole documents. Missing a boundary
costs little, whereas splitting inside a span loses the span, so doubtful boundaries are ignored.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Self

from skrnn._persistence.parts import saved_part
from skrnn.tagging._splitter import Bounds, Splitter
from skrnn.text.offsets import Offsets
from skrnn.text.tokens import Tokenizer

LONG_LINE = 50
"""A line of more tokens than this is cut into sentences."""

_LINE_BREAK = re.compile(r"[\n\r\f\u2028\u2029]\s*")
_SENTENCE_END = re.compile(r"""[.!?…।؟۔]["'”’»)\]]*\s+|[。！？][」』”）]*\s*""")
_LAST_WORD = re.compile(r"(\w*) ?\Z")
_LONGEST_WORD = 20

Breaks = Iterator[tuple[int, str]]
"""The offset at which each new line or sentence would start, and a name for that kind of break."""


@saved_part("text_splitting", "splitter unbroken saw_offsets")
class TextSplitting:
    """What a tagger has learned about splitting a string, and which form to predict for one."""

    splitter: Splitter = field(default_factory=Splitter)
    unbroken: frozenset[str] = frozenset()
    """The breaks that a training span ran across, such as that after "Prof"."""
    saw_offsets: bool = False

    def fit_tokens(self, sentences: list[Sequence[str]]) -> Self:
        """Learn from tokens. If a line break is itself a token, lines are never split."""
        has_lines = "\n" in chain.from_iterable(sentences)
        unbroken = self.unbroken | {"\n", "\n\n"} if has_lines else self.unbroken
        return replace(self, splitter=self.splitter.fit(sentences), unbroken=unbroken)

    def fit_spans(self, annotated: Iterable[tuple[str, list[Offsets]]]) -> Self:
        unbroken = set(self.unbroken)
        for text, spans in annotated:
            breaks = sorted([*_line_breaks(text), *_sentence_ends(text)])
            for start, end in (trimmed(text, *span[:2]) for span in spans if span[2] is not None):
                within = slice(bisect_left(breaks, (start + 1,)), bisect_left(breaks, (end,)))
                unbroken.update(name for _, name in breaks[within])
        return replace(self, unbroken=frozenset(unbroken), saw_offsets=True)


FOR_OFFSETS = TextSplitting(Splitter(is_fine=True))
"""For training on strings: the finer the tokens, the more span boundaries align with them."""


@dataclass(frozen=True)
class Document:
    text: str
    splitter: Splitter | Tokenizer
    unbroken: frozenset[str] | None
    """None for a model saved by an earlier release, which never splits a text into sentences."""

    @cached_property
    def bounds(self) -> Bounds:
        return self.splitter.offsets(self.text)

    @cached_property
    def tokens(self) -> Sequence[str]:
        if isinstance(self.splitter, Tokenizer):
            return self.splitter.split(self.text)
        spelled = self.splitter.rules.token
        return [spelled(self.text[start:stop]) for start, stop in self.bounds]

    def cuts(self) -> list[int]:
        """The index of each sentence's first token, followed by the total number of tokens."""
        n_tokens = len(self.tokens)
        if self.unbroken is None or not (n_tokens > LONG_LINE or _LINE_BREAK.search(self.text)):
            return [0, n_tokens]
        try:
            starts = [start for start, _ in self.bounds]
        except ValueError:  # an analyzer that rewrites its tokens gives no offsets
            return [0, n_tokens]
        lines = [0, *self._tokens_after(_line_breaks(self.text), starts), n_tokens]
        long = {k for i, j in pairwise(lines) if j - i > LONG_LINE for k in range(i, j)}
        ends = self._tokens_after(_sentence_ends(self.text), starts)
        return [0, *sorted({*lines[1:-1], *long.intersection(ends)}), n_tokens]

    def _tokens_after(self, breaks: Breaks, starts: list[int]) -> Iterator[int]:
        for place, name in breaks:
            i = bisect_left(starts, place)
            if 0 < i < len(starts) and name not in (self.unbroken or ()):
                last = self.tokens[i - 1]
                is_abbreviation = last.endswith(".") and last[:1].isalnum() and not name.isspace()
                if self.bounds[i - 1][1] <= place and not is_abbreviation:
                    yield i


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """The span without the white space at its ends."""
    start = end - len(text[start:end].lstrip())
    return start, start + len(text[start:end].rstrip())


def _line_breaks(text: str) -> Breaks:
    for match in _LINE_BREAK.finditer(text):
        yield match.end(), "\n\n" if match[0].count("\n") > 1 else "\n"


def _sentence_ends(text: str) -> Breaks:
    """Sentence ends, each named by the preceding word. Initials and titles ("Mrs.") are skipped."""
    has_capitals = not text.islower()
    for match in _SENTENCE_END.finditer(text):
        before = text[max(match.start() - _LONGEST_WORD, 0) : match.start()]
        word = _LAST_WORD.findall(before)[0]
        is_short = len(word) == 1 or (len(word) <= 3 and word.istitle())
        is_title = is_short and match[0][0] == "." and before[-1].isalpha()
        if not (is_title or (has_capitals and text[match.end() : match.end() + 1].islower())):
            yield match.end(), word.lower()
