"""A frame's cells: what kind each column holds, and each cell as a plain Python value."""

import math
from collections.abc import Callable, Sized
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np

from skrnn._input.rows import is_sequence

ColumnType = Literal["text", "category", "number"]

_QUANTITIES = Real, np.bool_, Decimal, date, time, timedelta
_FEW_VALUES, _MOST_WORDS = 20, 2


def is_empty(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or (isinstance(cell, float | np.floating) and math.isnan(cell))


def infer_type(cells: list[Any], may_be_text: bool) -> ColumnType:
    """Strings are categories if they are short and repeat.

    In doubt they are text, since a category that is read as text loses little.
    """
    filled = [cell for cell in cells if not is_empty(cell)]
    if filled and all(isinstance(cell, _QUANTITIES) for cell in filled):
        return "number"
    if not (filled and may_be_text):
        return "category"
    if any(map(is_sequence, filled)):
        return "text"
    values = set(map(str, filled))
    repeat = len(values) <= max(len(filled) / 2, min(len(filled) - 1, _FEW_VALUES))
    are_short = sum(len(value.split()) for value in values) <= _MOST_WORDS * len(values)
    return "category" if repeat and are_short else "text"


def read_column(cells: list[Any], name: Any, kind: ColumnType) -> list[Any]:
    """Each cell as a string, a list of tokens or a float; or None if it is empty."""
    convert, expected = _CONVERTERS[kind]
    read = [None if is_empty(cell) else convert(cell) for cell in cells]
    for row, value in enumerate(read):
        if value is _WRONG:
            raise ValueError(
                f"Row {row} of X has {cells[row]!r:.60} in the {kind} column {name!r}, where "
                f"{expected} is expected."
            )
    return read


_WRONG = object()


def _as_category(cell: Any) -> Any:
    """pandas turns a column's 7 into 7.0 once another of its cells is empty."""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))
    return _WRONG if isinstance(cell, Sized) and not isinstance(cell, str) else str(cell)


def _as_text(cell: Any) -> Any:
    if is_sequence(cell):
        return list(cell) if all(isinstance(token, str) for token in cell) else _WRONG
    return _as_category(cell)


def _as_number(cell: Any) -> Any:
    """A date, a time of day or a duration is a number of seconds."""
    if isinstance(cell, time):
        cell = datetime.combine(date(1970, 1, 1), cell)
    if isinstance(cell, date):
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    is_number = isinstance(cell, Real | np.bool_ | Decimal) and math.isfinite(cell)
    return float(cell) if is_number else _WRONG


_CONVERTERS: dict[ColumnType, tuple[Callable[[Any], Any], str]] = {
    "text": (_as_text, "a string or a list of strings"),
    "category": (_as_category, "a string or a number"),
    "number": (_as_number, "a finite number"),
}
