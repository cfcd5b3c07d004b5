"""Tokens as bags of named features: those of a word's spelling, or the user's own."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np

OF_SHAPE = ("shape=", "initial=")
"""How the names begin of the spelling features that tell none of a word's letters."""

_BEFORE_TWO_MORE = re.compile(r"(.)\1*(?=\1\1)", re.DOTALL)
_DIGIT = re.compile(r"\d")


class _Classes(dict[int, str]):
    """For `str.translate`: each character's class, worked out when it is first met."""

    def __missing__(self, point: int) -> str:
        category = unicodedata.category(chr(point))
        if category in ("Lo", "Lm"):
            # A script without case: its name, such as HIRAGANA or KATAKANA, says what case would.
            symbol = unicodedata.name(chr(point), "o")[0].lower()
        else:
            symbol = {"Lu": "X", "Lt": "X", "Ll": "x"}.get(category) or {"N": "9", "M": ""}.get(
                category[0], chr(point)
            )
        self[point] = symbol
        return symbol


_CLASSES = _Classes()


def shape(word: str) -> str:
    """The classes of a word's characters, at most two in a row: "McGee-2" is "XxXxx-9"."""
    return _BEFORE_TWO_MORE.sub("", word.translate(_CLASSES))


def spelling_features(word: str) -> list[str]:
    """What can be told of a word that training never saw: its shape, prefixes and suffixes.

    Saved models hold these names, so they are part of the format.
    """
    plain, classes = word.lower() if word.isalpha() else _DIGIT.sub("0", word.lower()), shape(word)
    prefixes = ["prefix=" + plain[:n] for n in (1, 2, 3)[: len(plain)]]
    suffixes = ["suffix=" + plain[-n:] for n in (1, 2, 3, 4)[: len(plain)]]
    return ["shape=" + classes, "initial=" + classes[:1], *prefixes, *suffixes]


def given_features(token: Any, prefix: str = "") -> Iterator[tuple[str, float]]:
    """The names and values that python-crfsuite would read from a token.

    A number is a value, a string is a feature "key:string", and lists and dicts may be nested.
    """
    if isinstance(token, str):
        yield prefix + token, 1.0
    elif isinstance(token, Mapping):
        for key, value in token.items():
            if isinstance(value, str):
                yield f"{prefix}{key}:{value}", 1.0
            elif isinstance(value, Real | np.bool_) and math.isfinite(value):
                if value:
                    yield f"{prefix}{key}", float(value)
            else:
                yield from given_features(value, f"{prefix}{key}:")
    elif isinstance(token, list | tuple | Set) and all(isinstance(name, str) for name in token):
        yield from ((prefix + name, 1.0) for name in token)
    else:
        what = f"the feature {prefix[:-1]!r}" if prefix else "the token"
        raise ValueError(
            f"{what} is {token!r:.60}, where a string, a finite number, a list of strings or a "
            "dict of these is expected."
        )
