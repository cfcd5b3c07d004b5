"""Metrics for sequence taggers, and scorers to pass as ``scoring=``.

scikit-learn's own scorers, such as ``"f1_macro"``, do not accept lists of tags. In a hyperparameter
search they yield NaN.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from statistics import fmean
from typing import Any, Literal

import numpy as np
from sklearn.metrics import make_scorer

from skrnn._core.arrays import Floats
from skrnn._core.docstrings import shared_parameters
from skrnn._core.parameters import check_value
from skrnn._input.rows import is_sequence
from skrnn._input.tags import as_list
from skrnn._input.targets import checked_weights
from skrnn.text.offsets import Offsets, holds_spans, read_offsets
from skrnn.text.schemes import SINGLE, Notation, SpanTags, span_bounds, stripped
from skrnn.text.spans import Span

__all__ = [
    "span_f1_score",
    "span_f1_scorer",
    "span_precision_score",
    "span_precision_scorer",
    "span_recall_score",
    "span_recall_scorer",
    "span_report",
    "token_accuracy_score",
    "token_accuracy_scorer",
]

Overlap = Literal["exact", "proportional", "binary"]
Samples = Iterable[Any]
Scores = dict[str, float]
_described = shared_parameters("""
    y_true, y_pred : list of lists
        The true and predicted tags or spans, as in `span_f1_score`.
    overlap : {"exact", "proportional", "binary"}, default="exact"
        How partial matches are credited. See `span_f1_score`.
    strict : bool, default=False
        Whether to count only spans whose tags are valid in the scheme of `y_true`.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample's spans.
""")


def token_accuracy_score(y_true: Samples, y_pred: Samples, *, sample_weight: Any = None) -> float:
    """Return the fraction of tokens that have the correct tag.

    Tokens are counted over all sentences together, so a long sentence counts for more.

    Parameters
    ----------
    y_true : list of lists
        The true tags of each sentence. Tokens whose true tag is ``None`` are ignored.
    y_pred : list of lists
        The predicted tags of each sentence.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sentence's tokens.

    Examples
    --------
    >>> from skrnn.metrics import token_accuracy_score
    >>> token_accuracy_score([["N"], ["D", "N", "V"]], [["V"], ["D", "N", "V"]])
    0.75
    """
    true, predicted = _paired(y_true, y_pred)
    if any(map(len, true)) and holds_spans(true):
        raise ValueError("y_true holds spans, but token accuracy needs tags. Use span_f1_score.")
    _require_same_lengths(true, predicted)
    pairs = list(zip(chain(*stripped(true)), chain(*stripped(predicted)), strict=True))
    weights = np.repeat(checked_weights(sample_weight, len(true)), list(map(len, true)))
    weights = weights * [gold is not None for gold, _ in pairs]
    if not weights.any():
        raise ValueError("y_true has no tags to score.")
    return float(np.average([gold == pred for gold, pred in pairs], weights=weights))


@_described
def span_f1_score(
    y_true: Samples,
    y_pred: Samples,
    *,
    overlap: Overlap = "exact",
    strict: bool = False,
    sample_weight: Any = None,
) -> float:
    """Return the harmonic mean of span precision and recall, micro-averaged over span types.

    It is 0 if `y_true` or `y_pred` has no spans.

    Parameters
    ----------
    y_true, y_pred : list of lists
        The true and predicted annotations. Either the tags of each sentence, in any scheme that
        `~skrnn.BiRNNSequenceTagger` supports, or the spans of each text, as ``(start, end, label)``
        tuples of character offsets, dicts with those keys, or `skrnn.text.Span` records. The output
        of ``predict_spans`` can be scored against either form. Regions whose true tag or label is
        ``None`` are removed from both the true and the predicted spans.
    overlap : {"exact", "proportional", "binary"}, default="exact"
        How much credit a span gets. Precision compares each predicted span with the true spans of
        its type, and recall does the reverse.

        - ``"exact"``: 1 if one of those spans is identical to it.
        - ``"proportional"``: the fraction of its tokens or characters that they cover.
        - ``"binary"``: 1 if they cover any part of it.
    strict : bool, default=False
        By default tags are interpreted as in conlleval, so ``I-X`` after ``O`` starts a span. If
        ``True``, a span counts only if its tags are valid in the scheme of `y_true`.

    Examples
    --------
    >>> from skrnn.metrics import span_f1_score
    >>> gold, predicted = [["O", "B", "I", "I"]], [["O", "B", "I", "O"]]
    >>> [span_f1_score(gold, predicted, overlap=o) for o in ("exact", "proportional", "binary")]
    [0.0, 0.8, 1.0]
    >>> span_f1_score([[(0, 3, "PER")], []], [[(0, 3, "PER"), (8, 12, "LOC")], [(0, 2, "PER")]])
    0.5
    """
    return _scores(y_true, y_pred, overlap, strict, sample_weight)[1]["f1"]


@_described
def span_precision_score(
    y_true: Samples,
    y_pred: Samples,
    *,
    overlap: Overlap = "exact",
    strict: bool = False,
    sample_weight: Any = None,
) -> float:
    """Return span precision: the mean credit of the predicted spans, or 0 if there are none."""
    return _scores(y_true, y_pred, overlap, strict, sample_weight)[1]["precision"]


@_described
def span_recall_score(
    y_true: Samples,
    y_pred: Samples,
    *,
    overlap: Overlap = "exact",
    strict: bool = False,
    sample_weight: Any = None,
) -> float:
    """Return span recall: the mean credit of the true spans, or 0 if there are none."""
    return _scores(y_true, y_pred, overlap, strict, sample_weight)[1]["recall"]


@_described
def span_report(
    y_true: Samples,
    y_pred: Samples,
    *,
    overlap: Overlap = "exact",
    strict: bool = False,
    output_dict: bool = False,
    sample_weight: Any = None,
) -> str | dict[str, dict[str, float]]:
    """Return precision, recall, F1 and support for each span type, and their micro average.

    The support is the number of true spans.

    Parameters
    ----------
    output_dict : bool, default=False
        Whether to return, instead of a table to print, a dict from each type and ``"micro avg"`` to
        a dict of ``"precision"``, ``"recall"``, ``"f1"`` and ``"support"``.

    Examples
    --------
    >>> from skrnn.metrics import span_report
    >>> print(span_report([["B-PER", "O", "B-LOC"]], [["B-PER", "O", "O"]]))
               precision     recall         f1    support
    LOC            0.000      0.000      0.000          1
    PER            1.000      1.000      1.000          1
    micro avg      1.000      0.500      0.667          2
    """
    rows, micro_average = _scores(y_true, y_pred, overlap, strict, sample_weight)
    rows["micro avg"] = micro_average
    if output_dict:
        return rows
    width = max(map(len, rows))
    lines = [" " * width + "".join(f"{column:>11}" for column in rows["micro avg"])]
    for name, row in rows.items():
        lines.append("{:{}}{:11.3f}{:11.3f}{:11.3f}{:11.8g}".format(name, width, *row.values()))
    return "\n".join(lines)


token_accuracy_scorer = make_scorer(token_accuracy_score)
"""A scorer for `token_accuracy_score`, to pass as ``scoring=``."""

span_f1_scorer = make_scorer(span_f1_score)
"""A scorer for exact-match `span_f1_score`, to pass as ``scoring=``."""

span_precision_scorer = make_scorer(span_precision_score)
"""A scorer for exact-match `span_precision_score`, to pass as ``scoring=``."""

span_recall_scorer = make_scorer(span_recall_score)
"""A scorer for exact-match `span_recall_score`, to pass as ``scoring=``."""


def _scores(
    y_true: Samples, y_pred: Samples, overlap: Overlap, strict: bool, sample_weight: Any
) -> tuple[dict[str, Scores], Scores]:
    """The scores of each span type, and their micro average."""
    check_value("overlap", overlap, Overlap)
    rows = _paired(y_true, y_pred)
    weights = checked_weights(sample_weight, len(rows[0]))
    # For each type, and for the true and the predicted spans: their credit, and their number.
    totals: dict[Any, Floats] = defaultdict(lambda: np.zeros((2, 2)))
    for weight, *sides in zip(weights, *_spans(*rows, strict), strict=True):
        known = [_where_known(spans, sides[0]) for spans in sides]
        for side in (0, 1):
            for label, credit in _credits(known[side], known[1 - side], overlap):
                totals[label][side] += weight * credit, weight

    def scores(recalled: float, n_true: float, precise: float, n_predicted: float) -> Scores:
        precision, recall = float(precise / (n_predicted or 1)), float(recalled / (n_true or 1))
        f1 = 2 * precision * recall / (precision + recall or 1)
        support = int(n_true) if sample_weight is None else float(n_true)
        return {"precision": precision, "recall": recall, "f1": f1, "support": support}

    micro_average = scores(*sum(totals.values(), np.zeros((2, 2))).flat)
    return {name: scores(*totals[name].flat) for name in sorted(totals)}, micro_average


def _credits(
    spans: list[Offsets], others: list[Offsets], overlap: Overlap
) -> Iterator[tuple[Any, float]]:
    """Each span's label and its credit, given the other side's spans in the same sample."""
    if overlap == "exact":
        listed = set(others)
        return ((span[2], span in listed) for span in spans)
    covered = {(label, i) for start, end, label in others for i in range(start, end)}
    pool = fmean if overlap == "proportional" else any
    return (
        (label, pool((label, i) in covered for i in range(start, end)))
        for start, end, label in spans
    )


def _spans(true: list[Any], predicted: list[Any], strict: bool) -> Sequence[list[list[Offsets]]]:
    """The true and predicted spans: in characters, or in tokens if either is given as tags."""
    if holds_spans(true) and holds_spans(predicted):
        return read_offsets(true, "y_true"), read_offsets(predicted, "y_pred")
    if holds_spans(true):
        if not all(isinstance(span, Span | Mapping) for row in true for span in row):
            raise ValueError(
                "y_true has spans as character offsets, but y_pred has one tag per token, so "
                "they cannot be compared. Pass predict_spans(X) as y_pred, or use score."
            )
        return read_offsets(true, "y_true", in_tokens=True), *_spans_of_tags([predicted], strict)
    if holds_spans(predicted):
        spans = read_offsets(predicted, "y_pred", in_tokens=True)
        return *_spans_of_tags([true], strict), spans
    _require_same_lengths(true, predicted)
    return _spans_of_tags([true, predicted], strict)


def _spans_of_tags(sides: list[list[Any]], strict: bool) -> list[list[list[Offsets]]]:
    """The scheme is inferred from the first side. A tag of None becomes a span labelled None."""
    sides = list(map(stripped, sides))
    distinct = list(dict.fromkeys(tag for rows in sides for row in rows for tag in row))
    notation = Notation.of(distinct)
    for tag in distinct:
        if tag is not None and notation.split(tag) is None:
            raise ValueError(
                f"{tag!r} is not a span tag such as 'B-LOC' or 'O'. For plain tags, such as parts "
                "of speech, use token_accuracy_score."
            )
    parsed = [SpanTags.of_rows(rows, notation) for rows in sides]
    scheme = parsed[0].likeliest_scheme() if strict else None
    return [_spans_by_row(tags, scheme) for tags in parsed]


def _spans_by_row(tags: SpanTags, strict_scheme: str | None) -> list[list[Offsets]]:
    starts, stops = span_bounds(np.where(tags.is_unknown, SINGLE, tags.roles))
    if strict_scheme:
        n_invalid = np.cumsum([0, *tags.invalid(strict_scheme)])
        starts, stops = (each[n_invalid[starts] == n_invalid[stops]] for each in (starts, stops))
    rows = tags.offsets.searchsorted(starts, "right") - 1
    labels = np.array([*tags.names, None], object)[tags.types[starts]]
    spans: list[list[Offsets]] = [[] for _ in tags.offsets[1:]]
    for row, start, stop, label in zip(rows, starts, stops, labels, strict=True):
        spans[row].append((start - tags.offsets[row], stop - tags.offsets[row], label))
    return spans


def _where_known(spans: list[Offsets], true: list[Offsets]) -> list[Offsets]:
    """The distinct, non-empty spans, without the regions whose true label is None."""
    spans = [span for span in spans if span[2] is not None]
    for first, last in ((start, end) for start, end, label in true if label is None):
        before = [(start, min(end, first), label) for start, end, label in spans if start < first]
        after = [(max(start, last), end, label) for start, end, label in spans if end > last]
        spans = before + after
    return [span for span in dict.fromkeys(spans) if span[0] < span[1]]


def _paired(y_true: Samples, y_pred: Samples) -> tuple[list[Any], list[Any]]:
    true, predicted = list(map(as_list, y_true)), list(map(as_list, y_pred))
    if len(true) != len(predicted):
        raise ValueError(f"y_true has {len(true)} sentences but y_pred has {len(predicted)}.")
    for i, (gold, pred) in enumerate(zip(true, predicted, strict=True)):
        if not (is_sequence(gold) and is_sequence(pred)):
            raise ValueError(
                f"y_true[{i}] and y_pred[{i}] must be lists of tags, as in [['B-LOC', 'O'], "
                "['O']], or lists of spans, as in [[(0, 4, 'LOC')], []]."
            )
    return true, predicted


def _require_same_lengths(true: list[Any], predicted: list[Any]) -> None:
    for i, (gold, pred) in enumerate(zip(true, predicted, strict=True)):
        if len(gold) != len(pred):
            raise ValueError(f"y_true[{i}] has {len(gold)} tags but y_pred[{i}] has {len(pred)}.")
