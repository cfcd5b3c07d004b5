"""Read the spans that people marked in doccano, Prodigy or Label Studio."""

import os
import warnings
from collections import defaultdict
from typing import Literal

from skrnn._core.parameters import check_value
from skrnn.io._annotations.layouts import Annotation, RawSpan, ReadContext, doccano, layout_of
from skrnn.io._annotations.records import read_records
from skrnn.io._annotations.units import UNITS, IndexedText
from skrnn.io._files import FilePath
from skrnn.text.offsets import Offsets

OffsetUnit = Literal["characters", "utf-16", "graphemes"]
OnConflict = Literal["raise", "latest", "merge"]

_TEXTS_SAMPLED = 100


def read_annotations(
    path: FilePath,
    *,
    text_key: str | None = None,
    span_key: str | None = None,
    annotator: str | int | None = None,
    on_conflict: OnConflict = "raise",
    unit: OffsetUnit | None = None,
    encoding: str = "utf-8",
) -> tuple[list[str], list[list[Offsets]]]:
    """Read texts and labelled spans from a doccano, Prodigy or Label Studio export.

    The result can be passed to `BiRNNSequenceTagger.fit`. The tool is detected from the content.
    Rejected, cancelled and unannotated texts, relations and document classes are skipped, and
    counted in a single warning. See docs/files.md for the details.

    Parameters
    ----------
    path : str or path-like
        The export: JSON Lines, JSON, or Label Studio's JSON-MIN, CSV or TSV.
    text_key : str, default=None
        The field that holds the text. By default, the field that contains the exported span text,
        or ``"text"``, or the only candidate.
    span_key : str, default=None
        The field that holds the spans or, in Label Studio, the name of one ``<Labels>`` tag.
    annotator : str or int, default=None
        Read only this person's annotations.
    on_conflict : {"raise", "latest", "merge"}, default="raise"
        What to do if several annotations of a text differ: raise a `ValueError`, take the newest,
        or take the union of their spans.
    unit : {"characters", "utf-16", "graphemes"}, default=None
        The unit of the file's offsets. By default it is inferred from the file. If it is given, the
        offsets are not checked against the exported span text.
    encoding : str, default="utf-8"
        The file's encoding, unless it begins with a byte-order mark.

    Returns
    -------
    texts : list of str
        The annotated texts.
    offsets : list of list of (start, end, label)
        Each text's spans, sorted. The offsets index the string: ``text[start:end]`` is the span.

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
    check_value("on_conflict", on_conflict, OnConflict)
    check_value("unit", unit, OffsetUnit | None)
    records, context = read_records(path, encoding), ReadContext(span_key)
    layout = layout_of(records)
    annotations = [annotation for record in records for annotation in layout(record, context)]
    if annotator is not None:
        annotations = _made_by(annotator, annotations, context)
    is_of_other_kind = not any(a.raw_spans for a in annotations) and (context.notes or span_key)
    if not annotations or is_of_other_kind:
        under = f" under span_key={span_key!r}" if span_key else ""
        raise ValueError(f"{os.fspath(path)} has no spans{under}. {_summary(context)}".strip())

    texts = _texts(annotations, text_key or _text_key(annotations))
    unquoted = unit or (_unit(annotations, texts, context) if layout is doccano else "characters")
    versions = defaultdict(list)
    for annotation, text in zip(annotations, texts, strict=True):
        spans = {_span(annotation, text, raw, unquoted, not unit) for raw in annotation.raw_spans}
        versions[annotation.task, text.text].append((annotation, spans))
    offsets = [sorted(_resolve_conflicts(some, on_conflict, context)) for some in versions.values()]
    if context.notes:
        warnings.warn(f"{os.fspath(path)}: {_summary(context)}", stacklevel=2)
    return [text for _, text in versions], offsets


def _summary(context: ReadContext) -> str:
    return " ".join(
        f"{what[0].upper()}{what[1:]}: {len(locations)}, the first at {locations[0]}."
        for what, locations in context.notes.items()
    )


def _made_by(annotator: object, every: list[Annotation], context: ReadContext) -> list[Annotation]:
    """Old doccano records the annotator on each span, so a text without spans has none."""
    known = sorted({str(one.annotator) for one in every if one.annotator is not None})
    if str(annotator) not in known:
        raise ValueError(f"annotator={annotator!r} is not in the file, which has {known!r:.200}.")
    chosen = [one for one in every if str(one.annotator) in (str(annotator), "None")]
    done = {one.task for one in chosen}
    for other in {one.task: one for one in every if one.task not in done}.values():
        context.skip(other.record, "texts that only others annotated")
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
        raise sample[0].record.error(f"{problem}. Name its field with text_key=.")
    return (usual or best)[0]


def _texts(annotations: list[Annotation], key: str) -> list[IndexedText]:
    for one in annotations:
        if not isinstance(one.data.get(key), str):
            raise one.record.error(
                f"there is no text under {key!r}; the fields are {list(one.data)!r:.200}."
            )
    return [IndexedText(one.data[key]) for one in annotations]


def _unit(annotations: list[Annotation], texts: list[IndexedText], context: ReadContext) -> str:
    """Infer the unit of doccano's offsets: the one that aligns the most spans with whole words.

    Its editor counts UTF-16 units or, on request, graphemes. Imported spans stay as they came.
    """
    ambiguous = []
    for one, text in zip(annotations, texts, strict=True):
        for raw in one.raw_spans:
            bounds = {unit: text.locate(raw, unit) for unit in UNITS}
            if raw.quote is None and len(set(bounds.values())) > 1:
                ambiguous.append((one.record, text, bounds))
    fits = {
        unit: (
            all(bounds[unit] for _, _, bounds in ambiguous),
            sum(text.holds_whole_words(bounds[unit]) for _, text, bounds in ambiguous),
        )
        for unit in UNITS
    }
    best = max(UNITS, key=fits.__getitem__)
    for record, text, bounds in ambiguous:
        chars, utf16 = bounds["characters"], bounds["utf-16"]
        is_tie = fits["characters"] == fits["utf-16"] == fits[best]
        if is_tie and chars and utf16 and chars != utf16:
            raise record.error(
                f"a span is {text.text[slice(*utf16)]!r:.80} if the offsets count UTF-16 units, "
                f"as doccano's editor does, and {text.text[slice(*chars)]!r:.80} if they count "
                "characters. Pass unit='utf-16' or unit='characters'."
            )
        if not text.holds_whole_words(bounds[best]):
            note = f"spans that are not whole words with the best-fitting unit={best!r}"
            context.notes[note].append(record.location)
        elif fits["graphemes"] == fits[best] and bounds["graphemes"] != bounds[best]:
            context.notes["spans that would differ with unit='graphemes'"].append(record.location)
    return best


def _span(one: Annotation, text: IndexedText, raw: RawSpan, unit: str, verify: bool) -> Offsets:
    by_quote = verify and raw.quote is not None
    if bounds := text.locate_quote(raw) if by_quote else text.locate(raw, unit):
        return *bounds, raw.label
    span = f"the span from {raw.start} to {raw.end}"
    if text.text.startswith(("/data/", "http://", "https://", "s3://", "gs://", "azure-blob://")):
        problem = f"{span} is in {text.text!r:.80}, but the export has only that URL or path."
    elif by_quote:
        problem = (
            f"{span} should be {raw.quote!r:.80}, but the text there is "
            f"{text.text[raw.start : raw.end]!r:.80}. Pass text_key= and span_key= if it is in "
            "another field, or unit='characters' to trust the offsets."
        )
    else:
        problem = f"{span}, in {unit}, does not fit a text of {len(text.text)} characters."
    raise one.record.error(problem)


def _resolve_conflicts(
    versions: list[tuple[Annotation, set[Offsets]]], on_conflict: str, context: ReadContext
) -> set[Offsets]:
    """One text's spans. Ground truth ranks first, then full annotations, then yes/no answers."""
    if on_conflict == "merge" or all(one.is_partial for one, _ in versions):
        return set().union(*(spans for _, spans in versions))

    def rank(one: Annotation) -> tuple[bool, bool]:
        return one.is_ground_truth, not one.is_partial

    *others, (best, spans) = sorted(versions, key=lambda pair: (rank(pair[0]), pair[0].time))
    for other, its_spans in others:
        if not (differences := its_spans - spans if other.is_partial else its_spans ^ spans):
            continue
        if on_conflict == "raise" and rank(other) == rank(best):
            elsewhere = "" if other.record is best.record else f" at {other.record.location}"
            raise best.record.error(
                f"the annotations of this text by {best.annotator!r} and by {other.annotator!r}"
                f"{elsewhere} differ over {min(differences)}. Pass annotator=, or "
                "on_conflict='latest' or 'merge'."
            )
        context.skip(other.record, "overruled annotations")
    return spans
