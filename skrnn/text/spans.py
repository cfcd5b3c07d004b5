"""Spans of tokens, and conversion between spans and tags."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from skrnn.text.schemes import SCHEMES, Notation, SpanTags, span_bounds


class Span(NamedTuple):
    """A labelled span of consecutive tokens, such as a named entity.

    A list of spans can be passed directly to a ``DataFrame`` constructor.

    Parameters
    ----------
    label : str
        The span's type: ``"LOC"`` for the tag ``"B-LOC"``, and ``""`` for a bare ``"B"``.
    start, end : int
        Token offsets, such that the span is ``tokens[start:end]``.
    start_char, end_char : int or None, default=None
        Character offsets, such that the span is ``document[start_char:end_char]``. They are set
        only if the input was a string.
    text : str or None, default=None
        The span's part of the input string or, for tokenised input, its tokens joined by spaces.
        ``None`` if the tokens are not known.
    confidence : float or None, default=None
        The model's probability of a span with exactly these boundaries and this label.
    """

    label: str
    start: int
    end: int
    start_char: int | None = None
    end_char: int | None = None
    text: str | None = None
    confidence: float | None = None


def tags_to_spans(tags: Sequence[str], tokens: Sequence[str] | None = None) -> list[Span]:
    """Return the spans that one sentence's tags encode, in order, as a list of `Span` records.

    As in conlleval, a tag that cannot continue the previous one starts a new span.

    Parameters
    ----------
    tags : sequence of str
        One tag per token, in any scheme that `spans_to_tags` supports.
    tokens : sequence of str or None, default=None
        The sentence's tokens. If given, they are used to fill each span's ``text``.

    Examples
    --------
    >>> from skrnn.text import tags_to_spans
    >>> [span[:3] for span in tags_to_spans(["B-PER", "I-PER", "O", "I-LOC"])]
    [('PER', 0, 2), ('LOC', 3, 4)]
    """
    if isinstance(tags, str):
        raise ValueError("tags is a single string. Pass a list, with one tag per token.")
    tags, words = list(tags), None if tokens is None else list(tokens)
    if words is not None and len(words) != len(tags):
        raise ValueError(f"There are {len(words)} tokens but {len(tags)} tags.")
    notation = Notation.of(tags)
    for i, tag in enumerate(tags):
        if notation.split(tag) is None:
            raise ValueError(f"tags[{i}] is {tag!r:.60}, not a span tag such as 'B-LOC' or 'O'.")
    parsed = SpanTags.of_rows([tags], notation)
    return [
        Span(parsed.names[parsed.types[i]], i, j, text=" ".join(words[i:j]) if words else None)
        for i, j in zip(*(bounds.tolist() for bounds in span_bounds(parsed.roles)), strict=True)
    ]


def spans_to_tags(spans: Iterable[Sequence[Any]], length: int, scheme: str = "iob2") -> list[str]:
    """Return a list of the tags, one per token, that encode one sentence's spans.

    Parameters
    ----------
    spans : iterable of Span, or of (label, start, end)
        The spans, with token offsets. They must not overlap.
    length : int
        The number of tokens in the sentence.
    scheme : str, default="iob2"
        One of ``"iob1"``, ``"iob2"``, ``"ioe1"``, ``"ioe2"``, ``"iobes"``, ``"bilou"``, ``"bioe"``,
        ``"bmes"`` and ``"bmewo"``.

    Examples
    --------
    >>> from skrnn.text import spans_to_tags
    >>> spans_to_tags([("PER", 0, 2), ("LOC", 3, 4)], 4, scheme="iobes")
    ['B-PER', 'E-PER', 'O', 'S-LOC']
    """
    if scheme not in SCHEMES:
        raise ValueError(f"scheme must be one of {', '.join(map(repr, SCHEMES))}; got {scheme!r}.")
    tags = ["O"] * length
    for label, start, end, *_ in spans:
        if not 0 <= start < end <= length:
            raise ValueError(f"The span {start}:{end} is empty, or not within {length} tokens.")
        if set(tags[start:end]) != {"O"}:
            raise ValueError(f"The span {start}:{end} overlaps another, which tags cannot encode.")
        tags[start:end] = iob2_tags(str(label), end - start)
    return respelled([tags], scheme, Notation())[0]


def iob2_tags(label: str, length: int) -> list[str]:
    return [Notation().join("B", label)] + [Notation().join("I", label)] * (length - 1)


def respelled(rows: list[list[Any]], scheme: str, notation: Notation) -> list[list[Any]]:
    """Sentences' tags such as "B-LOC", in another scheme and notation. None stays None."""
    parsed = SpanTags.of_rows(rows, Notation())
    names = np.array([*parsed.names, ""], object)[parsed.types]
    tags = map(cache(notation.join), parsed.letters_in(scheme).tolist(), names)
    return [[old and new for old, new in zip(row, tags, strict=False)] for row in rows]
