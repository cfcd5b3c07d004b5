"""N-gram counts together with their vocabulary, accumulated from text and from other counts."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np

from skrnn._core.arrays import Ints
from skrnn._core.mapped import StaysMapped
from skrnn._persistence.parts import saved_part
from skrnn.language._codec import MARKERS
from skrnn.language._ngram.counts import Counts
from skrnn.language._ngram.runs import CountsSource, Source, TextSource
from skrnn.language._symbols import BOUNDARY, FIRST_TOKEN, UNKNOWN, renumbering, with_ends
from skrnn.text.tokens import Tokens
from skrnn.text.vocabulary import Vocabulary

_MIN_BUFFERED, _BUFFERED_PER_NGRAM = 1 << 20, 4


@saved_part("tally", "seen counts")
class Tally(StaysMapped):
    """The raw counts that a model keeps, so that it can continue counting.

    They cover every token seen: more text may lift a rare one over `min_count`, and its n-grams
    must then be what they would have been had it been known all along.
    """

    seen: Vocabulary
    """The tokens that the counts' symbols stand for."""
    counts: Counts

    def counts_under(self, vocabulary: Vocabulary, n_jobs: int | None) -> Counts:
        """The counts, had every token outside the vocabulary been read as UNKNOWN."""
        if vocabulary is self.seen:
            return self.counts
        keys = self.counts.keys
        source = CountsSource(keys, self.counts.counts, renumbering(self.seen, vocabulary))
        return Counts.summed([source], FIRST_TOKEN + len(vocabulary), len(keys), n_jobs)

    def token_counts(self) -> dict[Any, int]:
        counts = self.counts.counts[0][FIRST_TOKEN:].tolist()
        return dict(zip(self.seen.numbers, counts, strict=True))

    def __sizeof__(self) -> int:
        """Dask uses this to decide what to move between workers and what to spill to disk."""
        return _n_bytes(self.counts)


class Counter:
    """Builds one tally. The result does not depend on how the text is chunked or ordered.

    Text is buffered as symbols of four bytes each. When the buffer takes about as much memory as a
    model of the n-grams found so far, it is counted, and the counts replace it if they are smaller.
    So memory depends on the number of distinct n-grams, and time on the length of the text.
    """

    def __init__(self, order: int, n_jobs: int | None) -> None:
        self.order, self.n_jobs = order, n_jobs
        # A new token gets the next symbol. A marker within a row is UNKNOWN.
        markers: dict[Any, int] = dict.fromkeys(MARKERS, UNKNOWN)
        self.symbols = defaultdict(count(FIRST_TOKEN).__next__, markers)
        self.buffer = array("i")
        self.counted: list[CountsSource] = []
        self.n_ngrams = 0

    def add_text(self, tokens: Tokens) -> None:
        if len(self.buffer) >= max(_MIN_BUFFERED, _BUFFERED_PER_NGRAM * self.n_ngrams):
            self._flush()
        # Stop words are still among the types, though they occur no more.
        occurring = np.flatnonzero(np.bincount(tokens.index.values))
        symbols = np.zeros(len(tokens.types), np.intc)
        symbols[occurring] = self._symbols_of([tokens.types[i] for i in occurring.tolist()])
        text = with_ends(tokens.index.with_values(symbols[tokens.index.values]))
        self.buffer.frombytes(text.values.tobytes())

    def add_tally(self, tally: Tally) -> None:
        symbols = np.append([BOUNDARY, UNKNOWN], self._symbols_of(tally.seen.numbers))
        self.counted.append(CountsSource(tally.counts.keys, tally.counts.counts, symbols))
        self.n_ngrams += tally.counts.n_ngrams

    def finished(self) -> Tally:
        """Return the tally, most frequent token first. The counter cannot be used again."""
        tokens = list(self.symbols)[len(MARKERS) :]
        totals = np.zeros(FIRST_TOKEN + len(tokens), np.int64)
        TextSource(np.asarray(self.buffer)).add_unigrams(totals)
        for source in self.counted:
            source.add_unigrams(totals)
        counts = dict(zip(tokens, totals[FIRST_TOKEN:].tolist(), strict=True))
        seen = Vocabulary().with_new_tokens(counts)
        mapping = np.concatenate([[BOUNDARY, UNKNOWN], FIRST_TOKEN + seen.look_up(tokens)])
        sources = self._sources(mapping.astype(np.int32))
        del self.symbols, self.buffer, tokens
        return Tally(seen, Counts.summed(sources, len(mapping), self.order, self.n_jobs))

    def _symbols_of(self, tokens: Iterable[Any]) -> Ints:
        return np.fromiter(map(self.symbols.__getitem__, tokens), np.int32)

    def _flush(self) -> None:
        unchanged = np.arange(FIRST_TOKEN + len(self.symbols) - len(MARKERS), dtype=np.int32)
        counts = Counts.summed(self._sources(unchanged), len(unchanged), self.order, self.n_jobs)
        self.n_ngrams = counts.n_ngrams
        n_bytes = self.buffer.itemsize * len(self.buffer) + sum(map(_n_bytes, self.counted))
        if _n_bytes(counts) <= n_bytes:
            self.buffer = array("i")
            self.counted = [CountsSource(counts.keys, counts.counts, unchanged)]

    def _sources(self, mapping: Ints) -> list[Source]:
        """The buffered text and the existing counts, with their symbols renumbered."""
        counted = [source._replace(mapping=mapping[source.mapping]) for source in self.counted]
        return [TextSource(mapping[np.asarray(self.buffer)]), *counted]


def _n_bytes(counts: Counts | CountsSource) -> int:
    return sum(each.nbytes for each in [*counts.keys, *counts.counts])
