"""Convert texts with character spans to tokenised sentences with tags."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, pairwise, product, starmap
from typing import Any

import numpy as np

from skrnn._core.arrays import Ints, object_array
from skrnn._core.reporting import warn
from skrnn._heads.crf import CRFHead
from skrnn._input.reader import Reader
from skrnn._input.rows import is_frame
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.targets import one_per_sample
from skrnn._input.text import read_strings
from skrnn._training.samples import Samples
from skrnn.tagging._documents import Document, trimmed
from skrnn.text.offsets import Offsets, read_offsets
from skrnn.text.schemes import SCHEMES, Notation
from skrnn.text.spans import iob2_tags, respelled

_LONGEST_SENTENCE = 256
"""Longer training sentences are split between spans, or an epoch would have few updates."""

_TRIMMED = "began or ended with white space and got trimmed"
_WIDENED = "began or ended inside a token and got widened to the whole token"
_OVERLAPPING = "overlapped a longer or an earlier span and got dropped"
_EMPTY = "contained no token and got dropped"
_REMEDIES = {
    _WIDENED: "begin or end inside a token. Correct the offsets, or fit with analyzer='char'.",
    _OVERLAPPING: "overlap another label's. A token has one tag, so fit a second tagger for it.",
}
_FEW = 5
"""Fewer lost spans than this may be an annotator's slips, or a chunk's bad luck."""


@dataclass(frozen=True)
class AnnotatedSentences(Samples):
    """Sentences of tokens and tags, with an index back to the texts that they were cut from."""

    texts: list[str]
    spans: list[list[Offsets]]
    sources: list[tuple[int, int, int]]
    """The index of each sentence's text, and where it starts and stops in it."""

    def origins(self) -> Ints:
        return np.array([self._source(k)[0] for k in range(len(self.y))])

    def as_given(self, indices: Ints, reader: Reader) -> tuple[list[str], list[list[Offsets]]]:
        texts, spans = [], []
        for i, start, stop in map(self._source, indices):
            own = sorted((s for s in self.spans[i] if start <= s[0] < stop), key=lambda s: s[0])
            texts.append(self.texts[i][start:stop])
            spans.append([(a - start, min(b, stop) - start, label) for a, b, label in own])
        return texts, spans

    def _source(self, k: int) -> tuple[int, int, int]:
        """The synthetic sentences of a warm start come last, and have no text."""
        return self.sources[k] if k < len(self.sources) else (0, 0, 0)


def read_spans(X: Sequences, y: Any) -> list[list[Offsets]]:
    """Each text's spans, which must lie within it."""
    y_name = X.name.replace("X", "y")
    if is_frame(y):
        raise ValueError(f"{y_name} is a DataFrame. Pass the column that holds each text's spans.")
    rows = list(y) if isinstance(y, Iterable) and not isinstance(y, str) else y
    rows = one_per_sample(rows, X)
    try:
        spans = read_offsets(rows, y_name)
    except ValueError as error:
        raise ValueError(
            f"{error} {X.name} holds strings, so {y_name} must have a list of spans for each "
            "string. To train on tags, pass each sentence as a list of tokens."
        ) from None
    for i, (text, row) in enumerate(zip(X.rows, spans, strict=True)):
        for j, span in enumerate(row):
            if span[1] > len(text):
                raise ValueError(
                    f"{y_name}[{i}][{j}] is {span!r:.60}, but {X.name}[{i}] has only {len(text)} "
                    "characters. Offsets are Python string indices: the span is text[start:end]."
                )
    return spans


def as_sentences(
    samples: Samples, documents: Iterable[Document], head: CRFHead | None, scheme: str
) -> AnnotatedSentences:
    """The sentences and tags of annotated texts. `head` is the model's, if it has been fitted."""
    scheme = head.scheme if head else "iob2" if scheme == "auto" else scheme
    if scheme == "plain":
        raise ValueError(
            "The tagger's scheme is 'plain', so its tags cannot encode the spans of strings. "
            "Pass lists of tokens with their tags, or fit a tagger with a span scheme."
        )
    notation = head.tagset.notation if head else Notation()
    texts, y, labels = samples.sequences.rows, list(samples.y), _labels(samples, notation)
    if head and samples.purpose == "partial_fit":
        known = set(map(head.tagset.type_of, head.classes.tolist())) - {None}
        if label := next((each for each in labels if each not in known), None):
            raise ValueError(
                f"{labels[label]} has the label {label!r}, which is not among the model's labels, "
                f"{sorted(known)!r:.200}. List every label in classes= on the first call to "
                "partial_fit, or add the label by calling fit with warm_start=True."
            )
    sentences, tagged, sources, changes = [], [], [], []
    for i, (document, spans) in enumerate(zip(documents, y, strict=True)):
        tags, changed = _tags(document, spans)
        changes += [(i, *change) for change in changed if samples.weights[i]]
        cuts = _between_spans(document.cuts(), tags)
        edges = [0, *(document.bounds[k][0] for k in cuts[1:-1]), len(document.text)]
        sentences += [list(document.tokens[first:last]) for first, last in pairwise(cuts)]
        tagged += [tags[first:last] for first, last in pairwise(cuts)]
        sources += [(i, start, stop) for start, stop in pairwise(edges)]
    _report(changes, samples)
    read = Sequences(Kind.TOKENS, sentences), object_array(respelled(tagged, scheme, notation))
    every_tag = starmap(notation.join, product(SCHEMES[scheme].alphabet - {"O"}, labels))
    classes = None if head else ["O", *every_tag]  # whatever span lengths y has
    weights = samples.weights[[i for i, _, _ in sources]]
    return AnnotatedSentences(*read, weights, samples.purpose, classes, texts, y, sources)


def _labels(samples: Samples, notation: Notation) -> dict[str, str]:
    """Each label of y and of `classes`, which may be a tagger's `classes_`, and a place with it."""
    names = set() if samples.classes is None else set(read_strings(samples.classes, "classes"))
    tags = [notation.split(name) for name in names - {"O"}]
    names = {tag[1] for tag in tags if tag} if "O" in names and all(tags) else names
    in_y = {s[2]: f"y[{i}]" for i, row in enumerate(samples.y) for s in row if s[2] is not None}
    return in_y | dict.fromkeys(sorted(names), "classes")


def _tags(document: Document, spans: list[Offsets]) -> tuple[list[Any], list[Any]]:
    """IOB2 tags; and each span that was changed, how, and whether its label is lost there.

    Longer spans take priority, and regions labelled None have the lowest.
    """
    starts, stops = ([bound[k] for bound in document.bounds] for k in (0, 1))
    tags: list[Any] = ["O"] * len(starts)
    changes, edges = [], {span: trimmed(document.text, *span[:2]) for span in spans}
    for span in sorted(edges, key=lambda s: (s[2] is None, edges[s][0] - edges[s][1], edges[s])):
        start, end = edges[span]
        first, last = bisect_right(stops, start), bisect_left(starts, end)
        if start == end or first >= last:
            changes.append((span, _EMPTY, False))
        elif span[2] is None:
            tags[first:last] = [None if tag == "O" else tag for tag in tags[first:last]]
        elif (taken := set(tags[first:last])) != {"O"}:
            changes.append((span, _OVERLAPPING, taken.isdisjoint(iob2_tags(span[2], 2))))
        else:
            tags[first:last] = iob2_tags(span[2], last - first)
            is_widened = starts[first] < start or stops[last - 1] > end
            if is_widened or (start, end) != span[:2]:
                changes.append((span, _WIDENED if is_widened else _TRIMMED, is_widened))
    return tags, changes


def _report(changes: list[Any], samples: Samples) -> None:
    """Refuse a label that loses most of its spans, and warn of any other change."""
    texts, y_name = samples.sequences.rows, samples.sequences.name.replace("X", "y")
    totals = Counter(s[2] for spans in compress(samples.y, samples.weights) for s in set(spans))
    changed, lost = defaultdict(list), defaultdict[Any, list[str]](list)
    for i, (start, end, label), how, is_lost in changes:
        changed[how].append(shown := f"{texts[i][start:end]!r:.40} in {y_name}[{i}]")
        lost[label, how] += [shown] * (is_lost and samples.purpose != "validation")
    for (label, how), of in lost.items():
        few = totals.total() / 10 if how == _OVERLAPPING and samples.purpose == "fit" else _FEW
        if len(of) >= min(few, _FEW) and 2 * len(of) > totals[label]:
            raise ValueError(
                f"The label {label!r} cannot be learned: {len(of)} of its {totals[label]} spans, "
                f"such as {of[0]}, {_REMEDIES[how]}"
            )
    if changes:
        counts = "; ".join(f"{len(of)} {how}, such as {of[0]}" for how, of in changed.items())
        message = f"{len(changes)} of {totals.total()} spans did not align with the tokens"
        warn(f"{message}: {counts}.")


def _between_spans(cuts: list[int], tags: list[Any]) -> list[int]:
    """Add cuts where a sentence is too long, and move any cut inside a span to its end."""
    moved = {len(tags)}
    for first, last in pairwise(cuts):
        n_pieces = -(-(last - first) // _LONGEST_SENTENCE)
        for cut in (first + (last - first) * k // n_pieces for k in range(n_pieces)):
            while cut < len(tags) and (tags[cut] or "").startswith("I"):
                cut += 1
            moved.add(cut)
    return [0, *sorted(moved - {0})] if tags else [0, 0]
