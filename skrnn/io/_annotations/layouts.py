"""Where doccano, Prodigy and Label Studio each keep a text's spans."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skrnn.io._annotations.records import Record

_DOCCANO_KEYS = ("entities", "label", "labels", "annotations")
_BOOKKEEPING = {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time"}
_BOOKKEEPING |= {"was_cancelled", "agreement"}
"""What Label Studio's flat exports put beside a task's data."""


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
    data: dict[str, Any]
    """The record's fields, one of which holds the text."""
    raw_spans: list[RawSpan]
    task: Hashable
    """An identifier shared by all annotations of one text."""
    annotator: Any = None
    time: str = ""
    is_ground_truth: bool = False
    is_partial: bool = False
    to_name: str | None = None
    """Label Studio's name for the text, which is often its key."""


@dataclass
class ReadContext:
    """The user's `span_key`, and the locations of everything to warn about, by cause."""

    span_key: str | None
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def skip(self, record: Record, what: str, count: int = 1) -> None:
        if count:
            self.notes[f"{what} left out"] += [record.location] * count

    def raw_spans(self, record: Record, spans: list[Any]) -> list[RawSpan]:
        return [raw for span in spans for raw in self._read_span(record, span)]

    def _read_span(self, record: Record, span: Any) -> Iterator[RawSpan]:
        if isinstance(span, list) and len(span) == 3:
            span = dict(zip(("start", "end", "label"), span, strict=True))
        if not isinstance(span, dict):
            raise record.error(f"{span!r:.80} is not a span: expected a start, an end and a label.")
        start: Any = span.get("start", span.get("start_offset"))
        end: Any = span.get("end", span.get("end_offset"))
        if not (_is_whole(start) and _is_whole(end)) or "startOffset" in span:
            raise record.error(
                f"{span!r:.160} has no integer offsets into a plain text. Spans of HTML, "
                "paragraphs, audio and images are not supported."
            )
        start, end = int(start), int(end)
        if not 0 <= start <= end:
            raise record.error(f"a span runs from {start} to {end}; expected 0 <= start <= end.")
        labels = span.get("labels", span.get("label"))
        labels = labels if isinstance(labels, list) else [labels]
        if start == end or not labels or labels in ([None], [""]):
            self.skip(record, "spans with no text or no label")
            return
        quote = span["text"] if isinstance(span.get("text"), str) else None
        for label in labels:
            if type(label) is int:
                self.notes["labels that are numbers, read as strings"].append(record.location)
            elif not isinstance(label, str):
                raise record.error(f"{label!r:.80} is not a label.")
            yield RawSpan(start, end, str(label), quote)


RecordReader = Callable[[Record, ReadContext], Iterator[Annotation]]


def layout_of(records: list[Record]) -> RecordReader:
    every = [record.fields for record in records]
    if any(isinstance(fields.get("data"), dict) and "text" not in fields for fields in every):
        return label_studio
    if any("annotation_id" in fields or any(map(_is_labels, fields.values())) for fields in every):
        return label_studio_flat
    if any("spans" in fields or "_input_hash" in fields for fields in every):
        return prodigy
    return doccano


def doccano(record: Record, context: ReadContext) -> Iterator[Annotation]:
    """Read triples or objects, under a key that depends on the release and the kind of project."""
    fields = record.fields
    keys = [context.span_key] if context.span_key else _DOCCANO_KEYS
    lists = {key: fields[key] for key in keys if isinstance(fields.get(key), list)}
    classes = [key for key, items in lists.items() if items and all(map(_is_class, items))]
    _skip_others(record, context, *classes)
    if len(lists) == len(classes):
        context.skip(record, "texts with no list of spans")
        return
    filled = [key for key, items in lists.items() if items and key not in classes]
    if len(filled) > 1:
        raise record.error(f"there are spans under each of {filled}. Choose one with span_key=.")
    by_user = defaultdict(list)
    for span in lists[filled[0]] if filled else ():
        by_user[span.get("user") if isinstance(span, dict) else None].append(span)
    for user, spans in (by_user or {None: []}).items():
        yield Annotation(record, fields, context.raw_spans(record, spans), id(record), user)


def prodigy(record: Record, context: ReadContext) -> Iterator[Annotation]:
    """One decision per line. In the "ner" view, it accepts or rejects a single span."""
    fields, key = record.fields, context.span_key or "spans"
    answer = fields.get("answer", "accept")
    if answer not in ("accept", "reject", "ignore"):
        raise record.error(f"the answer must be accept, reject or ignore; it is {answer!r:.80}.")
    if answer != "accept":
        context.skip(record, f"texts with the answer {answer!r}")
        return
    if key not in fields and "answer" not in fields:
        context.skip(record, "texts with no list of spans")
        return
    _skip_others(record, context)
    spans = record.objects(fields, key)
    accepted = [span for span in spans if span.get("answer", "accept") == "accept"]
    context.skip(record, "spans that were not accepted", len(spans) - len(accepted))
    is_partial = fields.get("_view_id") == "ner"
    if is_partial:
        context.notes["yes-or-no answers, whose texts may have other spans"].append(record.location)
    yield Annotation(
        record,
        fields,
        context.raw_spans(record, accepted),
        task=str(fields.get("_input_hash", id(record))),
        annotator=fields.get("_annotator_id") or fields.get("_session_id"),
        time=str(fields.get("_timestamp", "")),
        is_partial=is_partial,
    )


def label_studio(record: Record, context: ReadContext) -> Iterator[Annotation]:
    """A task, with its data and everyone's results. Before 1.0, annotations were "completions"."""
    task = record.fields
    if not isinstance(task.get("data"), dict):
        raise record.error("this task has no 'data'.")
    annotations = record.objects(task, "annotations") or record.objects(task, "completions")
    if not annotations:
        has = "only predictions or drafts" if task.get("predictions") or task.get("drafts") else ""
        context.skip(record, f"tasks with {has or 'no annotation'}")
    for annotation in annotations:
        if annotation.get("was_cancelled") or annotation.get("skipped"):
            context.skip(record, "cancelled annotations")
            continue
        results = record.objects(annotation, "result")
        spans = [
            result
            for result in results
            if result.get("type", "labels") in ("labels", "hypertextlabels", "paragraphlabels")
            and context.span_key in (None, result.get("from_name"))
        ]
        context.skip(record, "relations, classes and other results", len(results) - len(spans))
        if len(shown := {str(span.get("to_name")) for span in spans}) > 1:
            names = sorted({str(span.get("from_name")) for span in spans})
            raise record.error(f"the spans are on several texts. Pass span_key=, one of {names}.")
        user = annotation.get("completed_by")
        yield Annotation(
            record,
            task["data"],
            context.raw_spans(record, [span.get("value") for span in spans]),
            task=id(record),
            annotator=user.get("email") or user.get("id") if isinstance(user, dict) else user,
            time=str(annotation.get("updated_at") or annotation.get("created_at") or ""),
            is_ground_truth=bool(annotation.get("ground_truth")),
            to_name=min(shown, default=None),
        )


def label_studio_flat(record: Record, context: ReadContext) -> Iterator[Annotation]:
    """JSON-MIN and CSV: a row for each annotation, with the data and the results side by side."""
    fields = record.fields
    if str(fields.get("was_cancelled")).lower() == "true":
        context.skip(record, "cancelled annotations")
        return
    results = {key: value for key, value in fields.items() if _is_labels(value)}
    if not results and fields.get("annotation_id", True) in (None, ""):
        context.skip(record, "tasks with no annotation")
        return
    spans = [span for key in results if context.span_key in (None, key) for span in results[key]]
    yield Annotation(
        record,
        {key: value for key, value in fields.items() if key not in _BOOKKEEPING},
        context.raw_spans(record, spans),
        task=str(fields.get("id") or id(record)),
        annotator=fields.get("annotator"),
        time=str(fields.get("updated_at") or ""),
    )


def _is_whole(value: Any) -> bool:
    return type(value) is int or (type(value) is float and value.is_integer())


def _is_labels(value: Any) -> bool:
    """Whether it is the results of one of Label Studio's tags for spans."""
    keys = {"labels", "hypertextlabels", "htmllabels", "paragraphlabels"}
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and "start" in first and bool(keys & first.keys())


def _is_class(item: Any) -> bool:
    """Whether it labels a whole text, in one of doccano's classification projects."""
    return isinstance(item, str) or (
        isinstance(item, dict) and not {"start", "start_offset", "end", "end_offset"} & item.keys()
    )


def _skip_others(record: Record, context: ReadContext, *keys: str) -> None:
    others = (record.fields.get(key) for key in ("relations", "cats", "accept", *keys))
    count = sum(len(other) for other in others if isinstance(other, list | dict))
    context.skip(record, "relations, classes and other results", count)
