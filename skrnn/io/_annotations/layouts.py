"""Where doccano, Prodigy and Label Studio each keep a text's spans.

Each tool exports the columns that were imported with a text, often beside its own fields. So a
tool is recognised only by what it writes on every record, and only its own fields are read.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from skrnn.io._annotations.records import Record, decoded

Fields = dict[str, Any]

PARTIAL, COMPLETE, GROUND_TRUTH = range(3)

_DOCCANO_KEYS = ("label", "entities", "labels", "annotations")
_FLAT_FIELDS = {"annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
_LABEL_TAGS = ("labels", "hypertextlabels", "htmllabels", "paragraphlabels")
_VIEWS_WITHOUT_SPANS = ("classification", "choice", "text", "text_input", "html")


class RawSpan(NamedTuple):
    """A span as the file has it. `quote` is the text that it covers, if the file says."""

    start: int
    end: int
    label: str
    quote: str | None


@dataclass
class Annotation:
    """One person's spans on one text."""

    record: Record
    data: Fields
    """The record's fields, one of which holds the text."""
    raw_spans: list[RawSpan]
    task: Hashable
    """An identifier shared by all annotations of one text."""
    annotator: Any = None
    time: str = ""
    rank: int = COMPLETE
    to_name: str | None = None
    """Label Studio's name for the text, which is often its key."""


def detect_tool(records: list[Record]) -> str:
    """The tool whose fields every record has or, if a script wrote them, whose spans any has."""
    every = [record.fields for record in records]
    has_labels = any(_is_labels(value) for f in every for value in f.values())
    flat_fields = {"annotation_id"} if has_labels else _FLAT_FIELDS
    by_fields = {
        "doccano": all(map(_exported_by_doccano, every)),
        "prodigy": all(f.get("answer") and f.get("_input_hash") is not None for f in every),
        "label_studio": any(map(_is_task, every)) or all(f.keys() >= flat_fields for f in every),
    }
    by_spans = {
        "doccano": bool(_doccano_keys(every)),
        "prodigy": any("spans" in f and ("answer" in f or "label" not in f) for f in every),
        "label_studio": has_labels,
    }
    tools = [tool for tool in by_fields if by_fields[tool]] or [t for t in by_spans if by_spans[t]]
    if records and len(tools) > 1:
        raise records[0].error(f"it has the fields of each of {tools}. Pass one as tool=.")
    return tools[0] if tools else "doccano"


def reader_of(tool: str, records: list[Record], keys: list[str]) -> partial[Iterator[Annotation]]:
    """The function that reads a record's annotations. `keys` are the user's `span_key`, if any."""
    every = [record.fields for record in records]
    if tool == "prodigy":
        return partial(_prodigy, keys=keys or ["spans"])
    if tool == "label_studio" and any(map(_is_task, every)):
        return partial(_label_studio, keys=keys)
    found = keys or sorted(_doccano_keys(every) if tool == "doccano" else _flat_keys(every))
    if len(found) > 1 and not keys:
        problem = f"any of {found} may hold imported spans. Pass the annotated ones as span_key=."
        raise records[0].error(problem)
    return partial(_doccano if tool == "doccano" else _label_studio_flat, keys=found)


def _doccano(record: Record, keys: list[str]) -> Iterator[Annotation]:
    """One text per line. Old releases give each span's annotator, as its "user"."""
    fields, by_user = record.fields, defaultdict(list)
    _skip_others(record)
    if not (lists := [fields[key] for key in keys if isinstance(fields.get(key), list)]):
        record.skip("texts with no list of spans")
        return
    for span in chain(*lists):
        by_user[span.get("user") if isinstance(span, dict) else None].append(span)
    for user, spans in (by_user or {None: []}).items():
        yield Annotation(record, fields, _raw_spans(record, spans), id(record), user)


def _prodigy(record: Record, keys: list[str]) -> Iterator[Annotation]:
    """One decision per line. In the "ner" and "spans" views, it is only on the spans shown."""
    fields = record.fields
    answer, view = fields.get("answer", "accept"), fields.get("_view_id")
    view = fields.get("view_id") if view == "review" else view
    if answer not in ("accept", "reject", "ignore"):
        raise record.error(f"the answer must be accept, reject or ignore; it is {answer!r:.80}.")
    if answer != "accept":
        record.skip(f"texts with the answer {answer!r}")
        return
    if view in _VIEWS_WITHOUT_SPANS or not fields.keys() & {"answer", *keys}:
        record.skip("texts whose spans were not annotated")
        return
    _skip_others(record)
    spans = [span for key in keys for span in record.objects(fields, key)]
    accepted = [span for span in spans if span.get("answer", "accept") == "accept"]
    record.skip("spans that were not accepted", len(spans) - len(accepted))
    yield Annotation(
        record,
        fields,
        _raw_spans(record, accepted),
        task=str(fields.get("_input_hash", id(record))),
        annotator=fields.get("_annotator_id") or fields.get("_session_id"),
        time=str(fields.get("_timestamp", "")),
        rank=PARTIAL if view in ("ner", "spans") and spans else COMPLETE,
    )


def _label_studio(record: Record, keys: list[str]) -> Iterator[Annotation]:
    """A task, with its data and everyone's results. Before 1.0, annotations were "completions"."""
    task = record.fields
    if not isinstance(task.get("data"), dict):
        raise record.error("this task has no 'data'.")
    annotations = record.objects(task, "annotations") or record.objects(task, "completions")
    if not annotations:
        has = "only predictions or drafts" if task.get("predictions") or task.get("drafts") else ""
        record.skip(f"tasks with {has or 'no annotation'}")
    for annotation in annotations:
        if annotation.get("was_cancelled") or annotation.get("skipped"):
            record.skip("cancelled annotations")
            continue
        if _is_rejected(record, annotation):
            record.skip("annotations that a reviewer rejected")
            continue
        results = record.objects(annotation, "result")
        spans = [result for result in results if result.get("type", "labels") in _LABEL_TAGS]
        spans = [span for span in spans if not keys or span.get("from_name") in keys]
        record.skip("relations, classes and other results", len(results) - len(spans))
        if len(shown := {str(span.get("to_name")) for span in spans}) > 1:
            names = sorted({str(span.get("from_name")) for span in spans})
            raise record.error(f"the spans are on several texts. Pass span_key=, one of {names}.")
        user = annotation.get("completed_by")
        yield Annotation(
            record,
            task["data"],
            _raw_spans(record, [span.get("value") for span in spans]),
            task=id(record),
            annotator=user.get("email") or user.get("id") if isinstance(user, dict) else user,
            time=str(annotation.get("updated_at") or annotation.get("created_at") or ""),
            rank=GROUND_TRUTH if annotation.get("ground_truth") else COMPLETE,
            to_name=min(shown, default=None),
        )


def _label_studio_flat(record: Record, keys: list[str]) -> Iterator[Annotation]:
    """JSON-MIN and CSV: a row for each annotation, with the data and the results side by side."""
    fields, spans = record.fields, []
    if _is_unannotated(fields) or str(fields.get("was_cancelled")).lower() == "true":
        record.skip("tasks with no annotation")
        return
    for key in keys:
        if _is_labels(cell := decoded(fields.get(key, ""))):
            spans += cell
        elif record.is_csv and cell and str(cell).strip():
            raise record.error(f"the column {key!r} holds spans, but here it has {cell!r:.80}.")
    not_data = {"id", "was_cancelled", "agreement", *_FLAT_FIELDS, *keys}
    yield Annotation(
        record,
        {key: value for key, value in fields.items() if key not in not_data},
        _raw_spans(record, spans),
        task=str(fields.get("id") or id(record)),
        annotator=fields.get("annotator"),
        time=str(fields.get("updated_at") or ""),
    )


def _raw_spans(record: Record, spans: list[Any]) -> list[RawSpan]:
    read = []
    for span in spans:
        if isinstance(span, list) and len(span) == 3:
            span = dict(zip(("start", "end", "label"), span, strict=True))
        if not isinstance(span, dict):
            raise record.error(f"{span!r:.80} is not a span: expected a start, an end and a label.")
        start, end = (_offset(record, span, key) for key in ("start", "end"))
        if not 0 <= start <= end:
            raise record.error(f"a span runs from {start} to {end}; expected 0 <= start <= end.")
        labels = span.get("labels", span.get("label"))
        labels = labels if isinstance(labels, list) else [labels]
        if start == end or labels in ([], [None], [""]):
            record.skip("spans with no text or no label")
        elif all(type(label) in (str, int) for label in labels):
            quote = span["text"] if isinstance(span.get("text"), str) else None
            read += [RawSpan(start, end, str(label), quote) for label in labels]
        else:
            raise record.error(f"a label must be a string, but the span has {labels!r:.80}.")
    return read


def _offset(record: Record, span: Fields, key: str) -> int:
    digits = str(span.get(key, span.get(f"{key}_offset"))).strip().removesuffix(".0")
    if not digits.removeprefix("-").isdecimal() or "startOffset" in span:
        problem = f"the {key} of {span!r:.160} is not an integer offset into a plain text"
        raise record.error(f"{problem}. Spans of HTML, paragraphs and audio are not supported.")
    return int(digits)


def _exported_by_doccano(fields: Fields) -> list[str]:
    """The keys under which doccano may have put this record's spans, beside imported columns."""
    keys = ["label"]
    if "entities" in fields and fields.keys() & {"relations", "cats"}:
        # The releases that write "Comments" overwrite any imported "entities".
        keys = ["entities"] if "Comments" in fields else ["label", "entities"]
    return [key for key in keys if "id" in fields and _is_doccano_list(fields.get(key))]


def _doccano_keys(every: list[Fields]) -> set[str]:
    """The keys that hold spans. They depend on the release and on the kind of project."""
    fields = ((key, f.get(key)) for f in every for key in _exported_by_doccano(f) or _DOCCANO_KEYS)
    return {key for key, value in fields if value and _is_doccano_list(value)}


def _is_doccano_list(value: Any) -> bool:
    """Whether it is empty, or holds triples or objects with offsets, and not classes."""
    first = (value or [[]])[0] if isinstance(value, list) else None
    if isinstance(first, dict):
        return "start_offset" in first or first.keys() >= {"start", "label"}
    return isinstance(first, list)


def _is_task(fields: Fields) -> bool:
    return isinstance(fields.get("data"), dict) and not fields.keys() & {"text", "annotation_id"}


def _is_rejected(record: Record, annotation: Fields) -> bool:
    """Whether the latest review rejected it, and it has not been corrected since."""
    reviews = sorted(record.objects(annotation, "reviews"), key=lambda r: str(r.get("created_at")))
    if (action := annotation.get("last_action")) in ("rejected", "updated"):
        return action == "rejected"
    return bool(reviews) and reviews[-1].get("accepted") is False


def _is_unannotated(fields: Fields) -> bool:
    return fields.get("annotation_id", True) in (None, "")


def _is_labels(value: Any) -> bool:
    """Whether it is the results of one of Label Studio's tags for spans."""
    first = value[0] if isinstance(value := decoded(value), list) and value else None
    return isinstance(first, dict) and "start" in first and bool(first.keys() & _LABEL_TAGS)


def _flat_keys(every: list[Fields]) -> set[str]:
    """The columns of spans, but for the imported: filled in an unannotated task, or so marked."""
    found = [(key, f) for f in every for key, value in f.items() if _is_labels(value)]
    imported = {key for key, f in found if _is_unannotated(f) or key.startswith("_data_")}
    return {key for key, _ in found} - imported


def _skip_others(record: Record) -> None:
    others = (record.fields.get(key) for key in ("relations", "cats", "accept"))
    count = sum(len(other) for other in others if isinstance(other, list | dict))
    record.skip("relations, classes and other results", count)
