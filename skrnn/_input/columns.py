"""What type each column of a frame has, and its cells as values of that type."""

import math
import re
from collections.abc import Collection
from itertools import pairwise
from typing import Any, Literal

from skrnn._input.cells import WRONG, as_category, as_number, as_text, is_empty
from skrnn._input.rows import is_sequence

ColumnType = Literal["text", "category", "number", "ignored"]

MOST_WORDS = 2
"""The most that a category has, on average."""
_FEW_VALUES, _MOST_STRAYS = 20, 0.1
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]{{1,4}}|[^\s{_UNSPACED}]+")
_LOCAL = re.compile(
    r"[-+$€£¥ ]*\d+((,\d{3})*(\.\d+)?|(\.\d{3})*,\d+) ?[%€]?|\d\d?[-./]\d\d?[-./]\d{4}( [\d:]+)?"
)
"""An amount or a date as people write it. Its value depends on their country, so it is refused."""
_CONVERTERS = {
    "text": (as_text, "a string or a list of strings is expected"),
    "category": (as_category, "a string or a number is expected"),
    "number": (
        as_number,
        "a finite number or an ISO date is expected. Convert or blank such cells or, if the column "
        "holds no numbers, fit with it in text_columns or as a categorical dtype",
    ),
}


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
    strays = [value for value, number in values.items() if number is WRONG]
    n_others = sum(not _LOCAL.fullmatch(stray) for stray in strays)
    if not strays or (len(values) > _FEW_VALUES and n_others <= _MOST_STRAYS * len(values)):
        return "category" if any(re.fullmatch(r"0\d+", value) for value in values) else "number"
    repeat = len(values) <= max(len(filled) / 2, min(len(filled) - 1, _FEW_VALUES))
    is_category = not may_be_text or (repeat and mean_words(values) <= MOST_WORDS)
    return "category" if is_category else "text"


def mean_words(strings: Collection[str]) -> float:
    """In a script without spaces, four letters count as a word."""
    return sum(len(_WORD.findall(string)) for string in strings) / max(len(strings), 1)


def is_row_number(cells: list[Any]) -> bool:
    """Whether there are many cells, which are integers that always rise, or that count down."""
    numbers = (int(text) if text.isdecimal() else math.nan for text in map(str, cells))
    steps = (later - earlier for earlier, later in pairwise(numbers))
    first = next(steps, 0)
    return len(cells) > _FEW_VALUES and all(s > 0 < first or s == -1 == first for s in steps)


def read_column(cells: list[Any], name: Any, kind: ColumnType) -> list[Any]:
    """Each cell as a string, a list of tokens or a float; or None if it is empty."""
    if kind == "ignored":
        return [None] * len(cells)
    convert, expected = _CONVERTERS[kind]
    read = [None if is_empty(cell) else convert(cell) for cell in cells]
    for row, value in enumerate(read):
        if value in (WRONG, math.inf, -math.inf):
            raise ValueError(
                f"Row {row} of X has {cells[row]!r:.60} in the {kind} column {name!r}, where "
                f"{expected}."
            )
    return read
