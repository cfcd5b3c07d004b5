"""The records of a JSON, JSON Lines or CSV file, each with its location for messages."""

import csv
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from skrnn.io._files import FilePath, line_error, read_verbatim

_NOT_SPACE = re.compile(r"[^\s\ufeff]")


@dataclass(frozen=True)
class Record:
    path: FilePath
    location: str
    fields: dict[str, Any]
    is_csv: bool = False
    skipped: list[str] = field(default_factory=list)
    """The kind of each part that was left out."""

    def skip(self, what: str, count: int = 1) -> None:
        self.skipped.extend([what] * count)

    def error(self, problem: str) -> ValueError:
        return ValueError(f"{os.fspath(self.path)}, {self.location}: {problem}")

    def objects(self, holder: dict[str, Any], key: str) -> list[dict[str, Any]]:
        """The list of objects under a key, which may be missing or null."""
        found = holder.get(key) or []
        if not isinstance(found, list) or not all(isinstance(item, dict) for item in found):
            raise self.error(f"{key!r} must be a list of objects; it is {found!r:.80}.")
        return found


def decoded(value: Any) -> Any:
    """A list or an object that was saved as a string, as in a CSV cell. Other values stay."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(json.JSONDecodeError):
            return json.loads(value)
    return value


def read_records(path: FilePath, encoding: str) -> list[Record]:
    # A line break inside a CSV cell is part of a text, and the offsets count it.
    first, *rest = list(read_verbatim(path, encoding)) or [""]
    lines = [first.lstrip("\ufeff"), *rest]
    first = next((line.strip() for line in lines if line.strip()), "")
    if first.startswith(("[", "{")):
        return list(_json_records(path, "\n".join(line.rstrip("\r\n") for line in lines)))
    limit = csv.field_size_limit(2**31 - 1)  # the whole process has one, so it is put back
    try:
        return list(_csv_records(path, lines, max(",\t;", key=first.count)))
    finally:
        csv.field_size_limit(limit)


def _json_records(path: FilePath, content: str) -> Iterator[Record]:
    """Objects, or arrays of them, one after another."""
    decoder, start, end, line = json.JSONDecoder(), 0, 0, 1
    while found := _NOT_SPACE.search(content, end):
        line, start = line + content.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(content, start)
        except json.JSONDecodeError as error:
            problem = f"the JSON that starts here is damaged or cut off: {error.msg}"
            where = f"line {error.lineno}, column {error.colno}"
            raise line_error(path, line, f"{problem} ({where}).") from error
        for number, item in enumerate(value if isinstance(value, list) else [value], start=1):
            location = f"item {number}" if isinstance(value, list) else f"line {line}"
            if not isinstance(item, dict):
                raise line_error(path, line, f"expected JSON objects; got {item!r:.80}.")
            yield Record(path, f"{location} (id {item['id']})" if "id" in item else location, item)


def _csv_records(path: FilePath, lines: list[str], delimiter: str) -> Iterator[Record]:
    """Label Studio's table, in which a cell of spans holds JSON."""
    reader, header, line = csv.reader(lines, delimiter=delimiter, strict=True), None, 1
    try:
        for row in reader:
            is_blank = not "".join(row).strip()
            if header and not is_blank:
                if len(row) != len(header):
                    raise line_error(path, line, f"expected {len(header)} cells, not {len(row)}.")
                yield Record(path, f"line {line}", dict(zip(header, row, strict=True)), is_csv=True)
            elif not is_blank:
                header = [name.strip() for name in row]
                if "annotation_id" not in header:
                    problem = "this is neither JSON nor the header of Label Studio's CSV export"
                    raise line_error(path, line, f"{problem}, which has 'annotation_id'.")
            line = reader.line_num + 1
    except csv.Error as error:
        problem = f"this row cannot be read ({error}). Export the project as JSON."
        raise line_error(path, line, problem) from error
