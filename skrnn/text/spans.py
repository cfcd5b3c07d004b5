"""Spans of tokens, to and from tags."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from skrnn.text.schemes import SCHEMES, Notation, SpanTags, span_bounds


class Span(NamedTuple):
    """A labelled stretch of a sentence. A list of these goes straight into a DataFrame.

    Attributes
    ----------
    label : str
        Its type: "LOC" for the tag "B-LOC", and "" for a bare "B".
    start, end : int
        It is ``tokens[start:end]``.
    start_char, end_char : int or None
        It is ``document[start_char:end_char]``, if the sentence was given as a string.
    text : str or None
        That part of the string, or else its tokens joined by spaces, if they are known.
    confidence : float or None
        The model's probability of exactly this span, with this label.
    """

    label: str
    start: int
    end: int
    start_char: int | None = None
    end_char: int | None = None
    text: str | None = None
    confidence: float | None = None


def tags_to_spans(tags: Sequence[str], tokens: Sequence[str] | None = None) -> list[Span]:
    """Return the spans that one sentence's tags encode, in any scheme of docs/tagging.md.

    As in conlleval, a tag that cannot continue the one before opens a span.

    Parameters
    ----------
    tags : sequence of str
    tokens : sequence of str or None, default=None
        The sentence, to fill each span's `text`.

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
    """Return the tags that encode some spans, which must not overlap.

    Parameters
    ----------
    spans : iterable of Span, or of (label, start, end)
    length : int
        The number of tokens in the sentence.
    scheme : str, default="iob2"
        One of "iob1", "iob2", "ioe1", "ioe2", "iobes", "bilou", "bioe", "bmes" and "bmewo".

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
