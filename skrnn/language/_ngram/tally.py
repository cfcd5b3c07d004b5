"""The raw counts that an n-gram model keeps, so that it can go on counting.

They cover every token seen, in the vocabulary or not: more text may lift a rare one over
`min_count`, and its n-grams must then be what they would have been had it been known all along.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skrnn._core.ragged import Ragged
from skrnn._core.saved import Saved
from skrnn.language._codec import FIRST_TOKEN, MARKERS, renaming, without_markers
from skrnn.language._ngram.counts import Counts
from skrnn.text.parameters import TextParameters
from skrnn.text.tokens import Tokens
from skrnn.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Tally(Saved):
    seen: Vocabulary
    """The tokens that the counts' symbols stand for."""
    counts: Counts

    def plus(self, other: Self) -> Self:
        totals = self._token_counts()
        for token, count in other._token_counts().items():
            totals[token] = totals.get(token, 0) + count
        seen = Vocabulary(_commonest_first(totals))
        parts = [(tally.counts, renaming(tally.seen, seen)) for tally in (self, other)]
        return type(self)(seen, Counts.summed(parts, FIRST_TOKEN + len(seen)))

    def vocabulary(self, parameters: TextParameters) -> Vocabulary:
        """The vocabulary that `parameters` call for, given these counts."""
        if parameters.vocabulary is not None and len(self.seen):
            tokens = Tokens(list(self.seen.numbers), Ragged.from_lengths(np.zeros(0, int), []))
            given = Vocabulary.given(parameters.vocabulary, tokens, parameters.lowercase)
            return without_markers(given)
        totals = {t: n for t, n in self._token_counts().items() if n >= parameters.min_count}
        return without_markers(Vocabulary(_commonest_first(totals)[: parameters.max_vocab]))

    def counts_under(self, vocabulary: Vocabulary) -> Counts:
        """The counts, had every token outside the vocabulary been read as UNKNOWN."""
        if vocabulary.numbers == self.seen.numbers:
            return self.counts
        part = self.counts, renaming(self.seen, vocabulary)
        return Counts.summed([part], FIRST_TOKEN + len(vocabulary))

    def _token_counts(self) -> dict[Any, int]:
        counts = self.counts.counts[0][FIRST_TOKEN:].tolist()
        return dict(zip(self.seen.numbers, counts, strict=True))


def every_token(tokens: Tokens) -> Vocabulary:
    """The ordinary tokens that occur, in the order that a vocabulary would give them."""
    counts = np.bincount(tokens.index.values, minlength=len(tokens.types)).tolist()
    totals = zip(tokens.types, counts, strict=True)
    return Vocabulary(_commonest_first({t: n for t, n in totals if n and t not in MARKERS}))


def _commonest_first(totals: dict[Any, int]) -> list[Any]:
    return sorted(sorted(totals), key=totals.__getitem__, reverse=True)
