"""Read sentiment lexicons: lists of words, and tables of words and their scores."""

import os
import re
from numbers import Integral
from pathlib import Path

from skrnn._core.rules import is_real
from skrnn.io._cells import most
from skrnn.io._files import FilePath, line_error
from skrnn.io._lexicon_cells import POLARITIES, Lines, find_delimiter, lexicon_lines, unquoted
from skrnn.io._lexicon_table import Column, Entries, Table

_POLARITY = re.compile("positive|negative", re.IGNORECASE)
_SEVERAL_CELLS = re.compile(r"\t|\w[,;]\S|\w [-+]\d[\d.]*$")


def read_lexicon(
    path: FilePath,
    *,
    score: float | None = None,
    word_column: int | str | None = None,
    score_column: int | str | None = None,
    delimiter: str | None = None,
    encoding: str = "utf-8",
) -> dict[str, float]:
    """Read words and their scores, for `lexicon=` or to wire a `LexiconRNNClassifier`.

    Parameters
    ----------
    path : str or path-like
        A table whose first two columns are a word and its score, as AFINN, VADER or a CSV file
        has them; "positive" and "negative" stand for 1 and -1. Or a list with one word per line, as
        Hu & Liu's two are. Or a folder, whose files with "positive" or "negative" in their names
        are read together.
    score : float or None, default=None
        The score of every word in a list. By default it is 1 or -1, as the file's name says. With
        `word_column`, it is the score of every word in that column of a table.
    word_column, score_column : int, str or None, default=None
        Which columns to read: numbers from 0, or names in the header. By default they are the first
        two, and a table that could mean others is refused.
    delimiter : str or None, default=None
        The character between columns. By default it is the tab, semicolon, comma or space that
        sets a score apart on the most lines.
    encoding : str, default="utf-8"

    Returns
    -------
    dict of str to float
        A word that is listed more than once gets the mean of its scores.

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
    if score is not None and not is_real(score):
        raise ValueError(f"score must be a number or None; got {score!r}.")
    if score is not None and score_column is not None:
        raise ValueError("Pass score, for every word, or score_column, but not both.")
    if delimiter is not None and not (isinstance(delimiter, str) and len(delimiter) == 1):
        raise ValueError(f"delimiter must be one character or None; got {delimiter!r}.")
    columns = _column("word_column", word_column), _column("score_column", score_column)
    place = Path(path).expanduser()
    files = [place]
    if place.is_dir():
        files = sorted(f for f in place.glob("[!.]*") if f.is_file() and _POLARITY.search(f.name))
    scores: dict[str, list[float]] = {}
    for file in files:
        lines = lexicon_lines(file, encoding)
        for word, value in _entries(file, lines, score, delimiter, *columns) if lines else []:
            scores.setdefault(word, []).append(value)
    if not scores:
        raise ValueError(f"{os.fspath(path)} holds no lexicon.")
    return {word: sum(values) / len(values) for word, values in scores.items()}


def _column(name: str, value: object) -> Column:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    raise ValueError(f"{name} must be a column's number or name, or None; got {value!r}.")


def _entries(
    path: FilePath,
    lines: Lines,
    score: float | None,
    delimiter: str | None,
    word_column: Column,
    score_column: Column,
) -> Entries:
    # A tab that no line holds says that each line is one entry. Any other is a mistake.
    is_absent = delimiter and delimiter != "\t" and all(delimiter not in x for x in lines.values())
    if is_absent and find_delimiter(path, lines):
        raise line_error(path, min(lines), f"the columns are not separated by {delimiter!r}.")
    delimiter = delimiter or find_delimiter(path, lines)
    if delimiter is None and (word_column, score_column) == (None, None):
        words = _word_list(path, lines)
    else:
        if delimiter is None and most(" " in line.strip() for line in lines.values()):
            problem = (
                "spaces may separate columns or words. Pass delimiter=' ' or, for phrases, '\\t'."
            )
            raise line_error(path, min(lines), problem)
        table = Table(path, lines, delimiter or "\t", word_column, score_column)
        if score is None and (table.is_scored or score_column is not None):
            return table.entries()
        if table.is_scored and word_column is None:
            hint = " If each line is a phrase, pass delimiter='\\t'." if delimiter == " " else ""
            raise ValueError(f"{os.fspath(path)} has scores of its own; leave score=None.{hint}")
        words = table.words()
    score = _score_in_name(path) if score is None else float(score)
    return [(word, score) for word in words]


def _word_list(path: FilePath, lines: Lines) -> list[str]:
    words = []
    for number, line in lines.items():
        word = unquoted(line)
        if word == line.strip() and (_SEVERAL_CELLS.search(word) or re.match(r'"\w[^"]*$', word)):
            problem = f"expected one word, as on most lines; found {line!r:.60}."
            raise line_error(path, number, f"{problem} If it is one, put it in double quotes.")
        words.append(word)
    if all(re.fullmatch("'.+'", word) for word in words):
        return [word[1:-1] for word in words]
    return words


def _score_in_name(path: FilePath) -> float:
    named = {name.lower() for name in _POLARITY.findall(Path(path).name)}
    if len(named) != 1:
        raise ValueError(
            f"{os.fspath(path)} lists words without scores, and its name does not say whether they "
            "are positive or negative. Pass score=1 or score=-1."
        )
    return POLARITIES[named.pop()]
