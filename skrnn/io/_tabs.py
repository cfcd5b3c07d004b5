"""Tell an empty cell between tabs from tabs that only line the columns up."""

from itertools import pairwise

Row = list[str]


def filled(row: Row) -> Row:
    return [cell for cell in row if cell]


def tabs_only_align(rows: list[Row]) -> bool:
    """True if all rows have equally many cells, and tabs are uneven or never appear singly."""
    touch = any(left and right for row in rows for left, right in pairwise(row))
    is_grid = touch and len(set(map(len, rows))) == 1
    return not is_grid and len({len(filled(row)) for row in rows}) == 1
