"""From the lines of a CoNLL file to each sentence's rows, without the comments."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import dropwhile, groupby, pairwise

from skrnn.io._cells import Row, filled, most, split_at_spaces, split_at_tabs, without_padding
from skrnn.io._files import FilePath, line_error

Lines = list[tuple[int, str]]
Rows = dict[int, Row]
"""A sentence's rows, by the numbers of their lines."""

_ROW_NUMBER = re.compile(r"(?:\d{1,9}[-._])?(\d{1,9})")
_SPAN_TAG = re.compile(r"O|[BI]-[A-Za-z]\w*")


def blocks(lines: Iterable[tuple[int, str]]) -> list[Lines]:
    """The runs of lines between blank ones."""
    runs = groupby(lines, lambda line: bool(line[1].strip(" \t")))
    return [list(run) for has_text, run in runs if has_text]


def has_hash(line: str) -> bool:
    return line.lstrip(" \t").startswith("#")


def split_sentences(
    path: FilePath, sentences: list[Lines], token_column: int | None, column: int
) -> list[Rows]:
    """Split the lines into rows of one width, or say which line does not fit."""
    layout = _Layout(path, sentences, may_have_ids=token_column != 0)
    tables = [rows for sentence in sentences if (rows := layout.rows(sentence))]
    every_row = [row for rows in tables for row in rows.values()]
    if any("" in row for row in every_row):
        cells = iter(without_padding(every_row, max(token_column or 0, column)))
        tables = [{number: next(cells) for number in rows} for rows in tables]
    first, width = next(((n, len(row)) for rows in tables for n, row in rows.items()), (0, 0))
    if width == 1:
        raise line_error(path, first, "expected a token and its tag, but the line has 1 column.")
    for rows in tables:
        for number, row in rows.items():
            if len(row) != width:
                problem = f"{len(row)} column(s), where line {first} has {width}: {row!r:.80}."
                raise line_error(path, number, problem)
    return tables


def is_numbered(sentences: Iterable[Iterable[Row]]) -> bool:
    """Whether the first column counts the rows, or repeats the id of a sentence or a document."""

    def follows(above: str, cell: str) -> bool:
        if not (match := _ROW_NUMBER.fullmatch(cell)):
            return cell == above and any(map(str.isdigit, cell))
        before = _ROW_NUMBER.fullmatch(above)
        return abs(int(match[1]) - (int(before[1]) if before else 0)) <= 1

    # With two columns, there is nothing else that the tokens could be.
    columns = (["", *(row[0] for row in rows if len(row) > 2)] for rows in sentences)
    votes = [
        follows(above, cell)
        for column in columns
        for above, cell in pairwise(column)
        # A sentence may open with any id, so that is no vote against.
        if above or follows(above, cell) or not any(map(str.isdigit, cell))
    ]
    return 2 * sum(votes) > len(votes)


class _Layout:
    """What the lines that do not begin with # show of a file. The others are judged by that."""

    def __init__(self, path: FilePath, sentences: list[Lines], may_have_ids: bool) -> None:
        self.path, self.sentences, self.may_have_ids = path, sentences, may_have_ids
        self.below_comments = [
            line
            for sentence in sentences
            for _, line in dropwhile(lambda line: has_hash(line[1]), sentence)
        ]
        plain = [line for line in self.below_comments if not has_hash(line)]
        # Tabs that only ever end the lines are trailing space.
        is_trailing = len(plain) > 1 and not any("\t" in line.strip(" \t") for line in plain)
        self.has_tabs = not is_trailing and most("\t" in line for line in plain)
        self.first = self._split(plain[0]) if plain else ["token", "tag"]
        # Among tabs, "New York" is a token without its tag, unless the file also uses spaces.
        self.needs_tabs = self.has_tabs and not any(
            self._is_tag(0, split_at_spaces(line)[-1]) for line in plain if "\t" not in line
        )

    @cached_property
    def _has_ids(self) -> bool:
        return self.may_have_ids and is_numbered(
            (self._split(line) for _, line in sentence if not has_hash(line))
            for sentence in self.sentences
        )

    @cached_property
    def _known_tags(self) -> set[tuple[int, str]]:
        sure = {line for line in self.below_comments if "\t" in line or not self.has_tabs}
        return {tag for row in map(self._split, sure) if self._fits(row) for tag in _tags(row)}

    def rows(self, sentence: Lines) -> Rows:
        rows: Rows = {}
        for number, line in sentence:
            row = self._split(line)
            if has_hash(line) and self._is_comment(number, line, row, is_inside=bool(rows)):
                continue
            if self.needs_tabs and "\t" not in line and not self._is_tag(0, row[-1]):
                problem = f"{line!r:.60} has no tab before its tag, as the other lines have."
                raise line_error(self.path, number, problem)
            rows[number] = row
        return rows

    def _split(self, line: str) -> Row:
        has_tabs = "\t" in (line if self.has_tabs else line.strip(" \t"))
        return split_at_tabs(line) if has_tabs else split_at_spaces(line)

    def _is_tag(self, place: int, cell: str) -> bool:
        return (place, cell) in self._known_tags or bool(_SPAN_TAG.fullmatch(cell))

    def _fits(self, row: Row) -> bool:
        return len(row) == len(self.first) or len(filled(row)) == len(filled(self.first))

    def _is_comment(self, number: int, line: str, row: Row, is_inside: bool) -> bool:
        if not (is_inside and self._fits(row)) and self._has_ids:
            return True
        if not self._fits(row):
            # Inside a sentence, a short line may be a token that has lost a tag.
            return not is_inside or len(split_at_spaces(line)) > len(self.first)
        if is_inside or not re.match(r"# +[^ \t]", line.lstrip(" \t")):
            return False
        # "# ..." opens a sentence and has the right number of columns: its tags must decide.
        known = [self._is_tag(*tag) for tag in _tags(row)]
        if "\t" in line.strip(" \t"):
            return not any(known)
        if (known and all(known)) or row[1] == "#" or (any(known) and line.isupper()):
            return False
        if self.needs_tabs or "=" in line or not (any(known) or line.isupper()):
            return True
        problem = (
            f"{line!r:.60} may be a comment or the token '#'. If it is a comment, delete it; if it "
            "is a token, separate its columns with tabs."
        )
        raise line_error(self.path, number, problem)


def _tags(row: Row) -> Iterable[tuple[int, str]]:
    """The cells after the first, each with its place from the end."""
    return enumerate(filled(row)[:0:-1])
