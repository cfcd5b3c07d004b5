"""Rows of cells, as CoNLL files and lexicons have them."""

import re
from collections.abc import Iterable

Row = list[str]

_SPACES = re.compile(r"[ \t]+")  # not str.split: a no-break space may be a token, or inside one


def split_at_spaces(line: str) -> Row:
    return _SPACES.split(line.strip(" \t"))


def split_at_tabs(line: str) -> Row:
    return [cell.strip(" ") for cell in line.split("\t")]


def filled(row: Row) -> Row:
    return [cell for cell in row if cell]


def most(truths: Iterable[object]) -> bool:
    """Whether at least half of them hold, and at least one."""
    votes = [bool(truth) for truth in truths]
    return any(votes) and 2 * sum(votes) >= len(votes)


def without_padding(rows: list[Row], last_column: int) -> list[Row]:
    """Drop the empty cells that runs of tabs leave when they only line the columns up.

    They do so if every row is then as long as the others, and has `last_column`. Otherwise an
    empty cell is a missing value, and keeps its place so that no cell moves to another column.
    """
    shapes = {"".join("x" if cell else " " for cell in row) for row in rows}
    widths = {shape.count("x") for shape in shapes}
    if len({len(shape) for shape in shapes}) > 1:
        is_padded = True
    else:  # a column left empty throughout is still a column, if others are a single tab apart
        shape = min(shapes).strip()
        is_padded = len(shapes) == 1 and not ("xx" in shape and " " in shape)
    if is_padded and len(widths) == 1 and min(widths) > last_column:
        return [filled(row) for row in rows]
    width = max(len(shape.rstrip()) for shape in shapes)
    return [row[:width] for row in rows]
