"""Counts with the tokens that they stand for, built up from text and from other such counts."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np

from skrnn._core.arrays import Ints
from skrnn._persistence.format2 import saved_part
from skrnn.language._codec import MARKERS
from skrnn.language._ngram.counts import Counts, check_order
from skrnn.language._ngram.runs import CountsSource, Source, TextSource
from skrnn.language._symbols import BOUNDARY, FIRST_TOKEN, UNKNOWN, renumbering, with_ends
from skrnn.text.tokens import Tokens
from skrnn.text.vocabulary import Vocabulary

_MIN_WAITING, _WAITING_PER_NGRAM = 1 << 20, 4


@saved_part("tally", "seen counts")
class Tally:
    """The raw counts that a model keeps, so that it can continue counting.

    They cover every token seen: more text may lift a rare one over `min_count`, and its n-grams
    must then be what they would have been had it been known all along.
    """

    seen: Vocabulary
    """The tokens that the counts' symbols stand for."""
    counts: Counts

    def counts_under(self, vocabulary: Vocabulary, n_jobs: int | None) -> Counts:
        """The counts, had every token outside the vocabulary been read as UNKNOWN."""
        if vocabulary is self.seen or vocabulary.numbers == self.seen.numbers:
            return self.counts
        keys = self.counts.keys
        source = CountsSource(keys, self.counts.counts, renumbering(self.seen, vocabulary))
        return Counts.summed([source], FIRST_TOKEN + len(vocabulary), len(keys), n_jobs)

    def token_counts(self) -> dict[Any, int]:
        counts = self.counts.counts[0][FIRST_TOKEN:].tolist()
        return dict(zip(self.seen.numbers, counts, strict=True))

    def __sizeof__(self) -> int:
        """Dask asks, to decide what to move and what to spill."""
        return sum(each.nbytes for each in [*self.counts.keys, *self.counts.counts])


class Counter:
    """Makes one tally. How its text was cut up, and in what order it came, changes nothing.

    Text waits as symbols until they take about the memory that a model of the counts so far would,
    and is then counted in. So memory follows the distinct n-grams, and time the length of the text.
    """

    def __init__(self, order: int, n_jobs: int | None) -> None:
        check_order(order)
        self.order, self.n_jobs = order, n_jobs
        self.symbols = _SymbolsByArrival()
        self.waiting = array("i")
        self.counted: list[CountsSource] = []

    def add_text(self, tokens: Tokens) -> None:
        n_ngrams = sum(len(keys) for source in self.counted for keys in source.keys)
        if len(self.waiting) >= max(_MIN_WAITING, _WAITING_PER_NGRAM * n_ngrams):
            unchanged = np.arange(len(self.symbols), dtype=np.int32)
            counts = self._count(unchanged)
            self.counted = [CountsSource(counts.keys, counts.counts, unchanged)]
        # Stop words are still among the types, though they occur no more.
        occurring = np.flatnonzero(np.bincount(tokens.index.values))
        symbols = np.zeros(len(tokens.types), np.intc)
        symbols[occurring] = self.symbols.of([tokens.types[i] for i in occurring.tolist()])
        text = with_ends(tokens.index.with_values(symbols[tokens.index.values]))
        self.waiting.frombytes(text.values.tobytes())

    def add_tally(self, tally: Tally) -> None:
        symbols = np.append([BOUNDARY, UNKNOWN], self.symbols.of(tally.seen.numbers))
        self.counted.append(CountsSource(tally.counts.keys, tally.counts.counts, symbols))

    def finished(self) -> Tally:
        """The tally, with the commonest token first. The counter is then spent."""
        totals = np.zeros(len(self.symbols), np.int64)
        TextSource(np.asarray(self.waiting)).add_unigrams(totals)
        for source in self.counted:
            source.add_unigrams(totals)
        tokens = self.symbols.tokens()
        seen = Vocabulary().grown(dict(zip(tokens, totals[FIRST_TOKEN:].tolist(), strict=True)))
        renamed = np.concatenate([[BOUNDARY, UNKNOWN], FIRST_TOKEN + seen.look_up(tokens)])
        del self.symbols, tokens
        return Tally(seen, self._count(renamed.astype(np.int32)))

    def _count(self, renamed: Ints) -> Counts:
        """Give up all that is held, as counts under new symbols."""
        sources: list[Source] = [TextSource(renamed[np.asarray(self.waiting)])]
        sources += [source._replace(renamed=renamed[source.renamed]) for source in self.counted]
        self.waiting, self.counted = array("i"), []
        return Counts.summed(sources, len(renamed), self.order, self.n_jobs)


class _SymbolsByArrival:
    """A new token gets the next symbol. A marker within a row is UNKNOWN."""

    def __init__(self) -> None:
        markers: dict[Any, int] = dict.fromkeys(MARKERS, UNKNOWN)
        self._symbols = defaultdict(count(FIRST_TOKEN).__next__, markers)

    def __len__(self) -> int:
        return FIRST_TOKEN + len(self._symbols) - len(MARKERS)

    def of(self, tokens: Iterable[Any]) -> Ints:
        return np.fromiter(map(self._symbols.__getitem__, tokens), np.int32)

    def tokens(self) -> list[Any]:
        return list(self._symbols)[len(MARKERS) :]
