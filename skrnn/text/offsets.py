"""Parse spans given as offsets, in any of the accepted forms."""

from collections.abc import Iterable, Mapping
from typing import Any

from skrnn._input.rows import bad_item_error, is_sequence
from skrnn._input.tags import as_list, is_whole_number
from skrnn.text.spans import Span

Offsets = tuple[int, int, Any]
"""A span's start, end and label. The label is a string, or None for an unannotated region."""

_SPAN = "a span such as (0, 3, 'PER'), a Span or a dict with 'start', 'end' and 'label'"


def holds_spans(rows: Iterable[Any]) -> bool:
    """Whether the rows are lists of spans, or all empty, and not lists of tags."""
    firsts = (first for row in rows if is_sequence(row) for first in as_list(row)[:1])
    first = next(firsts, ())
    return isinstance(first, Mapping) or is_sequence(first)


def read_offsets(rows: Iterable[Any], name: str, in_tokens: bool = False) -> list[list[Offsets]]:
    """Each row's spans, as character offsets or, for `Span` records if `in_tokens`, token ones."""
    read = []
    for i, row in enumerate(map(as_list, rows)):
        if not is_sequence(row):
            raise bad_item_error(i, row, "a list of spans, such as [(0, 3, 'PER')] or [],", name)
        read.append([_offsets(span, j, f"{name}[{i}]", in_tokens) for j, span in enumerate(row)])
    return read


def _offsets(span: Any, index: int, row: str, in_tokens: bool) -> Offsets:
    fields: Any = span._asdict() if isinstance(span, Span) else as_list(span)
    if isinstance(fields, Mapping) and "label" in fields:
        unit = "" if in_tokens or fields.get("start_char") is None else "_char"
        fields = fields.get(f"start{unit}"), fields.get(f"end{unit}"), fields["label"]
    elif in_tokens:
        expected = "a Span, whose token offsets can be compared with tags,"
        raise bad_item_error(index, span, expected, row)
    if not (is_sequence(fields) and len(fields) == 3 and all(map(is_whole_number, fields[:2]))):
        raise bad_item_error(index, span, f"{_SPAN},", row)
    start, end, label = fields
    if not isinstance(label, str | None):
        raise bad_item_error(index, span, "a span whose label is a string", row)
    if not 0 <= start <= end:
        raise bad_item_error(index, span, "a span with 0 <= start <= end", row)
    return int(start), int(end), label and str(label)
