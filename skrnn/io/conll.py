"""Tagged sentences in columns: the CoNLL shared tasks' layout, and CoNLL-U."""

import os
import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from skrnn._core.parameters import check_value
from skrnn._core.rules import Whole
from skrnn.io._files import FilePath, atomic_write, line_error, read_lines

Sentences = list[list[str]]

_DOCUMENT_MARK = "-DOCSTART-"
_CONLLU_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_TABS = re.compile(r" *\t[ \t]*")
_SPACES = re.compile(r"[ \t]+")  # not str.split: a no-break space may be a token, or inside one
_NOT_A_WORD_ID = re.compile(r"\d+[-.]\d+")


def read_conll(
    path: FilePath, column: int = -1, *, encoding: str = "utf-8"
) -> tuple[Sentences, Sentences]:
    """Read a token per line, with its tags beside it and a blank line after each sentence.

    Columns are separated by tabs or spaces; with tabs, a token may hold spaces. Comments (#) and
    ``-DOCSTART-`` lines are skipped.

    Parameters
    ----------
    path : str or path-like
    column : int, default=-1
        Which column holds the tags. The tokens are column 0.
    encoding : str, default="utf-8"

    Returns
    -------
    X, y : lists of lists of str
        The tokens and the tags of each sentence.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skrnn.io import read_conll, write_conll
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "tagged.txt")
    ...     write_conll(path, [["In", "Oslo"]], [["O", "B-LOC"]])
    ...     read_conll(path)
    ([['In', 'Oslo']], [['O', 'B-LOC']])
    """
    check_value("column", column, Whole)
    lines = [(n, line.strip(" \t")) for n, line in read_lines(path, encoding)]
    lines = [(n, "" if line.startswith(_DOCUMENT_MARK) else line) for n, line in lines]
    lines = _without_comments(lines)
    first, width = next(((n, len(_fields(line))) for n, line in lines if line), (0, 0))
    if not width:
        raise ValueError(f"{os.fspath(path)} holds no tagged tokens.")
    if width == 1 or not -width <= column < width:
        wanted = "a token and its tag" if width == 1 else f"a column {column}"
        raise line_error(path, first, f"expected {wanted}, but the line has {width} column(s).")
    X, y = [], []
    for sentence in _blocks(lines):
        rows = [_fields(line, width) for _, line in sentence]
        for (number, line), row in zip(sentence, rows, strict=True):
            if len(row) != width:
                problem = f"{len(row)} column(s), where line {first} has {width}: {line[:60]!r}."
                raise line_error(path, number, problem)
        if width == len(_CONLLU_COLUMNS) and rows[0][0] == "1" and rows[-1][0] != "1":
            raise line_error(path, sentence[0][0], "this is CoNLL-U; read it with read_conllu.")
        X.append([row[0] for row in rows])
        y.append([row[column] for row in rows])
    return X, y


def _fields(line: str, width: int | None = None) -> list[str]:
    fields = _TABS.split(line)
    return fields if len(fields) == (width or max(len(fields), 2)) else _SPACES.split(line)


def _without_comments(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A token may begin with # too. Its line has the columns of the others, and ends in a tag."""
    plain = [line for _, line in lines if line and not line.startswith("#")]
    width = len(_fields(plain[0])) if plain else 2
    tags = {"#", *(_fields(line, width)[-1] for line in plain)}

    def is_comment(line: str) -> bool:
        fields = _fields(line, width)
        return len(fields) != width or not ("\t" in line or fields[0] != "#" or fields[-1] in tags)

    return [(n, line) for n, line in lines if not (line.startswith("#") and is_comment(line))]


def _blocks(lines: Iterable[tuple[int, str]]) -> list[list[tuple[int, str]]]:
    return [list(block) for filled, block in groupby(lines, lambda line: bool(line[1])) if filled]


def write_conll(path: FilePath, X: Iterable[Sequence[str]], y: Iterable[Sequence[object]]) -> None:
    """Write tokens and their tags as two columns, separated by a tab, in UTF-8.

    `read_conll` gives them back exactly, and what it could not, such as a token with a tab in it,
    is refused. A name that ends in ".gz" is gzipped. If writing fails, an old file is left whole.

    Parameters
    ----------
    path : str or path-like
    X, y : iterables of sequences
        The tokens and the tags of each sentence.
    """
    X, y = list(X), list(y)
    if len(X) != len(y):
        raise ValueError(f"X has {len(X)} sentences but y has {len(y)}.")
    with atomic_write(path) as file:
        for i, (tokens, tags) in enumerate(zip(X, y, strict=True)):
            if isinstance(tokens, str) or isinstance(tags, str) or not len(tokens):
                raise ValueError(f"X[{i}] and y[{i}] must be lists, with at least one token.")
            if len(tokens) != len(tags):
                raise ValueError(
                    f"X[{i}] has {len(tokens)} tokens but y[{i}] has {len(tags)} tags."
                )
            for j, (token, tag) in enumerate(zip(tokens, tags, strict=True)):
                file.write(f"{_writable(token, f'X[{i}][{j}]')}\t")
                file.write(f"{_writable(str(tag), f'y[{i}][{j}]')}\n")
            file.write("\n")


def _writable(field: object, where: str) -> str:
    unreadable = rf"^$|^[ \ufeff]| $|[\t\n\r\0]|^{_DOCUMENT_MARK}"
    if not isinstance(field, str) or re.search(unreadable, field):
        raise ValueError(
            f"{where} is {field!r:.60}, which a CoNLL file cannot hold: it must be a string with "
            f"no tab, line break or outer space, and neither empty nor {_DOCUMENT_MARK}."
        )
    return field


def read_conllu(
    path: FilePath, column: str = "upos", *, encoding: str = "utf-8"
) -> tuple[Sentences, Sentences]:
    """Read a Universal Dependencies treebank: its words, without ranges (1-2) or empty nodes (8.1).

    Parameters
    ----------
    path : str or path-like
    column : str, default="upos"
        Which field to take as the tag: "upos", "xpos", "lemma", "feats", "deprel" and so on.
    encoding : str, default="utf-8"

    Returns
    -------
    X, y : lists of lists of str
        The words and the tags of each sentence.
    """
    if str(column).lower() not in _CONLLU_COLUMNS:
        raise ValueError(f"column must be one of {', '.join(_CONLLU_COLUMNS)}; got {column!r}.")
    place = _CONLLU_COLUMNS.index(column.lower())
    lines = ((n, line.strip(" \t")) for n, line in read_lines(path, encoding))
    X, y = [], []
    for sentence in _blocks((n, line) for n, line in lines if not line.startswith("#")):
        words: Sentences = []
        for number, line in sentence:
            fields = _fields(line, len(_CONLLU_COLUMNS))
            if len(fields) != len(_CONLLU_COLUMNS):
                raise line_error(path, number, f"expected 10 fields, found {len(fields)}.")
            if fields[0] == str(len(words) + 1):
                words.append(fields)
            elif not _NOT_A_WORD_ID.fullmatch(fields[0]):
                problem = f"expected word {len(words) + 1} of the sentence, found {fields[0]!r}."
                raise line_error(path, number, problem)
        X.append([word[1] for word in words])
        y.append([word[place] for word in words])
    if not X:
        raise ValueError(f"{os.fspath(path)} holds no sentences.")
    return X, y
