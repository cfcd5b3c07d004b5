"""Open text files, compressed or not, with any BOM and any line ending."""

import codecs
import io
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from xopen import xopen

FilePath = str | os.PathLike[str]

UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
"""What `errors="surrogateescape"` leaves for a byte that the encoding lacks."""

_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark it begins with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_NOT_TEXT = (
    "this is not text: it holds a NUL byte. If it is a zip archive or a tar file, unpack it first. "
    "If it is UTF-16 with no byte-order mark, pass encoding=."
)


def line_error(path: FilePath, number: int, problem: str) -> ValueError:
    """The error that every reader raises for a damaged file."""
    return ValueError(f"{os.fspath(path)}, line {number}: {problem}")


def not_in_encoding(encoding: str) -> str:
    """No encoding is suggested: latin-1 would read any file without error, and garble most."""
    return (
        f"this is not {encoding} text. If the whole file was saved in another encoding, pass that "
        "as encoding=. If not, the file is damaged here."
    )


@contextmanager
def open_bytes(path: FilePath) -> Iterator[Any]:
    """Open a file for buffered reading, decompressed as its content says, whatever its name."""
    # xopen would trust a name over the content, and a file opened by its descriptor has no name.
    with (
        Path(path).expanduser().open("rb") as named,
        open(named.fileno(), "rb", closefd=False) as stored,
        xopen(stored, "rb", threads=0) as file,
    ):
        try:
            yield file if file is stored else io.BufferedReader(file, 1 << 16)
        except (ValueError, LookupError, MemoryError):
            raise
        except Exception as error:  # each decompressor has an error class of its own
            if file is stored:
                raise
            problem = f"is a damaged gzip, bzip2 or xz file: {error}"
            raise ValueError(f"{os.fspath(path)} {problem}") from error


def read_lines(
    path: FilePath,
    encoding: str = "utf-8",
    *,
    keep_undecoded: bool = False,
    keep_ends: bool = False,
) -> Iterator[tuple[int, str]]:
    """Yield each line, by default without its ending, and its number from 1.

    A BOM overrides `encoding`.
    """
    with open_bytes(path) as file:
        text = _as_text(file, encoding, keep_ends)
        encoding, number = text.encoding, 0
        try:
            for number, line in enumerate(text, start=1):
                if "\0" in line:
                    raise line_error(path, number, _NOT_TEXT)
                if not (line.isascii() or keep_undecoded) and UNDECODED_BYTE.search(line):
                    raise line_error(path, number, not_in_encoding(encoding))
                # Files joined end to end carry a BOM at each join, not only on line 1.
                yield number, (line if keep_ends else line.rstrip("\n")).lstrip("\ufeff")
        except UnicodeError as error:
            raise line_error(path, number + 1, not_in_encoding(encoding)) from error


def read_blocks(path: FilePath, encoding: str, n_lines: int) -> Iterator[tuple[int, bytes]]:
    """Yield the lines that `read_lines` would, `n_lines` at a time.

    A block is UTF-8, with "\\n" after each line, and comes with the number of its first. The lines
    before a fault are yielded before it is raised.
    """
    with open_bytes(path) as file:
        text, number = _as_text(file, encoding), 1
        try:
            for block in _joined_lines(text, n_lines):
                if "\ufeff" in block:
                    block = re.sub("(?m)^\ufeff+", "", block)
                try:
                    data, problem = block.encode(), None
                except UnicodeEncodeError as error:
                    data, problem = block[: error.start].encode(), not_in_encoding(text.encoding)
                if (nul := data.find(0)) >= 0:
                    data, problem = data[:nul], _NOT_TEXT
                yield number, data[: data.rfind(b"\n") + 1]
                number += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
                if problem:
                    raise line_error(path, number, problem)
        except UnicodeError as error:
            raise line_error(path, number, not_in_encoding(text.encoding)) from error


def _as_text(file: Any, encoding: str, keep_ends: bool = False) -> io.TextIOWrapper:
    start = file.peek(4)
    encoding = next((name for bom, name in _BOMS.items() if start.startswith(bom)), encoding)
    # Escaping bad bytes, rather than failing on a whole block, tells which line holds them.
    return io.TextIOWrapper(file, encoding, "surrogateescape", "" if keep_ends else None)


def _joined_lines(text: TextIO, n_lines: int) -> Iterator[str]:
    while True:
        lines: list[str] = []
        try:
            lines.extend(islice(text, n_lines))
        except Exception:
            yield "".join(lines)  # `extend` has kept those that it read before the failure
            raise
        if not lines:
            return
        yield "".join(lines) + ("" if lines[-1].endswith("\n") else "\n")


@contextmanager
def atomic_write(path: FilePath) -> Iterator[TextIO]:
    """Write UTF-8 text, compressed by its extension, and move it to the path once complete."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{os.fspath(path)} cannot be written: its folder does not exist.")
    draft = target.with_name(f".{uuid.uuid4().hex}.{Path(path).name.lower()}")
    try:
        with xopen(draft, "wt", compresslevel=6, threads=0, newline="\n") as file:
            yield file
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
