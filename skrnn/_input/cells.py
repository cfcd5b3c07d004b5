"""A frame's cell as a plain Python value, which is the same whether it is typed or a string."""

import re
import unicodedata
from collections.abc import Sized
from datetime import UTC, datetime
from numbers import Real
from typing import Any

import numpy as np

from skrnn._input.rows import is_missing, is_sequence

WRONG = object()
"""What a cell becomes if it is not of the type asked for."""

_NO_NUMBER = {"?", "-", "--", ".", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null", r"\n"}
_NUMERAL = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|inf)")
_DURATION = re.compile(r"(?:(-?\d+) days?,? ?\+?)?(?:(\d+)(:\d\d.*))?")
_PERIOD = re.compile(r"(\d{4})(?:-(\d\d)|-?Q([1-4]))")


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
