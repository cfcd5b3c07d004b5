"""Scores for sequence taggers, and scorers to pass as `scoring=`.

scikit-learn's own, such as "f1_macro", cannot read lists of tags: in a search they yield NaN.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.metrics import make_scorer

from skrnn._core.arrays import Floats, Ints
from skrnn._core.parameters import check_value
from skrnn._input.rows import is_sequence
from skrnn.text.schemes import Notation, SpanTags, span_bounds
from skrnn.text.tokens import Tokens, intern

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
Tags = Iterable[Any]


def token_accuracy_score(y_true: Tags, y_pred: Tags) -> float:
    """Return the share of all tokens that have the right tag: a long sentence counts for more.

    Examples
    --------
    >>> from skrnn.metrics import token_accuracy_score
    >>> token_accuracy_score([["N"], ["D", "N", "V"]], [["V"], ["D", "N", "V"]])
    0.75
    """
    true, predicted = _aligned(y_true, y_pred)
    right = [
        a == b for rows in zip(true, predicted, strict=True) for a, b in zip(*rows, strict=True)
    ]
    if not right:
        raise ValueError("y_true has no tags to score.")
    return float(np.mean(right))


def span_f1_score(
    y_true: Tags, y_pred: Tags, *, overlap: Overlap = "exact", strict: bool = False
) -> float:
    """Return the harmonic mean of span precision and recall, over all types together.

    Parameters
    ----------
    y_true, y_pred : lists of lists of str
        Each sentence's tags, in any scheme of docs/tagging.md.
    overlap : {"exact", "proportional", "binary"}, default="exact"
        A span's credit: 1 if the other side has the same span; the share of its tokens that the
        other side's spans of its type cover; or 1 if they cover any.
    strict : bool, default=False
        By default spans are read as conlleval reads them, so "I-X" after "O" opens one. If True,
        a span counts only where its tags are valid in the scheme of `y_true`.

    Returns
    -------
    float
        0 where either side has no spans.

    Examples
    --------
    >>> from skrnn.metrics import span_f1_score
    >>> gold, predicted = [["O", "B", "I", "I"]], [["O", "B", "I", "O"]]
    >>> [span_f1_score(gold, predicted, overlap=o) for o in ("exact", "proportional", "binary")]
    [0.0, 0.8, 1.0]
    """
    return _match(y_true, y_pred, overlap, strict).scores()["f1"]


def span_precision_score(
    y_true: Tags, y_pred: Tags, *, overlap: Overlap = "exact", strict: bool = False
) -> float:
    """Return the mean credit of the predicted spans. See `span_f1_score` for the parameters."""
    return _match(y_true, y_pred, overlap, strict).scores()["precision"]


def span_recall_score(
    y_true: Tags, y_pred: Tags, *, overlap: Overlap = "exact", strict: bool = False
) -> float:
    """Return the mean credit of the true spans. See `span_f1_score` for the parameters."""
    return _match(y_true, y_pred, overlap, strict).scores()["recall"]


def span_report(
    y_true: Tags,
    y_pred: Tags,
    *,
    overlap: Overlap = "exact",
    strict: bool = False,
    output_dict: bool = False,
) -> str | dict[str, dict[str, float]]:
    """Return precision, recall, F1 and the number of true spans, by type and for all together.

    The result is a table to print or, with `output_dict`, a dict of dicts. See `span_f1_score`
    for the other parameters.

    Examples
    --------
    >>> from skrnn.metrics import span_report
    >>> print(span_report([["B-PER", "O", "B-LOC"]], [["B-PER", "O", "O"]]))
               precision     recall         f1    support
    LOC            0.000      0.000      0.000          1
    PER            1.000      1.000      1.000          1
    micro avg      1.000      0.500      0.667          2
    """
    match = _match(y_true, y_pred, overlap, strict)
    rows = {name: match.scores(place) for place, name in enumerate(match.names)}
    rows["micro avg"] = match.scores()
    if output_dict:
        return rows
    width = max(map(len, rows))
    lines = [" " * width + "".join(f"{column:>11}" for column in rows["micro avg"])]
    for name, row in rows.items():
        *shares, support = row.values()
        lines.append(f"{name:{width}}{''.join(f'{share:11.3f}' for share in shares)}{support:11}")
    return "\n".join(lines)


token_accuracy_scorer = make_scorer(token_accuracy_score)
span_f1_scorer = make_scorer(span_f1_score)
span_precision_scorer = make_scorer(span_precision_score)
span_recall_scorer = make_scorer(span_recall_score)


@dataclass(frozen=True)
class _Side:
    """One side's spans, by their places in all the tokens end to end."""

    starts: Ints
    stops: Ints
    types: Ints
    n_tokens: int

    @classmethod
    def of(cls, tags: SpanTags, strict_scheme: str | None) -> "_Side":
        starts, stops = span_bounds(tags.roles)
        if strict_scheme:
            clean = _count_within(tags.invalid(strict_scheme), starts, stops) == 0
            starts, stops = starts[clean], stops[clean]
        return cls(starts, stops, tags.types[starts], len(tags.types))

    def type_of_tokens(self) -> Ints:
        """Each token's type, counted from 1; 0 outside the spans."""
        changes = np.zeros(self.n_tokens + 1, np.int64)
        changes[self.starts] += self.types + 1
        changes[self.stops] -= self.types + 1
        return changes.cumsum()[:-1]

    def credit(self, other: "_Side", overlap: Overlap) -> Floats:
        agree = self.type_of_tokens() == other.type_of_tokens()
        covered = _count_within(agree, self.starts, self.stops) / (self.stops - self.starts)
        if overlap == "exact":
            stop_of_start = np.zeros(self.n_tokens, np.int64)
            stop_of_start[other.starts] = other.stops
            return 1.0 * ((covered == 1) & (stop_of_start[self.starts] == self.stops))
        return covered if overlap == "proportional" else np.sign(covered)


@dataclass(frozen=True)
class _Match:
    names: list[str]
    true: _Side
    predicted: _Side
    recalled: Floats
    precise: Floats

    def scores(self, only: int | None = None) -> dict[str, float]:
        recalled = self.recalled if only is None else self.recalled[self.true.types == only]
        precise = self.precise if only is None else self.precise[self.predicted.types == only]
        precision, recall = (float(c.sum() / max(len(c), 1)) for c in (precise, recalled))
        f1 = 2 * precision * recall / (precision + recall or 1)
        return {"precision": precision, "recall": recall, "f1": f1, "support": len(recalled)}


def _match(y_true: Tags, y_pred: Tags, overlap: Overlap, strict: bool) -> _Match:
    check_value("overlap", overlap, Overlap)
    rows, predicted_rows = _aligned(y_true, y_pred)
    tags: Tokens = intern(rows + predicted_rows)
    notation = Notation.of(tags.types)
    for tag in tags.types:
        if notation.split(tag) is None:
            raise ValueError(
                f"{tag!r} is not a span tag such as 'B-LOC' or 'O'. For plain tags, such as parts "
                "of speech, use token_accuracy_score."
            )
    halves = np.split(np.arange(len(tags)), 2)
    gold, guessed = (SpanTags.parse(tags.index[half], tags.types, notation) for half in halves)
    scheme = gold.likeliest_scheme() if strict else None
    true, predicted = _Side.of(gold, scheme), _Side.of(guessed, scheme)
    credits = true.credit(predicted, overlap), predicted.credit(true, overlap)
    return _Match(gold.names, true, predicted, *credits)


def _count_within(flags: Any, starts: Ints, stops: Ints) -> Ints:
    running = np.concatenate([[0], np.cumsum(flags)])
    return running[stops] - running[starts]


def _aligned(y_true: Tags, y_pred: Tags) -> tuple[list[Any], list[Any]]:
    true, predicted = list(y_true), list(y_pred)
    if len(true) != len(predicted):
        raise ValueError(f"y_true has {len(true)} sentences but y_pred has {len(predicted)}.")
    for i, (gold, guess) in enumerate(zip(true, predicted, strict=True)):
        if not (is_sequence(gold) and is_sequence(guess)):
            raise ValueError(
                f"y_true[{i}] and y_pred[{i}] must be lists of tags, as in [['B-LOC', 'O'], ['O']]."
            )
        if len(gold) != len(guess):
            raise ValueError(f"y_true[{i}] has {len(gold)} tags but y_pred[{i}] has {len(guess)}.")
    return true, predicted
