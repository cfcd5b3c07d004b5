"""Open files as people save them: compressed or not, with any BOM and any line ending."""

import codecs
import io
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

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
    "UTF-16 with no byte-order mark needs its encoding=."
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
        start = file.peek(4)
        encoding = next((name for bom, name in _BOMS.items() if start.startswith(bom)), encoding)
        # Escaping bad bytes, rather than failing on a whole block, tells which line holds them.
        text = io.TextIOWrapper(file, encoding, "surrogateescape", "" if keep_ends else None)
        number = 0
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


@contextmanager
def atomic_write(path: FilePath) -> Iterator[IO[str]]:
    """Write UTF-8 text, compressed as the name's ending says, that takes the path once whole."""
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
