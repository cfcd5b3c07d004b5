"""Read sentiment lexicons: lists of words, and tables of words and their scores."""

import csv
import math
import os
import re
from pathlib import Path
from typing import Annotated

from skrnn._core.parameters import check_value
from skrnn._core.rules import Finite, Rule, Whole
from skrnn.io._files import FilePath, file_parameters, line_error, read_lines
from skrnn.io._tabs import Row, filled, tabs_only_align

_POLARITY = re.compile("positive|negative", re.IGNORECASE)
_DELIMITERS, _LINES_SAMPLED = "\t;, ", 200
# Empty rows, a spreadsheet's hint, and comments. "#win" is an entry.
_SKIPPED = re.compile(r'[\s;,"]*$|sep=.$|\s*(#( |#|$)|;[ ;])')
_QUOTED = re.compile(r"""(["'])([^"]+)\1[,;]*""")
_SEVERAL_CELLS = re.compile(r"""\t|\w"?[,;|=]\S|\w"?[: ] ?[-+]\d|[a-z]"?: ?\d""")

_POLARITIES = {"positive": 1.0, "negative": -1.0, "neutral": 0.0}
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_MISSING = {"", "nan", "na", "n/a", "null", "none", "inf", "infinity"}
_SCORE_NAME = re.compile("score|mean|valence|polarity|sentiment|rating|weight|value", re.IGNORECASE)
_COLUMN_ADVICE = "Pass word_column= and score_column=, as indices from 0 or names in the header."

ColumnKey = int | str | None
ColumnKeys = tuple[ColumnKey, ColumnKey]
Character = Annotated[str, Rule("one character", lambda v: isinstance(v, str) and len(v) == 1)]


@file_parameters
def read_lexicon(
    path: FilePath,
    *,
    score: float | None = None,
    word_column: int | str | None = None,
    score_column: int | str | None = None,
    delimiter: str | None = None,
    encoding: str = "utf-8",
) -> dict[str, float]:
    """Read a sentiment lexicon as a dict from words to scores.

    Pass it as the `lexicon` parameter, or to a `LexiconRNNClassifier`. A word that is listed more
    than once gets the mean of its scores.

    Parameters
    ----------
    path : str or path-like
        A table of words and scores (AFINN, VADER, CSV), a list of words (Hu & Liu), or a folder of
        such lists. docs/files.md describes each layout.
    score : float or None, default=None
        The score to give every word of a word list. By default it is 1 if the file name contains
        "positive", and -1 if it contains "negative".
    word_column, score_column : int, str or None, default=None
        The columns to read, as indices from 0 or names in the header. By default they are the first
        two, and a table in which that is ambiguous raises a `ValueError`.
    delimiter : str or None, default=None
        The character between columns. By default it is whichever of tab, semicolon, comma and space
        separates a score on the most lines.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skrnn.io import read_lexicon
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "lexicon.csv")
    ...     _ = path.write_text("word,score\\ntasty,2\\nstale,-1.5\\n")
    ...     read_lexicon(path)
    {'tasty': 2.0, 'stale': -1.5}
    """
    check_value("score", score, Finite | None)
    check_value("word_column", word_column, Whole | str | None)
    check_value("score_column", score_column, Whole | str | None)
    check_value("delimiter", delimiter, Character | None)
    source = Path(path).expanduser()
    files = [source]
    if source.is_dir():
        files = sorted(f for f in source.glob("[!.]*") if f.is_file() and _POLARITY.search(f.name))
    scores: dict[str, list[float]] = {}
    columns = word_column, score_column
    for file in files:
        for word, value in _entries(file, score, columns, delimiter, encoding):
            scores.setdefault(word, []).append(value)
    if not scores:
        raise ValueError(f"{os.fspath(path)} holds no lexicon.")
    return {word: sum(values) / len(values) for word, values in scores.items()}


def _entries(
    path: Path, score: float | None, columns: ColumnKeys, delimiter: str | None, encoding: str
) -> list[tuple[str, float]]:
    lines = {n: line for n, line in read_lines(path, encoding) if not _SKIPPED.match(line)}
    if long := [n for n, line in lines.items() if len(line) > csv.field_size_limit()]:
        raise line_error(path, long[0], "the line is too long to be one entry of a lexicon.")
    delimiter = _find_delimiter(path, lines, delimiter or _DELIMITERS)
    lines = {n: line for n, line in lines.items() if line[0] != ";" or _is_entry(line, delimiter)}
    if delimiter:
        table = _LexiconTable(path, lines, delimiter)
        if score is not None:
            hint = " If each line is a phrase, pass delimiter='\\t'." * (delimiter == " ")
            raise ValueError(f"{path} already contains scores; leave score=None.{hint}")
        return table.entries(*columns)
    words = [_listed_word(path, number, line) for number, line in lines.items()]
    if words and columns != (None, None):
        raise ValueError(f"{path} has no column of scores. Omit word_column and score_column.")
    return [(word, _score_in_name(path) if score is None else float(score)) for word in words]


def _is_entry(line: str, delimiter: str | None) -> bool:
    """A line that begins with a semicolon is a comment, unless it is an emoticon such as ";)"."""
    return _has_score(_cells(line, delimiter)) if delimiter else bool(re.match(r";\W\W?\s*$", line))


def _find_delimiter(path: FilePath, lines: dict[int, str], delimiters: str) -> str | None:
    """The delimiter that separates a score on the most lines, or None if on fewer than half."""
    sample, counts = [line for line in lines.values() if line[0] != ";"][:_LINES_SAMPLED], {}
    for delimiter in delimiters:
        rows = (_cells(line, delimiter) for line in sample)
        counts[delimiter] = sum(any(row[1:]) and _has_score(row) for row in rows)
    best = max(counts, key=counts.__getitem__)
    if best == "," and counts.get(" ") and all(re.search(r" \S*\d,\d+$", line) for line in sample):
        raise line_error(path, min(lines), "the comma may be a decimal comma. Pass delimiter=.")
    return best if sample and 2 * counts[best] >= len(sample) else None


def _listed_word(path: FilePath, number: int, line: str) -> str:
    if quoted := _QUOTED.fullmatch(line.strip()):
        return quoted[2]
    if re.search(r"\w=\w+ \w+=", line):
        raise line_error(path, number, "key=value pairs, as in MPQA's lexicon, are not supported.")
    if _SEVERAL_CELLS.search(line.strip()):
        problem = f"expected one word, or a word and then its score; found {line!r:.60}."
        advice = "If it is one entry, put it in double quotes. If not, pass its delimiter=."
        raise line_error(path, number, f"{problem} {advice}")
    return re.sub(r"(?<=[\w)])[,;]+$", "", line.strip())


def _score_in_name(path: FilePath) -> float:
    named = {name.lower() for name in _POLARITY.findall(Path(path).name)}
    if len(named) != 1:
        raise ValueError(
            f"{os.fspath(path)} lists words without scores, and its name does not say whether they "
            "are positive or negative. Pass score=1 or score=-1."
        )
    return _POLARITIES[named.pop()]


def _cells(line: str, delimiter: str) -> Row:
    if delimiter == "\t" and not re.search(r'(^|\t)"[^\t]*"(\t|$)', line):
        return [cell.strip() for cell in line.split("\t")]  # an emoticon may hold a lone "
    row = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in row]


def _score_of(cell: str) -> float | None:
    cell = cell.replace("−", "-").lower()
    number = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else _POLARITIES.get(cell)
    return number if number is not None and math.isfinite(number) else None


def _has_score(row: Row) -> bool:
    return any(_score_of(cell) is not None for cell in row)


class _LexiconTable:
    """Some `rows`, by the numbers of their lines. Titles may stand above, and then a `header`."""

    def __init__(self, path: FilePath, lines: dict[int, str], delimiter: str) -> None:
        self.path, self.lines, self.delimiter = path, lines, delimiter
        rows = [(number, _cells(line, delimiter)) for number, line in lines.items()]
        while len(rows) > 1 and " " in rows[0][1][0] and not any(rows[0][1][1:]):
            del rows[0]
        if delimiter == "\t" and tabs_only_align([row for _, row in rows]):
            rows = [(number, filled(row)) for number, row in rows]
        self.header = rows.pop(0)[1] if len(rows) > 1 and _is_header(rows[0][1]) else []
        self.rows = dict(rows)
        for number, row in self.rows.items():
            if row[1:] in (["positive", "0"], ["negative", "0"]):
                advice = 'Keep only the "positive" and "negative" lines that end in 1; drop the 1.'
                raise self._error(number, "0 or 1 flags a category, as in NRC's lexicon", advice)

    def entries(self, word_column: ColumnKey, score_column: ColumnKey) -> list[tuple[str, float]]:
        if self.delimiter == " ":
            self._join_phrases(may_be_phrases=word_column is None and score_column is None)
        if score_column is None:
            self._check_second_column()
        word_index, score_index = self._index(word_column, 0), self._index(score_column, 1)
        entries: list[tuple[str, float]] = []
        unread = []
        for number, row in self.rows.items():
            word, score = _cell(row, word_index), _score_of(_cell(row, score_index))
            if not word or score is None or (word_index - score_index) % len(row) == 0:
                unread.append(number)
            else:
                entries.append((word, score))
        if len(unread) > len(entries):
            problem = "expected one word, or a word and then its score"
            raise self._error(unread[0], problem, _COLUMN_ADVICE)
        if unread:  # The other rows show that the columns are right.
            raise self._error(unread[0], "expected a word and its score")
        if word_column is None and all(_score_of(w) is not None for w, _ in entries):
            raise self._error(min(self.rows), "the first column holds numbers", _COLUMN_ADVICE)
        if all(re.search(r"\w\W?[:=|]$", word) for word, _ in entries):
            advice = "If that character separates the columns, pass it as delimiter=."
            raise self._error(min(self.rows), "every word ends in ':', '=' or '|'", advice)
        return entries

    def _index(self, column: ColumnKey, default: int) -> int:
        if not isinstance(column, str):
            return default if column is None else column
        if column not in self.header:
            raise self._error(min(self.lines), f"no column is named {column!r} in the header")
        return self.header.index(column)

    def _join_phrases(self, may_be_phrases: bool) -> None:
        """Where some lines are a word and its score, the longer ones are a phrase and its score."""
        width = min(map(len, self.rows.values()))
        for number, row in self.rows.items():
            if len(row) > 2 and may_be_phrases and width <= 2 and not re.search(r"[.,]\d", row[-2]):
                self.rows[number] = self.lines[number].strip().rsplit(maxsplit=1)
            elif len(row) > (2 if may_be_phrases else width):
                advice = f"Put any phrase in double quotes. {_COLUMN_ADVICE * (width > 2)}"
                raise self._error(number, "the spaces may separate columns or words", advice)

    def _check_second_column(self) -> None:
        """Raise if another column makes it doubtful that the second one holds the scores."""
        for number, row in self.rows.items():
            if any(_disagree(row[1], cell) for cell in row[2:]):
                raise self._error(number, "two columns give different scores", _COLUMN_ADVICE)
            if self.delimiter == "," and not self.header and _cell(row, 2).isdigit():
                advice = "If so, quote the scores. If it starts a column, pass score_column=1."
                raise self._error(number, "the second comma may be a decimal comma", advice)
        number, row = next(iter(self.rows.items()))
        numeric = [n for n, c in zip(self.header[1:], row[1:], strict=False) if _NUMBER.match(c)]
        if len(numeric) > 1 and list(filter(_SCORE_NAME.search, numeric)) != self.header[1:2]:
            raise self._error(number, f"any of {numeric} may be the score", _COLUMN_ADVICE)

    def _error(self, number: int, problem: str, advice: str = "") -> ValueError:
        found = f"{problem}; found {self.lines[number]!r:.70}. {advice}"
        return line_error(self.path, number, found.rstrip())


def _is_header(row: Row) -> bool:
    """A header has no number or polarity, except as column names: word, positive, negative."""
    names = [cell for cell in row if cell.lower() not in _MISSING]
    if len(names) < 2 or _has_score(names[:1]) or re.search(r"\b\d", " ".join(names[1:])):
        return False
    return names[-1][0].isalpha() and len(set(map(_score_of, names)) - {None}) != 1


def _cell(row: Row, index: int) -> str:
    return row[index] if -len(row) <= index < len(row) else ""


def _disagree(score: str, other: str) -> bool:
    """A number after a label must equal it, and a label after a number must have its sign."""
    first, second = _score_of(score), _score_of(other)
    if first is None or second is None:
        return False
    return first != second if score.isalpha() else other.isalpha() and first * second < 0
