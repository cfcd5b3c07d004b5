"""Tables of words and scores. An ambiguous table raises a ValueError."""

import csv
import math
import re

from skrnn.io._files import FilePath, line_error
from skrnn.io._tabs import Row, filled, tabs_only_align

ColumnKey = int | str | None

POLARITIES = {"positive": 1.0, "negative": -1.0, "neutral": 0.0}
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_MISSING = {"", "nan", "na", "n/a", "null", "none", "inf", "infinity"}
_SCORE_NAME = re.compile("score|mean|valence|polarity|sentiment|rating|weight|value", re.IGNORECASE)
_COLUMN_ADVICE = "Pass word_column= and score_column=, as indices from 0 or names in the header."


def cells(line: str, delimiter: str) -> Row:
    if delimiter == "\t" and not re.search(r'(^|\t)"[^\t]*"(\t|$)', line):
        return [cell.strip() for cell in line.split("\t")]  # an emoticon may hold a lone "
    row = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in row]


def score_of(cell: str) -> float | None:
    cell = cell.replace("−", "-").lower()
    number = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else POLARITIES.get(cell)
    return number if number is not None and math.isfinite(number) else None


def has_score(row: Row) -> bool:
    return any(score_of(cell) is not None for cell in row)


class LexiconTable:
    """Some `rows`, by the numbers of their lines. Titles may stand above, and then a `header`."""

    def __init__(self, path: FilePath, lines: dict[int, str], delimiter: str) -> None:
        self.path, self.lines, self.delimiter = path, lines, delimiter
        rows = [(number, cells(line, delimiter)) for number, line in lines.items()]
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
            word, score = _cell(row, word_index), score_of(_cell(row, score_index))
            if not word or score is None or (word_index - score_index) % len(row) == 0:
                unread.append(number)
            else:
                entries.append((word, score))
        if len(unread) > len(entries):
            problem = "expected one word, or a word and then its score"
            raise self._error(unread[0], problem, _COLUMN_ADVICE)
        if unread:  # The other rows show that the columns are right.
            raise self._error(unread[0], "expected a word and its score")
        if word_column is None and all(score_of(w) is not None for w, _ in entries):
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
    if len(names) < 2 or has_score(names[:1]) or re.search(r"\b\d", " ".join(names[1:])):
        return False
    return names[-1][0].isalpha() and len(set(map(score_of, names)) - {None}) != 1


def _cell(row: Row, index: int) -> str:
    return row[index] if -len(row) <= index < len(row) else ""


def _disagree(score: str, other: str) -> bool:
    """A number after a label must equal it, and a label after a number must have its sign."""
    first, second = score_of(score), score_of(other)
    if first is None or second is None:
        return False
    return first != second if score.isalpha() else other.isalpha() and first * second < 0
