"""The records of a JSON, JSON Lines or CSV file, each with its location for messages."""

import csv
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from skrnn.io._files import FilePath, line_error, read_lines

_NOT_SPACE = re.compile(r"\S")


@dataclass(frozen=True)
class Record:
    path: FilePath
    location: str
    fields: dict[str, Any]

    def error(self, problem: str) -> ValueError:
        return ValueError(f"{os.fspath(self.path)}, {self.location}: {problem}")

    def objects(self, holder: dict[str, Any], key: str) -> list[dict[str, Any]]:
        """The list of objects under a key, which may be missing or null."""
        found = holder.get(key) or []
        if not isinstance(found, list) or not all(isinstance(item, dict) for item in found):
            raise self.error(f"{key!r} must be a list of objects; it is {found!r:.80}.")
        return found


def read_records(path: FilePath, encoding: str) -> list[Record]:
    # A line break inside a CSV cell is part of a text, and the offsets count it.
    lines = [line for _, line in read_lines(path, encoding, keep_ends=True)]
    first = next((line.strip() for line in lines if line.strip()), "")
    if first.startswith(("[", "{")):
        return list(_json_records(path, "\n".join(line.rstrip("\r\n") for line in lines)))
    records = list(_csv_records(path, lines, max(",\t;", key=first.count)))
    _require_spans_throughout(records)
    return records


def _require_spans_throughout(records: list[Record]) -> None:
    """A cell of spans that was overwritten in a spreadsheet would otherwise read as none."""
    names = {k for record in records for k, v in record.fields.items() if not isinstance(v, str)}
    for record, name in product(records, sorted(names)):
        cell = record.fields[name]
        if isinstance(cell, str) and cell.strip() not in ("", "[]"):
            raise record.error(f"the column {name!r} holds spans, but here it has {cell!r:.80}.")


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
                raise Record(path, location, {}).error(f"expected a JSON object; got {item!r:.80}.")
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
                cells = dict(zip(header, map(_cell, row), strict=True))
                yield Record(path, f"line {line}", cells)
            elif not is_blank:
                header = [name.strip() for name in row]
                if "annotation_id" not in header:
                    problem = "this is neither JSON nor the header of Label Studio's CSV export"
                    raise line_error(path, line, f"{problem}, which has 'annotation_id'.")
            line = reader.line_num + 1
    except (csv.Error, json.JSONDecodeError) as error:
        problem = f"this row cannot be read ({error}). Export the project as JSON."
        raise line_error(path, line, problem) from error


def _cell(cell: str) -> Any:
    return json.loads(cell) if '"start":' in cell and 'labels":' in cell else cell
