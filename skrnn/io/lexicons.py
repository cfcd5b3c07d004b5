"""Read sentiment lexicons: lists of words, and tables of words and their scores."""

import csv
import os
import re
from pathlib import Path
from typing import Annotated

from skrnn._core.parameters import check_value
from skrnn._core.rules import Finite, Rule, Whole
from skrnn.io._files import FilePath, file_parameters, line_error, read_lines
from skrnn.io._lexicon_table import POLARITIES, ColumnKey, LexiconTable, cells, has_score

_POLARITY = re.compile("positive|negative", re.IGNORECASE)
_DELIMITERS, _LINES_SAMPLED = "\t;, ", 200
# Empty rows, a spreadsheet's hint, and comments. "#win" is an entry.
_SKIPPED = re.compile(r'[\s;,"]*$|sep=.$|\s*(#( |#|$)|;[ ;])')
_QUOTED = re.compile(r"""(["'])([^"]+)\1[,;]*""")
_SEVERAL_CELLS = re.compile(r"""\t|\w"?[,;|=]\S|\w"?[: ] ?[-+]\d|[a-z]"?: ?\d""")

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
        One of:

        - a table whose first two columns are a word and its score, such as AFINN, VADER or a CSV
          file, where the scores "positive" and "negative" stand for 1 and -1;
        - a list with one word per line, such as either of Hu & Liu's;
        - a folder, whose files with "positive" or "negative" in their names are read together.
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
        table = LexiconTable(path, lines, delimiter)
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
    return has_score(cells(line, delimiter)) if delimiter else bool(re.match(r";\W\W?\s*$", line))


def _find_delimiter(path: FilePath, lines: dict[int, str], delimiters: str) -> str | None:
    """The delimiter that separates a score on the most lines, or None if on fewer than half."""
    sample, counts = [line for line in lines.values() if line[0] != ";"][:_LINES_SAMPLED], {}
    for delimiter in delimiters:
        rows = (cells(line, delimiter) for line in sample)
        counts[delimiter] = sum(any(row[1:]) and has_score(row) for row in rows)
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
    return POLARITIES[named.pop()]
