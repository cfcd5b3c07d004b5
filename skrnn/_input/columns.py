"""What type each column of a frame has, and its cells, typed or strings, as values of that type."""

import math
import re
import unicodedata
from collections.abc import Collection, Sized
from datetime import UTC, datetime
from itertools import takewhile
from numbers import Real
from typing import Any, Literal

import numpy as np

from skrnn._input.rows import is_missing, is_sequence

ColumnType = Literal["text", "category", "number", "ignored"]

MOST_WORDS = 2
"""The most that a category has, on average."""
_FEW_VALUES = 20
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"
_WORD = re.compile(rf"[ァ-ー]+|[{_UNSPACED}]{{1,4}}|[^\s{_UNSPACED}]+")
_LOCAL = re.compile(
    r"[-+$€£¥ ]*\d+((,\d{3})*(\.\d+)?|(\.\d{3})*,\d+) ?[%€]?|\d\d?[-./]\d\d?[-./]\d{4}( [\d:]+)?"
)
"""An amount or a date as people write it. Its value depends on their country, so it is refused."""
_POSTCODE = re.compile(r"(?!(19|20)\d\d[01]\d)\d{4,5}[1-9]")  # not round, nor a year and month

WRONG = object()
"""What a cell becomes if it is not of the type asked for."""

_NO_NUMBER = {"?", "-", "--", ".", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null", r"\n"}
_NUMERAL = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf)")
_DURATION = re.compile(r"(?:(-?\d+) days?,? ?\+?)?(?:(\d+)(:\d\d.*))?")
_PERIOD = re.compile(r"(\d{4})(?:-(\d\d)|-?Q([1-4]))")


def infer_type(cells: list[Any], may_be_text: bool) -> ColumnType | None:
    """None if no cell has a value. Strings are categories if they are short and repeat.

    In doubt they are text, since a category that is read as text loses little. But a few stray
    cells do not make text of a column of numbers: `read_column` refuses them.
    """
    filled = [cell for cell in cells if not is_empty(cell)]
    if any(map(is_sequence, filled)):
        return "text" if may_be_text else "category"
    values = {str(cell): as_number(cell) for cell in filled}
    if all(number is None for number in values.values()):
        return None
    repeat = len(values) <= max(len(filled) / 2, min(len(filled) - 1, _FEW_VALUES))
    strays = [value for value, number in values.items() if number is WRONG]
    are_numbers = sum(not _LOCAL.fullmatch(stray) for stray in strays) <= len(values) / 10
    if len(values) <= _FEW_VALUES:  # beside blank cells, a mark such as "None" is an answer
        has_answer = repeat and None in values.values() and len(filled) < len(cells)
        are_numbers = not (strays or has_answer)
    if are_numbers:
        strings = {str(c) for c in filled if isinstance(c, str) and values[str(c)] is not None}
        return "category" if _are_codes(strings - {*strays}, strays, repeat) else "number"
    is_category = not may_be_text or (repeat and mean_words(values) <= MOST_WORDS)
    return "category" if is_category else "text"


def _are_codes(numerals: set[str], strays: list[str], repeat: bool) -> bool:
    """Whether the spelling matters, as in "038.8" or, in values that repeat, "3.10" by "3.1"."""
    odd = [each for each in numerals if re.fullmatch(r"0\d+(\.\d+)?", each)]
    are_postcodes = repeat and 2 * len([*filter(_POSTCODE.fullmatch, numerals)]) > len(numerals)
    if (odd or are_postcodes) and len(set(map(len, numerals))) == 1:
        return True
    if repeat:
        odd += [each for each in numerals if "." in each and each + "0" in numerals]
        odd += filter(re.compile(r"\d{16,}").fullmatch, numerals)  # not exact as floats
        odd += [stray for stray in strays if re.search(r"\d", stray)]
    return 50 * len(odd) > len(numerals)


def mean_words(strings: Collection[str]) -> float:
    """In a script without spaces, four letters count as a word, as does a run of katakana."""
    return sum(len(_WORD.findall(string)) for string in strings) / max(len(strings), 1)


def is_row_number(cells: list[Any]) -> bool:
    """Whether the cells are many distinct integers, not years, that are close together or rise.

    Rising ones are sorted measurements if they are spread as sizes are, and distinct by chance.
    """
    numbers = [int(text) for text in takewhile(str.isdecimal, map(str, cells))]
    if not _FEW_VALUES < (n := len(cells)) == len(set(numbers)):
        return False
    low, high = min(numbers), max(numbers)
    would_repeat = n * n > 16 * (high - low)  # as birthdays do, in all but 1 case of 3,000
    rises = numbers == sorted(numbers) and (would_repeat or not 2 * low < high < 20 * low)
    return (rises or (would_repeat and high - low < 5 * n)) and not 1700 <= low < high <= 2100


def read_column(cells: list[Any], name: Any, kind: ColumnType, is_settled: bool) -> list[Any]:
    """Each cell as a string, a list of tokens or a float; or None if it is empty."""
    convert, expected = _CONVERTERS[kind]
    if not is_settled:  # only its marks, such as "?", can be known
        cells = [cell if as_number(cell) is None else None for cell in cells]
    read = [None if is_empty(cell) else convert(cell) for cell in cells]
    has_seconds = kind == "number" and any(isinstance(c, str) and c.count(":") == 2 for c in cells)
    for row, value in enumerate(read):
        is_minutes = has_seconds and re.fullmatch(r"(2[4-9]|[3-5]\d):\d\d", str(cells[row]))
        if is_minutes or value in (WRONG, math.inf, -math.inf):  # "59:30" is read as hours
            raise ValueError(
                f"Row {row} of X has {cells[row]!r:.60} in the {kind} column {name!r}, where "
                f"{expected}."
            )
    return read


def is_empty(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def as_category(cell: Any) -> Any:
    """pandas turns a column's 7 into 7.0 once another of its cells is empty."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return WRONG if isinstance(cell, Sized) and not isinstance(cell, str) else str(cell)


def category_key(category: str) -> str:
    return re.sub(r"^(-?\d+)\.0$", r"\1", unicodedata.normalize("NFKC", category).strip())


def as_text(cell: Any) -> Any:
    if is_sequence(cell):
        return list(cell) if all(isinstance(token, str) for token in cell) else WRONG
    return as_category(cell)


def as_number(cell: Any) -> Any:
    """A float, or None for a mark such as "?". A date, a time or a duration is in seconds."""
    if isinstance(cell, np.timedelta64):
        return None if np.isnat(cell) else float(cell.astype("m8[us]").astype(float) / 1e6)
    if isinstance(cell, Real):
        return float(cell)
    if (word := (text := str(cell).strip()).lower()) in _NO_NUMBER:
        return None
    if word in ("true", "false"):
        return float(word == "true")
    try:
        return float(text) if _NUMERAL.fullmatch(word) else _seconds(text)
    except ValueError:
        return WRONG


def _seconds(text: str) -> float:
    if found := _DURATION.fullmatch(text):
        days, hours, rest = found.groups("")
        return 86400 * int(days or 0) + 3600 * int(hours or 0) + _seconds(f"1970-01-01T00{rest}")
    if found := _PERIOD.fullmatch(text):
        year, month, quarter = found.groups()
        text = f"{year}-{month or 3 * int(quarter) - 2:0>2}-01"
    moment = datetime.fromisoformat(re.sub(r"/\d{4}-\d\d-\d\d$", "", text))  # a week's first day
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


_CONVERTERS = {
    "ignored": (lambda cell: None, ""),
    "text": (as_text, "a string or a list of strings is expected"),
    "category": (as_category, "a string or a number is expected"),
    "number": (
        as_number,
        "a finite number or an ISO date is expected. Convert or blank such cells or, if the column "
        "holds text or codes, fit with it in text_columns or as a categorical dtype",
    ),
}
