"""Read pretrained word vectors: GloVe, word2vec (text and binary) and fastText's .vec."""

import codecs
import io
import os
import re
import warnings
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from skrnn._core.arrays import Floats
from skrnn._core.parameters import check_value
from skrnn._core.rules import Count
from skrnn.io._files import (
    UNDECODED_BYTE,
    FilePath,
    line_error,
    not_in_encoding,
    open_bytes,
    read_lines,
)
from skrnn.text.vectors import WordVectors

_HEADER = re.compile(r"[ \t]*([0-9]+)[ \t]+([1-9][0-9]*)\s*")
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")
# Only ASCII space separates: real files have words that are, or hold, a no-break space.
_SPACE = " \t"
_SEPARATOR = re.compile(f"[{_SPACE}]+")
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")

Entries = Iterator[tuple[int, str, Floats]]
"""The number of each line, or of each binary record, with its word and vector."""


def read_word_vectors(
    path: FilePath, *, max_words: int | None = None, encoding: str = "utf-8"
) -> WordVectors:
    """Read pretrained word vectors in GloVe, word2vec or fastText format.

    The format is detected from the content. word2vec can truncate a long word in the middle of a
    UTF-8 character; such words are skipped, with a warning.

    Parameters
    ----------
    path : str or path-like
        A file of GloVe text (a word and its vector on each line), word2vec text or fastText
        ``.vec`` (the same, after a line with the numbers of words and dimensions), or word2vec
        binary.
    max_words : int or None, default=None
        Read only the first `max_words` words. Published files list the most frequent words first.
    encoding : str, default="utf-8"
        The encoding of the words.

    Returns
    -------
    vectors : WordVectors
        The words and their vectors.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skrnn.io import read_word_vectors
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "vectors.txt")
    ...     _ = path.write_text("good 0.5 1\\nbad -0.5 1\\n")
    ...     read_word_vectors(path)
    WordVectors(2 words, 2 dimensions)
    """
    check_value("max_words", max_words, Count | None)
    read, unit = (_binary_entries, "word") if _is_binary(path) else (_text_entries, "line")
    words, numbers, broken = [], bytearray(), {}
    for number, word, vector in islice(read(path, encoding), max_words):
        if word.isascii() or not UNDECODED_BYTE.search(word):
            words.append(word)
            numbers += vector.tobytes()
        else:
            broken[f"{os.fspath(path)}, {unit} {number}"] = word.encode(errors="surrogateescape")
    if broken:
        _report_broken_words(broken, words, encoding)
    if not words:
        raise ValueError(f"{os.fspath(path)} holds no word vectors.")
    return WordVectors(words, np.frombuffer(numbers, "<f4").reshape(len(words), -1))


def _report_broken_words(broken: dict[str, bytes], words: list[str], encoding: str) -> None:
    """Warn of a few damaged words in a UTF-8 file, but raise for a file in another encoding."""
    where, first = next(iter(broken.items()))
    n_other_encoding = sum(not _is_cut_utf8(word) for word in broken.values())
    n_valid = sum(not word.isascii() for word in words)
    if n_other_encoding > n_valid or not codecs.lookup(encoding).name.startswith("utf-8"):
        raise ValueError(f"{where}: {not_in_encoding(encoding)}")
    warnings.warn(
        f"{where}: {first!r:.80} is truncated within a character, or is otherwise not UTF-8. "
        f"{len(broken)} such word(s) were left out, and the other {len(words)} were read.",
        stacklevel=3,
    )


def _is_cut_utf8(word: bytes) -> bool:
    # Latin-1's "café" is also UTF-8 that stops short. Its small letters are the bytes from 0xDF.
    if word[:-1].isascii() and word[-1] >= 0xDF:
        return False
    return not UNDECODED_BYTE.search(codecs.utf_8_decode(word, "surrogateescape", False)[0])


def _is_binary(path: FilePath) -> bool:
    with open_bytes(path) as file:
        first, rest = file.readline(1 << 10), file.read(1 << 16)
    if first.startswith(_FASTTEXT_MODEL):
        raise ValueError(f"{os.fspath(path)} is a fastText model; pass its .vec file instead.")
    header = _HEADER.fullmatch(first.decode("latin-1"))
    if header is None:
        return False
    # Raw floats almost always include a control byte or a byte outside ASCII; digits never do.
    after_word = rest.lstrip().partition(b" ")[2]
    if re.match(rb"[-+.\deE \t]{3,}\r?(\n|\Z)", after_word) or b" " not in rest:
        return False
    return bool(_CONTROL_BYTE.search(rest)) or not after_word[:4].isascii()


def _text_entries(path: FilePath, encoding: str) -> Entries:
    lines = read_lines(path, encoding, keep_undecoded=True)
    lines = ((n, line.rstrip(_SPACE)) for n, line in lines)
    lines = ((n, line) for n, line in lines if line and not _is_comment(line))
    opening = list(islice(lines, 2))
    if not opening:
        return
    header = _HEADER.fullmatch(opening[0][1])
    widths = [_count_numbers(line) for _, line in opening]
    # "3 1" opens a word2vec file of one dimension, but "3 7" above "4 2" is a word and its value.
    if header and (int(header[2]) == 1 or widths[1:] != [1]):
        n_declared, width, opening = int(header[1]), int(header[2]), opening[1:]
    else:
        n_declared, width = None, widths[0]
    found = number = 0
    for number, line in chain(opening, lines):
        found += 1
        yield number, *_parse_line(path, number, line, width)
    if n_declared is not None and n_declared != found:
        problem = f"the file ends after {found} words, but its first line declares {n_declared}. "
        if found < n_declared:
            problem += f"If it was truncated on purpose, pass max_words={found}."
        raise line_error(path, max(number, 1), problem)


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _count_numbers(line: str) -> int:
    """How many fields at the end of the line, after its first, are numbers."""
    fields = _SEPARATOR.split(line.lstrip(_SPACE))[:0:-1]
    return next((i for i, field in enumerate(fields) if not _is_number(field)), len(fields))


def _is_comment(line: str) -> bool:
    """ "#" is a word in most tables, so a comment is a line that does not continue with numbers."""
    fields = line.split(maxsplit=2) if line.startswith("#") else []
    return bool(fields) and not (len(fields) > 1 and _is_number(fields[1]))


def _parse_line(path: FilePath, number: int, line: str, width: int) -> tuple[str, Floats]:
    line = line.lstrip(_SPACE)
    fields = _SEPARATOR.split(line) if "\t" in line or "  " in line else line.split(" ")
    # The largest GloVe file has words with spaces in them, such as ". . .".
    word, values = fields[: len(fields) - width], fields[len(fields) - width :]
    if width and len(fields) > width and (len(word) == 1 or not _is_number(word[-1])):
        try:
            with np.errstate(over="ignore"):
                vector = np.array(values, "<f4")
        except ValueError:
            pass
        else:
            if not np.isfinite(vector).all():
                raise line_error(path, number, "the vector contains NaN or infinity.")
            return " ".join(word), vector
    expected = f"expected a word and {width or 'its'} numbers, separated by spaces or tabs"
    found = f"the line ends in {_count_numbers(line)} numbers: {line[:60]!r}"
    raise line_error(path, number, f"{expected}, but {found}.")


def _binary_entries(path: FilePath, encoding: str) -> Entries:
    with open_bytes(path) as file:
        n_declared, width = map(int, file.readline().split())
        for found in range(n_declared):
            # The C tool ends each record with a newline, and other writers do not.
            word = _read_to_space(file).lstrip(b"\n")
            data = file.read(4 * width)
            if len(data) < 4 * width:
                where = f"{os.fspath(path)}, word {found + 1} of {n_declared}"
                raise ValueError(f"{where}: the file ends here, so it has been truncated.")
            yield found + 1, word.decode(encoding, "surrogateescape"), np.frombuffer(data, "<f4")
        if file.read(1 << 10).strip():
            raise ValueError(f"{os.fspath(path)} has more than the {n_declared} words it declares.")


def _read_to_space(file: io.BufferedReader) -> bytes:
    word = bytearray()
    while (byte := file.read(1)) not in (b" ", b""):
        word += byte
    return bytes(word)
