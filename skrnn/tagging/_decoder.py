"""Decode a fitted tagger's outputs into tags and spans, for token lists and whole strings."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, cast

import numpy as np

from skrnn._core.arrays import Array, Ragged, object_array
from skrnn._core.parameters import check_value
from skrnn._core.rules import Finite, Jobs
from skrnn._heads.crf import CRFHead
from skrnn._input.featured_words import words_of
from skrnn._input.sequences import Kind, Sequences
from skrnn._training.model import Model
from skrnn.tagging._documents import Document
from skrnn.tagging._preprocessor import TaggerPreprocessor
from skrnn.text.highlighting import DisplayedRows, SentenceSpans
from skrnn.text.spans import Span

_TOKENS_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Decoder:
    model: Model[CRFHead]
    analyzer: Any
    span_bonus: float
    n_jobs: Jobs

    def documents(self, texts: Iterable[str]) -> Iterator[Document]:
        return cast(TaggerPreprocessor, self.model.preprocessor).documents(texts, self.analyzer)

    def tags(self, sequences: Sequences) -> Array:
        head = self.model.head
        paths = self._decode(sequences, head.decode)
        if sequences.kind is Kind.TABLE:
            return head.classes[paths.values]
        return object_array(head.tagset.tags(paths))

    def spans(self, sequences: Sequences) -> list[list[Span]]:
        head = self.model.head
        if head.scheme == "plain":
            raise ValueError(
                "The tagger was fitted on plain tags, which do not encode spans. Use predict."
            )
        rows = self._decode(sequences, head.decode_with_log_probs)
        sentences: Iterable[Any] = [None] * len(rows)
        if sequences.kind is Kind.DOCUMENTS:
            sentences = self.documents(sequences.rows)
        elif isinstance(self.model.preprocessor, TaggerPreprocessor):
            has_dicts = sequences.kind is Kind.FEATURES
            sentences = words_of(sequences.rows) if has_dicts else map(list, sequences.rows)
        return DisplayedRows(map(_in_sentence, map(head.spans, rows), sentences))

    def run(self, X: Sequences, method: Callable[..., Ragged], *arguments: Any) -> Ragged:
        """A method of the model, at each row's tokens. A document's sentences are concatenated."""
        if X.kind is not Kind.DOCUMENTS:
            return method(X, self.n_jobs, *arguments)
        values, lengths = [], []
        for chunk in X.chunks(_TOKENS_AT_ONCE):
            sentences: list[Sequence[str]] = []
            for document in self.documents(chunk.rows):
                sentences += (document.tokens[i:j] for i, j in pairwise(document.cuts()))
                lengths.append(len(document.tokens))
            tokens = Sequences(Kind.TOKENS, sentences)
            values.append(method(tokens, self.n_jobs, *arguments).values)
        return Ragged.from_lengths(np.concatenate(values), lengths)

    def _decode(self, sequences: Sequences, decode: Callable[..., Array]) -> Ragged:
        check_value("span_bonus", self.span_bonus, Finite)
        with_bonus = partial(decode, span_bonus=self.span_bonus)
        return self.run(sequences, self.model.predict_steps, with_bonus)


def _in_sentence(found: Iterable[Span], sentence: Document | list[str] | None) -> list[Span]:
    """A row's spans, with their text and, in a string, their character offsets."""
    spans = SentenceSpans(sentence=sentence.text if isinstance(sentence, Document) else sentence)
    for span in found:
        if isinstance(sentence, Document):
            first, last = sentence.bounds[span.start][0], sentence.bounds[span.end - 1][1]
            span = span._replace(start_char=first, end_char=last, text=sentence.text[first:last])
        elif sentence:
            span = span._replace(text=" ".join(sentence[span.start : span.end]))
        spans.append(span)
    return spans
