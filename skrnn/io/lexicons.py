"""Read sentiment lexicons: lists of words, and tables of words and their scores."""

import csv
import math
import os
import re
from pathlib import Path

from skrnn._core.rules import is_real
from skrnn.io._files import FilePath, line_error, read_lines

_POLARITIES = {"positive": 1.0, "negative": -1.0, "neutral": 0.0}
_POLARITY = re.compile("positive|negative", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_COLUMN_NAME = re.compile(
    r"(?!(nan|na|null|none|inf|infinity)$)[^\W\d][\w .()-]*(?<![ -]\d)", re.IGNORECASE
)
_DELIMITERS = "\t;, "
_LINES_TO_JUDGE_BY = 200

Lines = list[tuple[int, str]]


def read_lexicon(
    path: FilePath, *, score: float | None = None, encoding: str = "utf-8"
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
        The score of every word in a list. By default it is 1 or -1, as the file's name says.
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
    place = Path(path).expanduser()
    files = [place]
    if place.is_dir():
        files = sorted(f for f in place.glob("[!.]*") if f.is_file() and _POLARITY.search(f.name))
    scores: dict[str, list[float]] = {}
    for file in files:
        for word, value in _entries(file, score, encoding):
            scores.setdefault(word, []).append(value)
    if not scores:
        raise ValueError(f"{os.fspath(path)} holds no lexicon.")
    return {word: sum(values) / len(values) for word, values in scores.items()}


def _entries(path: FilePath, score: float | None, encoding: str) -> list[tuple[str, float]]:
    lines = [(n, line.rstrip()) for n, line in read_lines(path, encoding) if line.strip(' \t;,"')]
    sample = [line for _, line in lines if line[0] not in ";#"][:_LINES_TO_JUDGE_BY]
    n_scored = {d: sum(_entry(line, d) is not None for line in sample) for d in _DELIMITERS}
    delimiter = max(_DELIMITERS, key=n_scored.__getitem__)
    if sample and 2 * n_scored[delimiter] >= len(sample):
        if score is not None:
            raise ValueError(f"{os.fspath(path)} has scores of its own; leave score=None.")
        return _table(path, lines, delimiter)
    return _word_list(
        path, [(n, line.strip()) for n, line in lines if not _is_comment(line)], score
    )


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith((";", "# ", "##")) or line == "#"


def _fields(line: str, delimiter: str) -> list[str]:
    """The first three, or "" for those that the line lacks."""
    if delimiter == " ":
        fields = [line] if "\t" in line else line.rsplit(maxsplit=1)
    elif delimiter == "\t" and not re.match(r'"[^\t]*"\t', line):
        fields = re.split(r"\t+", line)  # an emoticon may hold a lone quotation mark
    else:
        fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [field.strip() for field in [*fields, "", ""][:3]]


def _entry(line: str, delimiter: str) -> tuple[str, float] | None:
    word, value, after = _fields(line, delimiter)
    value = value.strip('"').replace("−", "-").lower()
    if delimiter == "," and after.isdigit():
        return None  # a decimal comma, or a third column: there is no telling
    number = float(value.replace(",", ".")) if _NUMBER.fullmatch(value) else _POLARITIES.get(value)
    return (word, number) if word and number is not None and math.isfinite(number) else None


def _table(path: FilePath, lines: Lines, delimiter: str) -> list[tuple[str, float]]:
    """Above the entries there may be titles, of several words, and then the columns' names."""
    entries: list[tuple[str, float]] = []
    past_header = False
    for number, line in lines:
        entry = _entry(line, delimiter)
        if _is_comment(line) and (entry is None or line.startswith(("# ", "; "))):
            continue
        if line[:-1] == "sep=":  # a spreadsheet's hint
            continue
        first, second, _ = _fields(line, delimiter)
        if entry:
            entries.append(entry)
        elif past_header or not (_COLUMN_NAME.fullmatch(second) if second else " " in first):
            raise line_error(path, number, f"expected a word and its score; found {line[:60]!r}.")
        past_header = bool(entry or second)
    return entries


def _word_list(path: FilePath, lines: Lines, score: float | None) -> list[tuple[str, float]]:
    for number, line in lines:
        if "\t" in line or re.search(r"\w[,;]\S", line):
            problem = f"expected one word, or a word and then its score; found {line[:60]!r}."
            raise line_error(path, number, problem)
    named = {name.lower() for name in _POLARITY.findall(Path(path).name)}
    if score is None and len(named) == 1:
        score = _POLARITIES[named.pop()]
    if score is None and lines:
        raise ValueError(
            f"{os.fspath(path)} lists words without scores, and its name does not say whether they "
            "are positive or negative. Pass score=1 or score=-1."
        )
    return [(word, float(score or 0)) for _, word in lines]
