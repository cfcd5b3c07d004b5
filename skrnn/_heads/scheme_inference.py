"""Infer the tagging scheme, if there is one, from a training set's tags."""

from itertools import product
from typing import Any

import numpy as np

from skrnn._core.arrays import Array
from skrnn._input.targets import checked_labels
from skrnn.text.schemes import BEGIN, END, SCHEMES, SINGLE, Notation, SpanTags, numbered

_MAX_INVALID = 0.25
"""Letters such as B and S are taken as plain labels if more than this fraction are invalid."""


def infer_scheme(rows: Array, listed: list[Any], scheme: str) -> tuple[Array, str]:
    """The classes and the scheme of a training set. The classes include the `listed` tags."""
    classes = _sorted([*numbered(rows)[0], *listed])
    if scheme == "plain":
        return classes, scheme
    notation = Notation.of(classes.tolist())
    parts = {tag: notation.split(tag) or ("", "") for tag in classes.tolist()}
    letters, parsed = {letter for letter, _ in parts.values()}, SpanTags.of_rows(rows, notation)
    is_told, are_typed = scheme != "auto", any(name for _, name in parts.values())
    scheme = scheme if is_told else parsed.likeliest_scheme(letters)
    strays = [
        tag
        for tag, (letter, name) in parts.items()
        if letter not in SCHEMES[scheme].alphabet
        or (are_typed and not (name or is_told or letter == "O"))
    ]
    if strays or (not is_told and _too_many_invalid(parsed, scheme)):
        if is_told or _look_like_span_tags([parts[t] for t in parts.keys() - strays], strays, rows):
            raise ValueError(
                f"{_culprit(rows, parsed, scheme, strays)}, which scheme={scheme!r} does not have "
                "there. Correct it, or fit with scheme='plain' if the tags do not encode spans."
            )
        return classes, "plain"

    # Repairing an invalid span may call for a tag that y lacks; so may a sentence of one token.
    repaired = parsed.invalid(scheme)
    repairs = zip(parsed.letters_in(scheme)[repaired], parsed.types[repaired], strict=True)
    needed = {(letter, parsed.names[i]) for letter, i in repairs}
    by_role = SCHEMES[scheme].letters
    if by_role[SINGLE] not in letters:
        needed.add(("O", ""))
    # And a span that runs on into unknown tags must be able to begin and end there.
    runs_on = parsed.beside_unknown & ~np.isin(parsed.letters, [by_role[SINGLE], "O"])
    names = {parsed.names[i] for i in parsed.types[runs_on]}
    needed |= set(product([by_role[BEGIN], by_role[END]], names))
    added = [notation.join(*part) for part in needed - set(parts.values())]
    return _sorted([*parts, *added]), scheme


def _sorted(tags: list[Any]) -> Array:
    if len(kinds := {isinstance(tag, str): tag for tag in tags}) > 1:
        raise ValueError(
            f"The tags must be all strings or all numbers, but {kinds[True]!r} and "
            f"{kinds[False]!r} are both among them."
        )
    return np.unique(checked_labels(tags)) if tags else np.zeros(0, str)


def _too_many_invalid(parsed: SpanTags, scheme: str) -> bool:
    if scheme in ("iob1", "iob2"):
        return False
    # Nearly any run of bare I and E, such as introns and exons, is nearly valid IOE.
    fraction = 0 if scheme.startswith("ioe") and not any(parsed.names) else _MAX_INVALID
    return bool(parsed.invalid(scheme).sum() > fraction * (parsed.types >= 0).sum())


def _look_like_span_tags(valid: list[tuple[str, str]], strays: list[Any], rows: Array) -> bool:
    """`valid` has the letter and the type of each distinct tag that is not a stray."""
    letters = {letter for letter, _ in valid}
    are_most = sum(letter != "O" for letter, _ in valid) >= len(strays)
    if any(name for _, name in valid):
        return len(letters & {"B", "I", "O"}) > 1 or (are_most and bool(letters & {"B", "I"}))
    is_bio = letters >= {"B", "I", "O"} and len(strays) < 10  # and not the whole alphabet
    capitals = (tag in strays and str(tag).isupper() for row in rows for tag in row)
    are_slips = are_most and sum(capitals) <= max(1, sum(map(len, rows)) / 20)  # and not classes
    return bool(strays) and (is_bio or (are_slips and "B" in letters and len(letters - {"O"}) > 1))


def _culprit(rows: Array, parsed: SpanTags, scheme: str, strays: list[Any]) -> str:
    tags = ((i, j, tag) for i, row in enumerate(rows) for j, tag in enumerate(row))
    for (i, j, tag), is_invalid in zip(tags, parsed.invalid(scheme), strict=True):
        if tag in strays if strays else is_invalid:
            return f"y[{i}][{j}] is {tag!r}"
    return f"classes has {strays[0]!r}"
