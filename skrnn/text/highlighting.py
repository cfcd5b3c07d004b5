"""Lists that a notebook shows as highlighted text. The user's text is always escaped."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from skrnn.text.spans import Span

_MAX_ROWS_SHOWN = 50
_SPAN_COLOURS = ("#a6cee3", "#fdbf6f", "#b2df8a", "#fb9a99", "#cab2d6", "#ffff99", "#d9d9d9")


def mark(text: str, colour: str, tooltip: str, label: str = "") -> str:
    tag = f' <small style="font-weight:bold">{escape(label)}</small>' if label else ""
    style = f"background:{colour};color:black;padding:0.1em 0.15em;border-radius:0.2em"
    return f'<span style="{style}" title="{escape(tooltip)}">{escape(text)}{tag}</span>'


def paragraph(html: str) -> str:
    # These CSS classes stop a notebook from rendering text between dollar signs as mathematics.
    return f'<p class="tex2jax_ignore mathjax_ignore" dir="auto" style="line-height:2">{html}</p>'


class DisplayedRows(list[Any]):
    """A list with one result per sample, which a notebook displays one below another."""

    def _repr_html_(self) -> str | None:
        shown = [row._repr_html_() for row in self[:_MAX_ROWS_SHOWN]]
        if None in shown:
            return None
        hidden = len(self) - len(shown)
        return "".join(shown) + (paragraph(f"… and {hidden} more") if hidden else "")


class SentenceSpans(list[Span]):
    """A list of spans, displayed highlighted in their `sentence`: a string, tokens, or None."""

    def __init__(self, spans: Iterable[Span] = (), sentence: str | Sequence[str] | None = None):
        super().__init__(spans)
        self.sentence = sentence

    def _repr_html_(self) -> str | None:
        if self.sentence is None:
            return None
        is_string = isinstance(self.sentence, str)
        space, pieces, stop = "" if is_string else " ", [], 0
        for span in sorted(self, key=lambda span: span.start):
            start, end = (span.start_char, span.end_char) if is_string else (span.start, span.end)
            colour = _SPAN_COLOURS[sum(map(ord, span.label)) % len(_SPAN_COLOURS)]
            tooltip = "" if span.confidence is None else f"confidence {span.confidence:.2f}"
            pieces.append(escape(space.join(self.sentence[stop:start])))
            pieces.append(mark(space.join(self.sentence[start:end]), colour, tooltip, span.label))
            stop = end or 0
        return paragraph(space.join([*pieces, escape(space.join(self.sentence[stop:]))]))
