"""Split the lines of a CoNLL file into each sentence's rows of cells, without the comments."""

import re
from collections.abc import Iterable
from itertools import chain, dropwhile, groupby, islice

from skrnn.io._files import FilePath, line_error
from skrnn.io._tabs import Row, filled, tabs_only_align

NumberedLines = list[tuple[int, str]]
RowsByLine = dict[int, Row]
"""A sentence's rows, by the numbers of their lines."""

_SPACES = re.compile(r"[ \t]+")  # not str.split: a no-break space may be a token, or inside one
_QUOTED_ROW = r"""^(["'])[^\s"'][^\t]*\1[ \t,;]|[ \t,;](["'])[^\s"']+\2$|^""[ \t,;]"""
_CSV_ROW = r"^[^\s,;|]+[,;|](\S+| [^\t]+)$"
_CSV_PROBLEMS = {
    _QUOTED_ROW: "the cells are quoted, as in a CSV file. Remove the quotation marks. In R, pass "
    'quote=FALSE, sep="\\t", na="", row.names=FALSE and col.names=FALSE.',
    _CSV_ROW: "commas, semicolons or bars separate the columns. Save the file with tabs instead.",
}


def blocks(path: FilePath, lines: NumberedLines) -> list[NumberedLines]:
    """The runs of lines between blank ones. A CSV file, which would be misread, is refused."""
    if problem := csv_problem(line for _, line in lines):
        raise line_error(path, next(number for number, line in lines if line.strip()), problem)
    runs = groupby(lines, lambda line: bool(line[1].strip(" \t")))
    return [list(run) for has_text, run in runs if has_text]


def csv_problem(lines: Iterable[str]) -> str | None:
    """What to say if most of the rows in the first 1,000 lines are those of a CSV file."""
    rows = [line.strip() for line in islice(lines, 1000) if line.strip() and not has_hash(line)]
    for pattern, problem in _CSV_PROBLEMS.items():
        if 2 * sum(bool(re.search(pattern, row)) for row in rows) > len(rows):
            return problem
    return None


def has_hash(line: str) -> bool:
    return line.lstrip(" \t").startswith("#")


def cells(line: str, has_tabs: bool) -> Row:
    if has_tabs and "\t" in line:
        return [cell.strip(" ") for cell in line.split("\t")]
    return _SPACES.split(line.strip(" \t"))


class ConllLayout:
    """The layout inferred from a file's lines, used to tell comments from tokens such as #."""

    def __init__(self, path: FilePath, sentences: list[NumberedLines]) -> None:
        bodies = (dropwhile(has_hash, (line for _, line in sentence)) for sentence in sentences)
        lines = list(chain.from_iterable(bodies))
        plain = [line for line in lines if not has_hash(line)]
        self.path = path
        # Tabs that only ever end the lines are trailing space.
        trimmed = [line.strip(" \t") for line in plain] if len(plain) > 1 else plain
        self.has_tabs = not plain or any("\t" in line for line in trimmed)
        rows = {line: cells(line, self.has_tabs) for line in dict.fromkeys(lines)}
        self.first = rows[lines[0]] if lines else ["token", "tag"]
        has_digits = all(re.search(r"\d", rows[line][0]) for line in plain)
        self.is_numbered = has_digits and len(filled(self.first)) > 2
        spaced = {line for line in rows if self.has_tabs and "\t" not in line}
        self.tags = {"O", *(filled(row)[-1] for line, row in rows.items() if line not in spaced)}
        # Among tabs, "New York" is a token without its tag, unless the file also uses spaces.
        is_mixed = not plain or any(rows[line][-1] in self.tags for line in spaced)
        self.needs_tabs = self.has_tabs and not is_mixed

    def rows(self, sentence: NumberedLines) -> RowsByLine:
        rows: RowsByLine = {}
        for number, line in sentence:
            row = cells(line, self.has_tabs)
            if has_hash(line) and self._is_comment(number, line, row, is_inside=bool(rows)):
                continue
            if self.needs_tabs and "\t" not in line and row[-1] not in self.tags:
                problem = f"{line!r:.60} has no tab before its tag, as other lines have."
                raise line_error(self.path, number, problem)
            rows[number] = row
        return rows

    def _is_comment(self, number: int, line: str, row: Row, is_inside: bool) -> bool:
        if len(row) != len(self.first) and len(filled(row)) != len(filled(self.first)):
            # Inside a sentence, a short line may be a token that has lost its tag.
            return not is_inside or len(line.split()) > len(self.first)
        if is_inside or not re.match(r"\s*# +[^ \t]", line):
            return False
        if "=" not in line and (row[-1] in self.tags or row[1] == "#"):
            return False
        if line.isupper() and "=" not in line and "\t" not in line.strip():
            advice = "Delete it if it is a comment; if not, separate it with tabs."
            problem = f"{line!r:.60} may be a comment or the token '#'. {advice}"
            raise line_error(self.path, number, problem)
        return True

    def of_one_width(self, sentences: list[RowsByLine], last_column: int) -> list[RowsByLine]:
        """An empty cell keeps its column, unless runs of tabs only serve to line the columns up."""
        every_row = [row for rows in sentences for row in rows.values()]
        if any("" in row for row in every_row):
            if tabs_only_align(every_row) and len(filled(every_row[0])) > last_column:
                sentences = [{n: filled(row) for n, row in rows.items()} for rows in sentences]
            else:
                end = 1 + max(i for row in every_row for i, cell in enumerate(row) if cell)
                sentences = [{n: row[:end] for n, row in rows.items()} for rows in sentences]
        first, width = next((number, len(row)) for number, row in sentences[0].items())
        if width == 1:
            problem = "expected a token and its tag, with a tab or a space between them."
            raise line_error(self.path, first, problem)
        for number, row in chain.from_iterable(rows.items() for rows in sentences):
            if len(row) != width:
                problem = f"{len(row)} column(s), but line {first} has {width}: {row!r:.80}."
                raise line_error(self.path, number, problem)
        return sentences
