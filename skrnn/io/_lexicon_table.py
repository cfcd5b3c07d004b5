"""A lexicon's table: its header, and which of its columns are the words and the scores."""

import re
from itertools import dropwhile

from skrnn.io._cells import Row, filled, most, without_padding
from skrnn.io._files import FilePath, line_error
from skrnn.io._lexicon_cells import POLARITIES, Lines, has_score, score_of, split, unquoted

Column = int | str | None
Entries = list[tuple[str, float]]

# Not a missing value, and not "about 2": a first row with either is damaged, and is no header.
_COLUMN_NAME = re.compile(
    r"(?!(nan|na|null|none|inf|infinity)$)[^\W\d][\w .()-]*(?<![ -]\d)", re.IGNORECASE
)
_SCORE_NAME = re.compile("score|polarity|sentiment|valence|mean|rating|weight|value", re.IGNORECASE)
_SAY_WHICH = "Pass word_column= and score_column=, as numbers from 0 or as names in the header."
_QUOTE_PHRASES = "Put any phrase in double quotes."


class Table:
    """`rows` holds the cells of each line below the header, by the line's number."""

    def __init__(
        self,
        path: FilePath,
        lines: Lines,
        delimiter: str,
        word_column: Column,
        score_column: Column,
    ) -> None:
        self.path, self.lines, self.delimiter = path, lines, delimiter
        self.word_column, self.score_column = word_column, score_column
        self.rows = {number: split(line, delimiter) for number, line in lines.items()}
        self.is_scored = most(len(filled(row)) > 1 and has_score(row) for row in self.rows.values())
        if self.is_scored:
            self.rows = dict(dropwhile(lambda item: _is_title(item[1]), self.rows.items()))
        if delimiter == "\t":
            last = max(c if isinstance(c, int) else 0 for c in (word_column, score_column))
            cells = without_padding(list(self.rows.values()), last)
            self.rows = dict(zip(self.rows, cells, strict=True))
        self.header: Row = []
        if isinstance(word_column, str) or isinstance(score_column, str) or self._has_header():
            self.header = self.rows.pop(min(self.rows))
        if score_column is None:
            self._check_for_flags()

    def words(self) -> list[str]:
        """The words alone, of a table whose scores are given from outside."""
        if self.word_column is None:
            for number, row in self.rows.items():
                if any(row[1:]):
                    advice = (
                        "If one holds the words, pass it as word_column= (by name, if there is a "
                        f"header). If not, give each entry a line. {_QUOTE_PHRASES}"
                    )
                    raise self._error(number, "there are several columns, but no scores", advice)
        self._check_spaced_rows()
        return self._cells(self._place(self.word_column, 0), "a word")

    def entries(self) -> Entries:
        if self.delimiter == " ":
            self._join_phrases()
        word, score = self._place(self.word_column, 0), self._place(self.score_column, 1)
        if self.score_column is None:
            self._check_second_column()
        rows = self.rows.values()
        is_wide = any(len(filled(row)) > 2 for row in rows)
        if self.word_column is None and is_wide and most(has_score(row[:1]) for row in rows):
            raise self._error(min(self.rows), "the first column holds numbers", _SAY_WHICH)
        entries = []
        for (number, row), entry, cell in zip(
            self.rows.items(), self._cells(word), self._cells(score), strict=True
        ):
            if (word - score) % len(row) == 0:
                raise self._error(number, "the word and its score are one column", _SAY_WHICH)
            if (value := score_of(cell)) is None:
                raise self._error(number, "expected a word and its score")
            entries.append((entry, value))
        return entries

    def _has_header(self) -> bool:
        first = next(iter(self.rows.values()))
        if len(first) > 2 and {"positive", "negative"} <= {cell.lower() for cell in first[1:]}:
            return True  # here they name two columns, and are not scores
        place = self.score_column
        if not isinstance(place, int):
            if has_score(first):
                return False
            place = -1 if self.delimiter == " " else 1
        if not self.is_scored or not -len(first) <= place < len(first):
            return False
        return bool(_COLUMN_NAME.fullmatch(first[place])) and score_of(first[place]) is None

    def _place(self, column: Column, default: int) -> int:
        if not isinstance(column, str):
            return default if column is None else column
        if self.header.count(column) != 1:
            problem = f"expected one column named {column!r} in the header {self.header!r:.100}."
            raise line_error(self.path, min(self.lines), problem)
        return self.header.index(column)

    def _cells(self, place: int, expected: str = "a word and its score") -> list[str]:
        for number, row in self.rows.items():
            if not (-len(row) <= place < len(row) and row[place]):
                raise self._error(number, f"expected {expected}")
        return [row[place] for row in self.rows.values()]

    def _join_phrases(self) -> None:
        """Between spaces, all before the score is the entry, unless columns were asked for."""
        rows = self.rows.values()
        has_more_numbers = most(len(row) > 2 and has_score(row[:-1]) for row in rows)
        is_last = self.word_column is None and self.score_column == -1 and not has_more_numbers
        if not is_last:
            if (self.word_column, self.score_column) != (None, None):
                return self._check_spaced_rows()
            widths = {len(row) for row in rows}
            if has_more_numbers or (len(rows) > 1 and len(widths) == 1 and min(widths) > 2):
                self._refuse_spaces(min(self.rows), may_be_a_phrase=not has_more_numbers)
            for number, row in self.rows.items():
                # "catch 22 -1" is a phrase and its score, but "good 2.0 0.5" has a third column.
                if len(row) > 2 and score_of(row[-2]) is not None and not row[-2].isalnum():
                    self._refuse_spaces(number, may_be_a_phrase=True)
        for number, row in self.rows.items():
            if len(row) > 2:
                self.rows[number] = [unquoted(self.lines[number].rsplit(maxsplit=1)[0]), row[-1]]
        return None

    def _refuse_spaces(self, number: int, may_be_a_phrase: bool) -> None:
        rows = self.rows.values()
        advice = []
        if len({len(row) for row in rows}) == 1:
            advice.append(_SAY_WHICH)
        if may_be_a_phrase and all(has_score(row[-1:]) for row in rows):
            advice.append("If all before the score is one phrase, pass only score_column=-1.")
        if not advice:
            advice.append(f"Give every line the same columns. {_QUOTE_PHRASES}")
        raise self._error(number, "the spaces may separate columns or words", " ".join(advice))

    def _check_spaced_rows(self) -> None:
        """A phrase between spaces would push the cells after it into other columns."""
        width = min(map(len, self.rows.values()), default=0)
        for number, row in self.rows.items():
            if self.delimiter == " " and len(row) != width:
                raise self._error(number, f"other lines have {width} columns", _QUOTE_PHRASES)

    def _check_second_column(self) -> None:
        """Refuse to take it for the scores where the other columns cast doubt on that."""
        rows = {number: row for number, row in self.rows.items() if len(filled(row)) > 1}
        if not rows:
            return
        first = min(rows)
        if self._place(self.word_column, 0) or not most(has_score(r[1:2]) for r in rows.values()):
            raise self._error(first, "expected one word, or a word and then its score", _SAY_WHICH)
        pairs = zip(self.header[1:], rows[first][1:], strict=False)
        numeric = [name for name, cell in pairs if has_score([cell]) and not cell.isalpha()]
        named = [name for name in numeric if _SCORE_NAME.search(name)]
        if len(numeric) > 1 and named != self.header[1:2] and self.header[1].lower() != "score":
            raise self._error(first, f"any of {numeric} may be the score", _SAY_WHICH)
        for number, row in rows.items():
            if any(_disagree(row[1], cell) for cell in row[2:]):
                raise self._error(number, "two columns give different scores", _SAY_WHICH)
            is_unnamed = self.delimiter == "," and len(row) > max(len(self.header), 2)
            if is_unnamed and re.fullmatch(r"[-+−]?\d+,\d+", ",".join(row[1:3])):
                advice = "If so, quote the scores. If it starts a column, pass score_column=1."
                raise self._error(number, "the second comma may be a decimal one", advice)

    def _check_for_flags(self) -> None:
        """No one column of such a table is a score, so there is no argument to advise."""
        rows = [filled(row) for row in self.rows.values()]
        if not rows or not all(
            len(row) == 3 and row[2] in ("0", "1") and row[1].isalpha() for row in rows
        ):
            return
        pairs = {(row[1].lower(), row[2]) for row in rows}
        words_repeat = len({row[0] for row in rows}) < len({(row[0], row[1]) for row in rows})
        if words_repeat or ("positive", "0") in pairs:
            problem = "each line says by 0 or 1 if a word is in a category, as in NRC's lexicon"
            advice = 'Keep the "positive" and "negative" lines that end in 1, without that column.'
            raise self._error(min(self.rows), problem, advice)

    def _error(self, number: int, problem: str, advice: str = "") -> ValueError:
        found = f"{problem}; found {self.lines[number]!r:.70}. {advice}"
        return line_error(self.path, number, found.rstrip())


def _is_title(row: Row) -> bool:
    return len(filled(row)) == 1 and " " in row[0]


def _disagree(score: str, other: str) -> bool:
    """A label must have the sign of the score before it, and a number the value of such a label."""
    first, second = score_of(score), score_of(other)
    if first is None or second is None:
        return False
    if score.lower() in POLARITIES:
        return first != second
    return other.lower() in POLARITIES and first * second < 0
