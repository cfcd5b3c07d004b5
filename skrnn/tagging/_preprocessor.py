"""A tagger's words, and what it has learned about splitting a string into them."""

from collections.abc import Iterable, Iterator
from dataclasses import field, replace
from itertools import chain, compress
from typing import Any, Literal, Self

from skrnn._core.arrays import Floats
from skrnn._core.parameters import check_value
from skrnn._core.rules import Jobs
from skrnn._input.featured_words import features_of, words_of
from skrnn._input.sequences import Kind, Sequences
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn._preprocessing.text import TextPreprocessor, split_in_parallel
from skrnn._preprocessing.token_features import read_features
from skrnn.tagging._documents import VERSION, Document, breaks_within
from skrnn.tagging._splitter import Splitter
from skrnn.text.offsets import Offsets
from skrnn.text.parameters import Analyzer

_MAX_MISSED = 0.2
"""If affixes leave more of the spans inside tokens, as in DNA, each character is a token."""


@saved_part(
    "tagger_preprocessor",
    "tokenizer encoder has_features splitter unbroken version saw_offsets by_character",
)
class TaggerPreprocessor(TextPreprocessor):
    """Every token is kept, in its own case."""

    has_features: bool = False
    """Whether each word comes with the user's own features."""
    splitter: Splitter = field(default_factory=Splitter)
    unbroken: frozenset[str] = frozenset()
    """The breaks that a training span ran across, such as that after "Prof"."""
    version: int = VERSION
    """The version of the rules that cut a text into sentences."""
    saw_offsets: bool = False
    """Whether the last fit was on strings, so that a string's prediction is its spans."""
    by_character: bool | None = None
    """Whether "auto" takes each character as a token. The first fit settles it."""
    also_reads = Kind.DOCUMENTS

    def fit(self, sequences: Sequences, y: Any, weights: Floats) -> Self:
        """If a line break is itself a token, lines are never split."""
        if sequences.kind is Kind.DOCUMENTS:
            return self._fit_spans(compress(zip(sequences.rows, y, strict=True), weights))
        sentences = [] if self.has_features else list(compress(sequences.rows, weights))
        has_lines = "\n" in chain.from_iterable(sentences)
        unbroken = self.unbroken | {"\n", "\n\n"} if has_lines else self.unbroken
        new = replace(self, splitter=self.splitter.fit(sentences), unbroken=unbroken)
        return replace(new, saw_offsets=False, by_character=bool(self.by_character))

    def _fit_spans(self, rows: Iterable[tuple[str, list[Offsets]]]) -> Self:
        texts = {(text, frozenset(s for s in spans if s[2] is not None)) for text, spans in rows}
        unbroken = self.unbroken.union(*(breaks_within(*each, self.version) for each in texts))
        new = replace(self, unbroken=unbroken, saw_offsets=True)
        if self.by_character or self.tokenizer.analyzer != "word":
            return new
        splitter = self.splitter.fit_spans(texts)
        if self.by_character is None and splitter.affixes:
            missed = [flag for each in texts for flag in splitter.misses(*each)]
            if sum(missed) > _MAX_MISSED * len(missed):
                return replace(new, by_character=True)
        return replace(new, splitter=splitter, by_character=False)

    def resolved(self, analyzer: Any) -> Any:
        """`analyzer` is the tagger's parameter, which may have changed since `fit`."""
        check_value("analyzer", analyzer, Literal["auto"] | Analyzer)
        return "char" if analyzer == "auto" and self.by_character else analyzer

    def documents(self, texts: Iterable[str], analyzer: Any) -> Iterator[Document]:
        tokenizer = replace(self.tokenizer, analyzer=self.resolved(analyzer))
        splitter = self.splitter if tokenizer.analyzer == "auto" else tokenizer
        options = self.unbroken, self.version, self.encoder is not None
        return (Document(text, splitter, *options) for text in texts)

    def rows(self, sequences: Sequences, n_jobs: Jobs = 1) -> Rows:
        if self.has_features and sequences.kind is not Kind.FEATURES:
            raise ValueError(
                "The tagger was fitted on words with features, which a string does not have. Pass "
                "each sentence as a list of (word, features) pairs."
            )
        n_jobs = 1 if self.has_features else n_jobs  # so that an error gives the row's index in X
        written = split_in_parallel(self.tokenizer.verbatim, sequences, n_jobs)
        given = words_of(sequences.rows) if sequences.kind is Kind.FEATURES else sequences.rows
        keys = written.mapped(self.tokenizer.rules.normalise)
        rows = self._text_rows(given, written, keys)
        if self.has_features:
            return replace(rows, token_features=read_features(features_of(sequences.rows)))
        return rows
