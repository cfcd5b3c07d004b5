"""Read the spans that people marked in doccano, Prodigy or Label Studio."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, Literal

from skrnn._core.parameters import check_value
from skrnn._core.reporting import warn
from skrnn.io._annotations.layouts import PARTIAL, Annotation, detect_tool, reader_of
from skrnn.io._annotations.records import Record, decoded, read_records
from skrnn.io._annotations.units import UNITS, IndexedText, infer_unit
from skrnn.io._files import FilePath, file_parameters
from skrnn.text.offsets import Offsets

Tool = Literal["auto", "doccano", "prodigy", "label_studio"]
OffsetUnit = Literal["characters", "utf-16", "graphemes"]
OnConflict = Literal["raise", "latest", "merge"]
Errors = Literal["raise", "skip"]

_TEXTS_SAMPLED = 100
_POSSIBLE_UNITS = {"prodigy": UNITS[:1], "label_studio": UNITS[:2], "doccano": UNITS[:3]}
_STORED_FILE = re.compile(r"\S*/(data/(upload|local-files)|storage-data)/|(s3|gs|azure-blob)://")
_URL = re.compile(r"https?://\S+")


@file_parameters
def read_annotations(
    path: FilePath,
    *,
    tool: Tool = "auto",
    text_key: str | None = None,
    span_key: str | list[str] | None = None,
    annotator: str | int | None = None,
    on_conflict: OnConflict = "raise",
    unit: OffsetUnit | None = None,
    errors: Errors = "raise",
    encoding: str = "utf-8",
) -> tuple[list[str], list[list[Offsets]]]:
    """Read texts and labelled spans from a doccano, Prodigy or Label Studio export.

    The result can be passed to `BiRNNSequenceTagger.fit`. Rejected, cancelled and unannotated
    texts, relations and classes are skipped, and counted in a single warning. See docs/files.md.

    Parameters
    ----------
    path : str or path-like
        The export: JSON Lines, JSON, or Label Studio's JSON-MIN, CSV or TSV.
    tool : {"auto", "doccano", "prodigy", "label_studio"}, default="auto"
        The tool that exported the file. "auto" goes by the fields that every record has.
    text_key : str, default=None
        The field that holds the text, such as ``"body"`` or, if nested, ``"doc.body"``. By default,
        the field that contains the exported span text, or ``"text"``, or the only candidate.
    span_key : str or list of str, default=None
        The fields that hold the spans or, in Label Studio, the names of ``<Labels>`` tags.
    annotator : str or int, default=None
        Read only this person's annotations.
    on_conflict : {"raise", "latest", "merge"}, default="raise"
        What to do if several annotations of a text differ: raise a `ValueError`, take the newest,
        or take the union of their spans.
    unit : {"characters", "utf-16", "graphemes"}, default=None
        The unit of the file's offsets. By default it is inferred from the file. If it is given, the
        offsets are not checked against the exported span text.
    errors : {"raise", "skip"}, default="raise"
        Whether a text with a malformed span or field raises a `ValueError`, or is left out.

    Returns
    -------
    texts : list of str
        The annotated texts.
    offsets : list of list of (start, end, label)
        Each text's spans, sorted. The offsets index the string: ``text[start:end]`` is the span.
        The label None marks a region that nobody was asked about.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from skrnn.io import read_annotations
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "admin.jsonl")
    ...     _ = path.write_text('{"id": 1, "text": "Fly to Oslo", "label": [[7, 11, "CITY"]]}')
    ...     read_annotations(path)
    (['Fly to Oslo'], [[(7, 11, 'CITY')]])
    """
    check_value("tool", tool, Tool)
    check_value("on_conflict", on_conflict, OnConflict)
    check_value("unit", unit, OffsetUnit | None)
    check_value("errors", errors, Errors)
    records = read_records(path, encoding)
    source = detect_tool(records) if tool == "auto" else tool
    read = reader_of(source, records, [span_key] if isinstance(span_key, str) else span_key or [])
    annotations: list[Annotation] = []
    for record in records:
        with _handling(errors, record):
            annotations += list(read(record))
    if annotator is not None:
        annotations = _made_by(annotator, annotations, source)

    key = text_key or (_text_key(annotations) if annotations else "text")
    all_urls = all(_URL.fullmatch(str(_lookup(one.data, key))) for one in annotations)
    by_text = defaultdict(list)
    for one in annotations:
        with _handling(errors, one.record):
            text = _text(one, key, source, all_urls)
            by_text[one.task, text.text].append((one, text))
    likeliest = unit or infer_unit(chain(*by_text.values()), _POSSIBLE_UNITS[source])
    samples = []
    for (_, string), pairs in by_text.items():
        with _handling(errors, pairs[0][0].record):
            versions = [(one, _spans(one, text, likeliest, verify=not unit)) for one, text in pairs]
            samples.append((string, versions))
    offsets = [_resolve(string, versions, on_conflict) for string, versions in samples]

    if not any(label for spans in offsets for _, _, label in spans):
        advice = f"It was read with tool={source!r}. If it has spans, pass tool= or span_key=."
        raise ValueError(f"{os.fspath(path)} has no spans. {_summary(records)}{advice}")
    if summary := _summary(records):
        warn(f"{os.fspath(path)}: {summary.strip()}")
    return [string for string, _ in samples], offsets


@contextmanager
def _handling(errors: str, record: Record) -> Iterator[None]:
    """A bad span takes its text with it: the text alone would teach that no entity is there."""
    try:
        yield
    except ValueError as error:
        if errors == "raise":
            raise ValueError(f"{error} To leave out such texts, pass errors='skip'.") from None
        record.skip("texts with an error")


def _summary(records: list[Record]) -> str:
    locations = defaultdict(list)
    for record in records:
        for what in record.skipped:
            locations[what].append(record.location)
    return "".join(
        f"{what.capitalize()} left out: {len(where)}, the first at {where[0]}. "
        for what, where in locations.items()
    )


def _made_by(annotator: object, every: list[Annotation], tool: str) -> list[Annotation]:
    known = sorted({str(one.annotator) for one in every if one.annotator is not None})
    if str(annotator) not in known:
        raise ValueError(f"annotator={annotator!r} is not in the file, which has {known!r:.200}.")
    # Old doccano records the annotator on each span, so a text without spans is everyone's.
    names = (str(annotator), "None") if tool == "doccano" else (str(annotator),)
    chosen = [one for one in every if str(one.annotator) in names]
    done = {one.task for one in chosen}
    for other in {one.task: one for one in every if one.task not in done}.values():
        other.record.skip("texts that only others annotated")
    return chosen


def _text_key(annotations: list[Annotation]) -> str:
    """The field that contains the most span texts. Ties go to a usual name, such as ``text``."""
    sample = [one for one in annotations if one.raw_spans][:_TEXTS_SAMPLED] or annotations[:1]
    found: dict[str, int] = defaultdict(int)
    for one in sample:
        quoted = [raw for raw in one.raw_spans if raw.quote is not None]
        for key, value in one.data.items():
            if isinstance(value, str):
                found[key] += sum(map(bool, map(IndexedText(value).locate_quote, quoted)))
    best = [key for key, count in found.items() if count == max(found.values())]
    usual = [key for key in (sample[0].to_name, "text", "data") if key in best]
    if not usual and len(best) != 1:
        problem = f"the text could be any of {best}" if best else "no field holds a text"
        advice = "Name its field with text_key=, such as 'body' or, if nested, 'doc.body'."
        raise sample[0].record.error(f"{problem}. {advice}")
    return (usual or best)[0]


def _lookup(data: Any, key: str) -> Any:
    """The value under a key or, failing that, under a dotted path of keys and list indices."""
    if isinstance(data, list):
        data = {str(index): item for index, item in enumerate(data)}
    if not isinstance(data, dict):
        return None
    head, _, rest = key.partition(".")
    return data[key] if key in data else _lookup(decoded(data.get(head)), rest)


def _text(one: Annotation, key: str, tool: str, all_urls: bool) -> IndexedText:
    if not isinstance(value := _lookup(one.data, key), str):
        fields = f"the fields for text_key= are {list(one.data)!r:.200}"
        raise one.record.error(f"there is no text under {key!r}; {fields}.")
    text = IndexedText(value)
    is_link = tool == "label_studio" and (all_urls or _STORED_FILE.match(value))
    if is_link and not any(raw.quote and text.locate_quote(raw) for raw in one.raw_spans):
        problem = f"the text is in {value!r:.80}, and the export has only that URL or path"
        raise one.record.error(f"{problem}. Put the file's content in its place.")
    return text


def _spans(one: Annotation, text: IndexedText, unit: str, verify: bool) -> set[Offsets]:
    spans: set[Offsets] = set()
    for raw in one.raw_spans:
        by_quote = verify and raw.quote is not None
        bounds = text.locate_quote(raw, [unit, *UNITS]) if by_quote else text.locate(raw, unit)
        if bounds is None:
            problem = f"in {unit} does not fit a text of {len(text.text)} characters."
            if by_quote:
                problem = (
                    f"should be {raw.quote!r:.80}, but the text there is "
                    f"{text.text[raw.start : raw.end]!r:.80}. Pass text_key= and span_key= if it "
                    "is in another field, or unit='characters' to trust the offsets."
                )
            raise one.record.error(f"the span from {raw.start} to {raw.end} {problem}")
        spans.add((*bounds, raw.label))
    return spans


def _resolve(
    text: str, versions: list[tuple[Annotation, set[Offsets]]], on_conflict: str
) -> list[Offsets]:
    """One text's spans. Ground truth ranks first, then full annotations, then yes/no answers."""
    union = sorted(set().union(*(spans for _, spans in versions)))
    if all(one.rank == PARTIAL for one, _ in versions):
        return _with_unknown_regions(text, union)
    if on_conflict == "merge":
        return union
    *others, (best, spans) = sorted(versions, key=lambda pair: (pair[0].rank, pair[0].time))
    for other, its_spans in others:
        if not (differences := its_spans - spans if other.rank == PARTIAL else its_spans ^ spans):
            continue
        if on_conflict == "raise" and other.rank == best.rank:
            elsewhere = "" if other.record is best.record else f" at {other.record.location}"
            raise best.record.error(
                f"the annotations of this text by {best.annotator!r} and by {other.annotator!r}"
                f"{elsewhere} differ over {min(differences)}. Pass annotator=, or "
                "on_conflict='latest' or 'merge'."
            )
        other.record.skip("overruled annotations")
    return sorted(spans)


def _with_unknown_regions(text: str, spans: list[Offsets]) -> list[Offsets]:
    """The sorted spans, and ``(start, end, None)`` for the text before, between and after them."""
    regions: list[Offsets] = []
    covered = 0
    for start, end, label in [*spans, (len(text), len(text), None)]:
        if text[covered:start].strip():
            regions.append((covered, start, None))
        regions.append((start, end, label))
        covered = max(covered, end)
    return regions[:-1]
