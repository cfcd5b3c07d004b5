"""From the lines of a lexicon to its cells: comments, the delimiter, quotes and numbers."""

import math
import re

from skrnn.io._cells import Row, filled, most
from skrnn.io._files import FilePath, line_error, read_lines

Lines = dict[int, str]

POLARITIES = {"positive": 1.0, "negative": -1.0, "neutral": 0.0}

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?")
# "#happy", ";-)" and ";D" are entries.
_COMMENT = re.compile(r"[#;]+( |$|[-=*]{3})|(;|##)[#;]*[^\W\d_]{2}[^\t]*$")
_QUOTED = r'"(?:[^"]|"")*"'
_DELIMITERS = "\t;, "
_OTHER_FORMATS = {
    r'\{("|$)': "this is JSON. Load it with the json module: a lexicon is any dict of scores.",
    r"\w+=\S+ +\w+=": (
        "this is a list of key=value pairs, as in MPQA's .tff, and not a table. Make it a table of "
        "words and scores, or a dict."
    ),
}


def lexicon_lines(path: FilePath, encoding: str) -> Lines:
    """Without comments, or the empty rows and the "sep=" hint that a spreadsheet leaves."""
    lines = {
        number: line
        for number, line in read_lines(path, encoding)
        if line.strip(' \t;,"') and line[:-1] != "sep=" and not _COMMENT.match(line.lstrip(" "))
    }
    number, first = next(iter(lines.items()), (0, ""))
    for mark, problem in _OTHER_FORMATS.items():
        if re.match(mark, first):
            raise line_error(path, number, problem)
    return lines


def split(line: str, delimiter: str) -> Row:
    """As in CSV, but an emoticon may hold a lone quotation mark. Spaces may come in runs."""
    if delimiter == " ":
        return [unquoted(cell) for cell in re.findall(rf"{_QUOTED}(?!\S)|\S+", line)]
    if '"' not in line:
        return [cell.strip() for cell in line.split(delimiter)]
    mark = re.escape(delimiter)
    cells = re.findall(rf"{mark}( *{_QUOTED} *(?={mark}|$)|[^{mark}]*)", delimiter + line)
    return [unquoted(cell) for cell in cells]


def unquoted(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].replace('""', '"').strip() if re.fullmatch(_QUOTED, cell) else cell


def score_of(cell: str) -> float | None:
    text = cell.replace("−", "-").lower()
    if not _NUMBER.fullmatch(text):
        return POLARITIES.get(text)
    number = float(text.replace(",", "."))
    return number if math.isfinite(number) else None


def has_score(row: Row) -> bool:
    return any(score_of(cell) is not None for cell in row)


def find_delimiter(path: FilePath, lines: Lines) -> str | None:
    """The one that sets a score apart on the most lines, or None for a list of words."""

    def is_scored(line: str, delimiter: str) -> bool:
        if delimiter not in line or (delimiter == " " and "\t" in line.strip()):
            return False
        row = filled(split(line, delimiter))
        return len(row) > 1 and has_score(row)

    scored = {d: [is_scored(line, d) for line in lines.values()] for d in _DELIMITERS}
    best = max(_DELIMITERS, key=lambda delimiter: sum(scored[delimiter]))
    is_table = most(scored[best])
    if is_table and best == "," and scored[" "] == scored[","]:
        _refuse_if_most(path, lines, r" [-+−]?\d+,\d+\s*$", "a space or the comma")
    if not is_table or best == " ":
        _refuse_if_most(path, lines, r'\w"? *[|:=] *[-+−]?\.?\d', "another character")
    if is_table:
        return best
    # Columns without scores are set apart only by what a phrase seldom holds.
    after_words = (d for d in "\t;," if most(re.search(rf'[\w"] *{d}', x) for x in lines.values()))
    return next(after_words, None)


def _refuse_if_most(path: FilePath, lines: Lines, pattern: str, candidates: str) -> None:
    found = {number: re.search(pattern, line) for number, line in lines.items()}
    if most(found.values()):
        number = next(number for number, match in found.items() if match)
        problem = f"{candidates} may separate the columns of {lines[number]!r:.60}."
        raise line_error(path, number, f"{problem} Pass the one that does as delimiter=.")
