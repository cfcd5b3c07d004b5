"""Tokens that have both a word and the user's own features.

Such a token is a pair, ``("Ann", {"pos": "NNP"})``, or a dict with the key "word".
"""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from skrnn._input.rows import bad_item_error


def have_words(rows: list[Any], dicts_too: bool) -> bool:
    """Whether tokens carry words. A dict's "word" key counts only with `dicts_too`."""
    first = next(chain.from_iterable(rows))
    return _is_pair(first) or (dicts_too and _has_word_key(first))


def words_of(rows: list[Any]) -> Iterator[list[str]]:
    return ([_parts(token, i, j)[0] for j, token in enumerate(row)] for i, row in enumerate(rows))


def features_of(rows: list[Any]) -> list[list[Any]]:
    return [[_parts(token, i, j)[1] for j, token in enumerate(row)] for i, row in enumerate(rows)]


def _parts(token: Any, i: int, j: int) -> tuple[str, Any]:
    if _is_pair(token):
        return token[0], token[1]
    if _has_word_key(token):
        return token["word"], {key: value for key, value in token.items() if key != "word"}
    expected = "a (word, features) pair, or a dict whose 'word' is a string,"
    raise bad_item_error(j, token, expected, f"X[{i}]")


def _is_pair(token: Any) -> bool:
    """Two strings are the names of two features, as in sklearn-crfsuite."""
    is_two = isinstance(token, list | tuple) and len(token) == 2
    return is_two and isinstance(token[0], str) and not isinstance(token[1], str)


def _has_word_key(token: object) -> bool:
    return isinstance(token, Mapping) and isinstance(token.get("word"), str)
