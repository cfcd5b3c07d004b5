"""Infer the tagging scheme, if there is one, from a training set's tags."""

import warnings
from collections.abc import Sequence
from itertools import chain, product
from typing import Any

import numpy as np

from skrnn._core.arrays import Array, Ragged
from skrnn._input.targets import checked_labels
from skrnn.text.schemes import BEGIN, END, SCHEMES, SINGLE, UNKNOWN, Notation, SpanTags

_MAX_INVALID = 0.25
"""Letters such as B and S are taken as plain labels if more than this fraction are invalid."""

Parts = dict[Any, tuple[str, str]]
"""Each tag's letter and type. The letter is "" for a tag that has none."""


def numbered(rows: Sequence[Sequence[Any]] | Array) -> tuple[Array, Ragged]:
    """The distinct tags, sorted, and each token's index among them, or UNKNOWN for None."""
    flat = list(chain.from_iterable(rows))
    distinct = [tag for tag in dict.fromkeys(flat) if tag is not None]
    classes = np.unique(checked_labels(distinct)) if distinct else np.zeros(0, str)
    indices = {tag: i for i, tag in enumerate(classes.tolist())} | {None: UNKNOWN}
    numbers = np.fromiter(map(indices.__getitem__, flat), np.int64, len(flat))
    return classes, Ragged.from_lengths(numbers, list(map(len, rows)))


def infer_scheme(rows: Array, listed: Array, scheme: str) -> tuple[Array, str]:
    """The classes and the scheme of a training set. The classes include the `listed` tags."""
    distinct, tags = numbered(rows)
    classes = _union(distinct, listed)
    if scheme == "plain":
        return classes, scheme
    notation = Notation.of(classes.tolist())
    parts = {tag: notation.split(tag) or ("", "") for tag in classes.tolist()}
    letters = {letter for letter, _ in parts.values()}
    parsed = SpanTags.parse(tags, distinct.tolist(), notation)
    is_told = scheme != "auto"
    scheme = scheme if is_told else parsed.likeliest_scheme(letters)
    strays = [tag for tag, (letter, _) in parts.items() if letter not in SCHEMES[scheme].alphabet]
    if is_told and strays:
        raise ValueError(f"y has the tag {strays[0]!r}, which scheme={scheme!r} does not have.")
    if not is_told and (strays or _too_many_invalid(parsed, scheme)):
        if _look_like_span_tags(parts, strays):
            _warn_of_plain_tags(rows, parsed, scheme, strays)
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
    return _union(classes, np.array(added)), scheme


def _union(tags: Array, others: Array) -> Array:
    if not (len(tags) and len(others)):
        return np.unique(others) if len(others) else tags
    if isinstance(tags[0], str) != isinstance(others[0], str):
        raise ValueError(
            f"The tags must be all strings or all numbers, but {tags.tolist()[0]!r} and "
            f"{others.tolist()[0]!r} are both among them."
        )
    return np.union1d(tags, others)


def _too_many_invalid(parsed: SpanTags, scheme: str) -> bool:
    if scheme in ("iob1", "iob2"):
        return False
    # Nearly any run of bare I and E, such as introns and exons, is nearly valid IOE.
    fraction = 0 if scheme.startswith("ioe") and not any(parsed.names) else _MAX_INVALID
    return bool(parsed.invalid(scheme).sum() > fraction * (parsed.types >= 0).sum())


def _look_like_span_tags(parts: Parts, strays: list[Any]) -> bool:
    spans = [parts[tag] for tag in parts.keys() - strays if parts[tag][0] != "O"]
    letters, are_typed = {letter for letter, _ in spans}, any(name for _, name in spans)
    if are_typed:
        return len(letters & {"B", "I"}) >= (1 if len(spans) >= len(strays) else 2)
    return len(spans) >= len(strays) > 0 and "B" in letters and len(letters) > 1


def _warn_of_plain_tags(rows: Array, parsed: SpanTags, scheme: str, strays: list[Any]) -> None:
    tags = Ragged(np.array(list(chain.from_iterable(rows)), object), parsed.offsets)
    is_stray = np.vectorize(set(strays).__contains__, [bool])
    wrong = is_stray(tags.values) if strays else parsed.invalid(scheme)
    if wrong.any():
        i = wrong.argmax()
        culprit = f"y[{tags.row_of_values()[i]}][{tags.positions()[i]}] is {tags.values[i]!r}"
    else:
        culprit = f"classes has {strays[0]!r}"
    warnings.warn(
        f"The tags look like {scheme!r}, but {culprit}, which is not valid in that scheme. All "
        "tags will be learned as plain tags, with no spans. Correct y, or pass scheme='plain' if "
        "this is intended.",
        UserWarning,
        stacklevel=2,
    )
