"""Tagged sentences in columns: the CoNLL shared tasks' layout, and CoNLL-U."""

import os
import re
from collections.abc import Iterable, Sequence

from skrnn._core.parameters import check_value
from skrnn._core.rules import Whole
from skrnn.io._conll_rows import ConllLayout, RowsByLine, blocks, cells, csv_problem, has_hash
from skrnn.io._files import FilePath, atomic_write, file_parameters, line_error, read_lines
from skrnn.io._tabs import filled

Sentences = list[list[str]]

_DOCUMENT_MARK = "-DOCSTART-"
_CONLLU_COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_CONLLU_PLUS_HEADER = re.compile(r"#\s*global\.columns\s*=(.*)")
_NOT_A_WORD_ID = re.compile(r"\d+[-.][1-9]\d*")
_UNWRITABLE = re.compile(rf"^$|^[ \ufeff]| $|[\t\n\r\0\ud800-\udfff]|^{_DOCUMENT_MARK}")


@file_parameters
def read_conll(
    path: FilePath, column: int = -1, *, token_column: int | None = None, encoding: str = "utf-8"
) -> tuple[Sentences, Sentences]:
    """Read a CoNLL file as ``(X, y)``: a list of tokens, and one of tags, for each sentence.

    The file has one token per line, followed by its tags, and a blank line after each sentence.
    Columns are separated by tabs or spaces; with tabs, a token may contain spaces. Comments (``#``)
    above a sentence and ``-DOCSTART-`` lines are skipped.

    Parameters
    ----------
    column : int, default=-1
        The index of the column that holds the tags, from 0.
    token_column : int or None, default=None
        The index of the column that holds the tokens. None means the first column, but raises a
        `ValueError` if that column appears to hold row numbers.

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
    check_value("token_column", token_column, Whole | None)
    lines = (
        (number, "" if line.lstrip(" \t").startswith(_DOCUMENT_MARK) else line)
        for number, line in read_lines(path, encoding)
    )
    # Only a token in the first column can begin a line with #.
    text = blocks(path, [line for line in lines if not (token_column and has_hash(line[1]))])
    layout = ConllLayout(path, text)
    if token_column is None and layout.is_numbered:
        first = next(number for block in text for number, line in block if not has_hash(line))
        problem = f"the first column looks like row numbers, not tokens: {layout.first!r:.100}"
        advice = "Pass token_column= and column=, from 0, or use read_conllu for CoNLL-U."
        raise line_error(path, first, f"{problem}. {advice}")
    sentences = [rows for block in text if (rows := layout.rows(block))]
    if not sentences:
        raise ValueError(f"{os.fspath(path)} holds no tagged tokens.")
    sentences = layout.of_one_width(sentences, max(column, token_column or 0))
    first, row = next(iter(sentences[0].items()))
    for name, index in [("token_column", token_column or 0), ("column", column)]:
        if not -len(row) <= index < len(row):
            problem = f"{name} is {index}, but the line has {len(row)} columns, counted from 0."
            raise line_error(path, first, problem)
    if token_column is not None and (token_column - column) % len(row) == 0:
        problem = f"token_column and column select the same cell of {row!r:.80}; change one."
        raise line_error(path, first, problem)
    if token_column:
        sentences = [_without_ranges(rows) for rows in sentences]
    return _column(path, sentences, token_column or 0), _column(path, sentences, column)


def _without_ranges(rows: RowsByLine) -> RowsByLine:
    """Where words are numbered as in CoNLL-U, a range (1-2) or an empty node (8.1) is not one."""
    words = {n: row for n, row in rows.items() if not _NOT_A_WORD_ID.fullmatch(row[0])}
    is_counted = all(row[0] == str(i) for i, row in enumerate(words.values(), start=1))
    return words if words and is_counted else rows


def _column(path: FilePath, sentences: list[RowsByLine], index: int) -> Sentences:
    for rows in sentences:
        for number, row in rows.items():
            if not row[index]:
                raise line_error(path, number, f"column {index % len(row)} is empty: {row!r:.80}.")
    return [[row[index] for row in rows.values()] for rows in sentences]


def write_conll(path: FilePath, X: Iterable[Sequence[str]], y: Iterable[Sequence[object]]) -> None:
    """Write tagged sentences as two tab-separated columns, in UTF-8.

    `read_conll` reads the file back exactly. Anything that could not be read back, such as a token
    that contains a tab, raises a `ValueError`. If writing fails, an existing file is left intact.

    Parameters
    ----------
    path : str or path-like
        The file to write. It is compressed if the name ends in ``.gz``, ``.bz2`` or ``.xz``.
    X : iterable of sequences of str
        The tokens of each sentence.
    y : iterable of sequences
        The tags of each sentence, which are converted to strings.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skrnn.io import write_conll
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "tagged.txt")
    ...     write_conll(path, [["In", "Oslo"]], [["O", "B-LOC"]])
    ...     path.read_text().split()
    ['In', 'O', 'Oslo', 'B-LOC']
    """
    X, y = list(X), list(y)
    if len(X) != len(y):
        raise ValueError(f"X has {len(X)} sentences but y has {len(y)}.")
    if not X:
        raise ValueError("X holds no sentences, so there is nothing to write.")
    lines = []
    for i, (tokens, tags) in enumerate(zip(X, y, strict=True)):
        if isinstance(tokens, str) or isinstance(tags, str) or not len(tokens):
            raise ValueError(f"X[{i}] and y[{i}] must be lists, with at least one token.")
        if len(tokens) != len(tags):
            raise ValueError(f"X[{i}] has {len(tokens)} tokens but y[{i}] has {len(tags)} tags.")
        if (first := str(next(iter(tokens)))).startswith("# " if i else ("# ", "BZh")):
            taken_for = "a comment" if first[0] == "#" else "the start of a bzip2 file"
            raise ValueError(f"X[{i}][0] is {first!r:.60}, which would be read as {taken_for}.")
        for j, (token, tag) in enumerate(zip(tokens, map(str, tags), strict=True)):
            lines.append(f"{_writable(token, f'X[{i}][{j}]')}\t{_writable(tag, f'y[{i}][{j}]')}")
        lines.append("")
    if csv_problem(lines):
        raise ValueError("X or y is mostly in quotation marks, like a CSV file. Remove them.")
    with atomic_write(path) as file:
        file.writelines(f"{line}\n" for line in lines)


def _writable(field: object, where: str) -> str:
    if not isinstance(field, str) or _UNWRITABLE.search(field):
        raise ValueError(
            f"{where} is {field!r:.60}, which a CoNLL file cannot hold: it must be valid text with "
            f"no tab, line break or outer space, and neither empty nor {_DOCUMENT_MARK}."
        )
    return field


@file_parameters
def read_conllu(
    path: FilePath, column: str = "upos", *, encoding: str = "utf-8"
) -> tuple[Sentences, Sentences]:
    """Read a Universal Dependencies treebank in CoNLL-U format as ``(X, y)``, like `read_conll`.

    Multiword ranges (``1-2``) and empty nodes (``8.1``) are skipped.

    Parameters
    ----------
    column : str, default="upos"
        The field to use as the tag: "upos", "xpos", "lemma", "feats", "deprel" and so on. In
        CoNLL-U Plus, it may be any field listed in the ``# global.columns`` line.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skrnn.io import read_conllu
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "treebank.conllu")
    ...     _ = path.write_text("1 Hello hello INTJ UH _ 0 root _ _")
    ...     read_conllu(path)
    ([['Hello']], [['INTJ']])
    """
    lines = list(read_lines(path, encoding))
    header = _CONLLU_PLUS_HEADER.match(lines[0][1]) if lines else None
    names = header[1].lower().split() if header else _CONLLU_COLUMNS
    if "form" not in names:
        raise line_error(path, 1, "global.columns has no FORM, so the file has no words.")
    if str(column).lower() not in names:
        raise ValueError(f"column must be one of {', '.join(names)}; got {column!r}.")
    sentences = []
    for sentence in blocks(path, [line for line in lines if not has_hash(line[1])]):
        words: RowsByLine = {}
        for number, line in sentence:
            fields = cells(line, has_tabs="\t" in line.strip(" \t"))
            fields = fields if len(fields) == len(names) else filled(fields)
            if len(fields) != len(names):
                problem = f"expected {len(names)} fields, found {len(fields)}."
                raise line_error(path, number, problem)
            expected = str(len(words) + 1)
            found = fields[names.index("id")] if "id" in names else expected
            if found == expected:
                words[number] = fields
            elif not _NOT_A_WORD_ID.fullmatch(found):
                problem = f"expected word {expected} of the sentence, found {found!r}."
                raise line_error(path, number, problem)
        sentences.append(words)
    if not sentences:
        raise ValueError(f"{os.fspath(path)} holds no sentences.")
    X = _column(path, sentences, names.index("form"))
    return X, _column(path, sentences, names.index(column.lower()))
