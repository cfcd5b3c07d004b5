"""Open files as people save them: gzipped or not, with any BOM and any line ending."""

import codecs
import gzip
import io
import os
import re
import shutil
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

FilePath = str | os.PathLike[str]

_GZIP_MAGIC = b"\x1f\x8b"
_ZIP_MAGIC = b"PK\x03\x04"
_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark it begins with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


def line_error(path: FilePath, number: int, problem: str) -> ValueError:
    """The error that every reader raises for a damaged file."""
    return ValueError(f"{os.fspath(path)}, line {number}: {problem}")


@contextmanager
def open_bytes(path: FilePath) -> Iterator[io.BufferedReader]:
    """Open a file for reading, through gzip if its first bytes say so, whatever its name."""
    with Path(path).expanduser().open("rb") as file:
        magic = file.peek(4)
        if magic.startswith(_ZIP_MAGIC):
            raise ValueError(f"{os.fspath(path)} is a zip archive; unpack it first.")
        if not magic.startswith(_GZIP_MAGIC):
            yield file
            return
        try:
            with gzip.GzipFile(fileobj=file) as unzipped:
                yield io.BufferedReader(unzipped, buffer_size=1 << 16)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"{os.fspath(path)} is a damaged gzip file: {error}") from error


def read_lines(path: FilePath, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Yield each line, without its ending, and its number from 1. A BOM overrides `encoding`."""
    with open_bytes(path) as file:
        start = file.peek(4)
        encoding = next((name for bom, name in _BOMS.items() if start.startswith(bom)), encoding)
        # Escaping bad bytes, rather than failing on a whole block, tells which line holds them.
        text = io.TextIOWrapper(file, encoding=encoding, errors="surrogateescape")
        advice = f"this is not {encoding} text; pass the file's encoding=, such as 'latin-1'."
        number = 0
        try:
            for number, line in enumerate(text, start=1):
                if "\0" in line or (not line.isascii() and _UNDECODED_BYTE.search(line)):
                    raise line_error(path, number, advice)
                # Files joined end to end carry a BOM at each join, not only on line 1.
                yield number, line.rstrip("\n").lstrip("\ufeff")
        except UnicodeError as error:
            raise line_error(path, number + 1, advice) from error


@contextmanager
def atomic_write(path: FilePath) -> Iterator[IO[str]]:
    """Write UTF-8 text, gzipped if the name ends in .gz, that takes the path only once whole."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{os.fspath(path)} cannot be written: its folder does not exist.")
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
    opener: Any = gzip.open if os.fspath(path).lower().endswith(".gz") else open
    try:
        with opener(draft, "wt", encoding="utf-8", newline="\n") as file:
            yield file
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
