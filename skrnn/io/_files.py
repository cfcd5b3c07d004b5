"""Open text files, compressed or not, with any BOM and any line ending."""

import io
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, TextIO

from xopen import xopen

from skrnn._core.docstrings import shared_parameters

FilePath = str | os.PathLike[str]

file_parameters = shared_parameters("""
    path : str or path-like
        The file to read.
    encoding : str, default="utf-8"
        The file's encoding, unless it begins with a byte-order mark.
""")

UNDECODED_BYTE = re.compile("[\udc80-\udcff]")
"""What `errors="surrogateescape"` leaves for a byte that the encoding lacks."""

# UTF-32 comes before UTF-16, whose mark it begins with.
_UNICODE_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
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
        except Exception as error:  # each decompressor has an error class of its own
            if file is stored or isinstance(error, ValueError | LookupError | MemoryError):
                raise
            problem = f"is a damaged gzip, bzip2 or xz file: {error}"
            raise ValueError(f"{os.fspath(path)} {problem}") from error


def read_lines(path: FilePath, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Yield each line, without its ending, and its number from 1."""
    for number, line in enumerate(read_verbatim(path, encoding), start=1):
        # Files joined end to end carry a BOM at each join. A U+FEFF that fills a cell is text.
        if line.startswith("\ufeff") and (number == 1 or not re.match("\ufeff[ \t]", line)):
            line = line.lstrip("\ufeff")
        yield number, line.rstrip("\r\n")


def read_verbatim(path: FilePath, encoding: str, keep_undecoded: bool = False) -> Iterator[str]:
    """Yield each line with its ending and with any U+FEFF, even a byte-order mark."""
    for _, lines in read_batches(path, encoding, 256, keep_undecoded):
        yield from lines


def read_batches(
    path: FilePath, encoding: str, size: int, keep_undecoded: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Yield `size` verbatim lines at a time, with the number of the first.

    The lines before any fault are yielded, and then it is raised. A BOM overrides `encoding`.
    """

    def is_text(text: str) -> bool:
        is_decoded = keep_undecoded or text.isascii() or not UNDECODED_BYTE.search(text)
        return is_decoded and "\0" not in text

    with open_bytes(path) as file:
        start, number = file.peek(4), 1
        marked = (name for name in _UNICODE_ENCODINGS if start.startswith("\ufeff".encode(name)))
        encoding = next(marked, encoding)
        # Escaping bad bytes, rather than failing on a whole batch, tells which line holds them.
        text = io.TextIOWrapper(file, encoding, "surrogateescape", newline="")
        while True:
            lines: list[str] = []
            try:
                lines.extend(islice(text, size))  # which keeps what it read before a failure
            except UnicodeError as error:
                raise line_error(path, number + len(lines), not_in_encoding(encoding)) from error
            finally:
                good = lines if is_text("".join(lines)) else list(takewhile(is_text, lines))
                yield number, good
            number += len(good)
            if len(good) < len(lines):
                problem = _NOT_TEXT if "\0" in lines[len(good)] else not_in_encoding(encoding)
                raise line_error(path, number, problem)
            if len(lines) < size:
                return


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
