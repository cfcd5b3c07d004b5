"""Read pretrained word vectors: GloVe, word2vec (text and binary) and fastText's .vec."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice, takewhile

import numpy as np

from skrnn._core.arrays import Floats
from skrnn._core.parameters import check_value
from skrnn._core.reporting import warn
from skrnn._core.rules import Count
from skrnn.io._files import (
    UNDECODED_BYTE,
    FilePath,
    line_error,
    not_in_encoding,
    open_bytes,
    read_verbatim,
)
from skrnn.text.vectors import WordVectors

_HEADER = re.compile(r"[ \t]*([0-9]+)[ \t]+([1-9][0-9]*)\s*")
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")
# Elsewhere, or before a vector, U+FEFF is a word or part of one.
_BOM = re.compile(r"^\ufeff(?![ \t][-+.\d])")
_COMMENT = re.compile(r"#(?!\S*\s+[-+.\d])")  # "#" is also a word
_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")

Entries = Iterator[tuple[int, str, Floats]]
"""The number of each line, or of each binary record, with its word and vector."""


def read_word_vectors(
    path: FilePath, *, max_words: int | None = None, encoding: str = "utf-8"
) -> WordVectors:
    """Read a GloVe, word2vec or fastText file of pretrained vectors, as `skrnn.text.WordVectors`.

    The format is detected from the content. word2vec can truncate a long word in the middle of a
    UTF-8 character; such words are skipped, with a warning.

    Parameters
    ----------
    path : str or path-like
        A file of GloVe text (a word and its vector on each line), word2vec text or fastText
        ``.vec`` (the same, after a line with the table's two sizes), or word2vec binary.
    max_words : int or None, default=None
        Read only the first `max_words` words. Published files list the most frequent words first.
    encoding : str, default="utf-8"
        The encoding of the words.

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
    if all(len(word) > 2 and word[0] == word[-1] == '"' for word in words):
        raise ValueError(f"{os.fspath(path)} has every word in quotes. Save it without them.")
    return WordVectors(words, np.frombuffer(numbers, "<f4").reshape(len(words), -1))


def _report_broken_words(broken: dict[str, bytes], words: list[str], encoding: str) -> None:
    """Warn of a few damaged words in a UTF-8 file, but raise for a file in another encoding."""
    where, first = next(iter(broken.items()))
    n_other_encoding = sum(not _is_cut_utf8(word) for word in broken.values())
    n_valid = sum(not word.isascii() for word in words)
    if n_other_encoding > n_valid or not codecs.lookup(encoding).name.startswith("utf-8"):
        raise ValueError(f"{where}: {not_in_encoding(encoding)}")
    warn(
        f"{where}: {first!r:.80} is truncated within a character, or is otherwise not UTF-8. "
        f"{len(broken)} such word(s) were left out, and the other {len(words)} were read."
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
    if not _HEADER.fullmatch(first.decode("latin-1")):
        return False
    # Raw floats almost always include a control byte or a byte outside ASCII; digits never do.
    after_word = rest.lstrip().partition(b" ")[2]
    if re.match(rb"[-+.\deE \t]{3,}\r?(\n|\Z)", after_word) or b" " not in rest:
        return False
    return bool(_CONTROL_BYTE.search(rest)) or not after_word[:4].isascii()


def _text_entries(path: FilePath, encoding: str) -> Entries:
    """The first line gives the number of dimensions, as a header or by its numbers."""
    text = read_verbatim(path, encoding, keep_undecoded=True)
    n_declared, width, found, number = None, None, 0, 0
    for number, padded in enumerate(chain([_BOM.sub("", next(text, ""))], text), start=1):
        line = padded.strip(" \t\r\n")
        if not line or _COMMENT.match(line):
            continue
        if width is None and (header := _HEADER.fullmatch(line)):
            n_declared, width = map(int, header.groups())
            continue
        # Only ASCII space separates: real files have words that are, or hold, a no-break space.
        fields = re.split("[ \t]+", line) if "\t" in line or "  " in line else line.split(" ")
        width = width or max(len(list(takewhile(_NUMBER.fullmatch, fields[:0:-1]))), 1)
        found += 1
        yield number, *_parse_line(path, number, fields, width)
    if n_declared is not None and n_declared != found:
        problem = f"the file ends after {found} words, but its first line declares {n_declared}. "
        if found < n_declared:
            problem += f"If it was truncated on purpose, pass max_words={found}."
        raise line_error(path, number, problem)


def _parse_line(path: FilePath, number: int, fields: list[str], width: int) -> tuple[str, Floats]:
    # The largest GloVe file has words with spaces in them, such as ". . .".
    word, vector = fields[:-width], None
    with suppress(ValueError), np.errstate(over="ignore"):
        vector = np.array(fields[-width:], "<f4")
    if not word or vector is None or (len(word) > 1 and _NUMBER.fullmatch(word[-1])):
        expected = f"expected a word and {width} numbers, separated by spaces or tabs"
        raise line_error(path, number, f"{expected}; found {len(fields)} fields: {fields!r:.80}.")
    if not np.isfinite(vector).all():
        raise line_error(path, number, "the vector contains NaN or infinity.")
    return " ".join(word), vector


def _binary_entries(path: FilePath, encoding: str) -> Entries:
    with open_bytes(path) as file:
        n_declared, width = map(int, file.readline().split())
        for found in range(n_declared):
            word = bytearray()
            while (byte := file.read(1)) not in (b" ", b""):
                word += byte
            if len(data := file.read(4 * width)) < 4 * width:
                where = f"{os.fspath(path)}, word {found + 1} of {n_declared}"
                raise ValueError(f"{where}: the file ends here, so it has been truncated.")
            # The C tool ends each record with a newline, and other writers do not.
            text = word.lstrip(b"\n").decode(encoding, "surrogateescape")
            yield found + 1, text, np.frombuffer(data, "<f4")
        if file.read(1 << 10).strip():
            raise ValueError(f"{os.fspath(path)} has more than the {n_declared} words it declares.")
