"""A tagger's words, and what it has learned about splitting a string into them."""

from collections.abc import Iterable, Iterator
from dataclasses import field, replace
from itertools import chain, compress
from typing import Any, Literal, Self

from skrnn._core.arrays import Floats
from skrnn._core.parameters import check_value
from skrnn._core.rules import Jobs
from skrnn._input.featured_words import features_of
from skrnn._input.sequences import Kind, Sequences
from skrnn._persistence.parts import saved_part
from skrnn._preprocessing.rows import Rows
from skrnn._preprocessing.text import TextPreprocessor, split_in_parallel
from skrnn._preprocessing.token_features import read_features
from skrnn.tagging._documents import VERSION, Document, breaks_within
from skrnn.tagging._splitter import Splitter
from skrnn.text.parameters import Analyzer


@saved_part(
    "tagger_preprocessor",
    "tokenizer encoder has_features splitter unbroken version saw_offsets",
)
class TaggerPreprocessor(TextPreprocessor):
    """Every token is kept, in its own case."""

    has_features: bool = False
    """Whether each word comes with the user's own features."""
    splitter: Splitter = field(default_factory=Splitter)
    unbroken: frozenset[str] = frozenset()
    """The breaks that a training span ran across, such as that after "Prof"."""
    version: int = VERSION
    saw_offsets: bool = False
    """Whether the last fit was on strings, so that a string's prediction is its spans."""
    also_reads = Kind.DOCUMENTS

    def fit(self, sequences: Sequences, y: Any, weights: Floats) -> Self:
        """If a line break is itself a token, lines are never split."""
        if sequences.kind is Kind.DOCUMENTS:
            annotated = list(compress(zip(sequences.rows, y, strict=True), weights))
            unbroken = self.unbroken.union(*(breaks_within(*a, self.version) for a in annotated))
            return replace(self, unbroken=unbroken, saw_offsets=True)
        sentences = [] if self.has_features else list(compress(sequences.rows, weights))
        has_lines = "\n" in chain.from_iterable(sentences)
        unbroken = self.unbroken | {"\n", "\n\n"} if has_lines else self.unbroken
        splitter = self.splitter.fit(sentences)
        return replace(self, splitter=splitter, unbroken=unbroken, saw_offsets=False)

    def documents(self, texts: Iterable[str], analyzer: Any) -> Iterator[Document]:
        """`analyzer` is the tagger's parameter, which may have changed since `fit`."""
        check_value("analyzer", analyzer, Literal["auto"] | Analyzer)
        tokenizer = replace(self.tokenizer, analyzer=analyzer)
        splitter = self.splitter if analyzer == "auto" else tokenizer
        return (Document(text, splitter, self.unbroken, self.version) for text in texts)

    def rows(self, sequences: Sequences, n_jobs: Jobs = 1, verbose: bool = False) -> Rows:
        if self.has_features and sequences.kind is not Kind.FEATURES:
            raise ValueError(
                "The tagger was fitted on words with features, which a string does not have. Pass "
                "each sentence as a list of (word, features) pairs."
            )
        n_jobs = 1 if self.has_features else n_jobs  # so that an error gives the row's index in X
        written = split_in_parallel(self.tokenizer.verbatim, sequences, n_jobs)
        rows = self._text_rows(written, written.mapped(self.tokenizer.rules.normalise), verbose)
        if self.has_features:
            return replace(rows, token_features=read_features(features_of(sequences.rows)))
        return rows
