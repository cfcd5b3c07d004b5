"""Generate a word's spellings by beam search over aligned units, and rank them.

A path of units scores the mean of its log-probabilities under two n-gram models. The higher-order
model memorises syllables and names, and the bigram model, with less sparse counts, regularises it.
A third model, over target letters only, adds a small score for looking like a real word.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Self

import numpy as np

from skrnn._core.arrays import Array, Floats, Ints, Ragged, object_array
from skrnn._core.caching import cached_property
from skrnn._persistence.parts import saved_part
from skrnn.language._ngram.backoff import BackoffTable
from skrnn.language._ngram.counts import Counts
from skrnn.language._ngram.estimation import estimate
from skrnn.language._ngram.smoothing import kneser_ney
from skrnn.language._symbols import BOUNDARY, FIRST_TOKEN, UNKNOWN, to_text
from skrnn.language._transliteration.alignment import Unit
from skrnn.text.tokens import intern
from skrnn.text.vocabulary import Vocabulary

_LETTER_WEIGHT = 0.15
_LETTER_BONUS = 1.0
"""Added per letter, to offset the letter model's bias towards short spellings."""
_PATHS_AT_A_TIME = 1 << 10


@saved_part("speller", "units unit_ngrams unit_bigrams letters letter_ngrams")
class Speller:
    units: Vocabulary
    """Each unit is one string: a source character, then the letters that spell it."""
    unit_ngrams: BackoffTable
    unit_bigrams: BackoffTable
    letters: Vocabulary
    letter_ngrams: BackoffTable

    @classmethod
    def learned(cls, alignments: Sequence[Sequence[Unit]], order: int) -> Self:
        paths = [[character + run for character, run in units] for units in alignments]
        spellings = dict.fromkeys("".join(run for _, run in units) for units in alignments)
        units, unit_ngrams = _ngrams(paths, order)
        return cls(units, unit_ngrams, _ngrams(paths, min(order, 2))[1], *_ngrams(spellings, order))

    def spellings(self, words: Sequence[str], beam_size: int) -> list[list[str]]:
        """Each word's spellings, best first. Words of one length are searched together."""
        found: dict[str, list[str]] = {}
        size = max(_PATHS_AT_A_TIME // beam_size, 1)
        for _, group in groupby(sorted(dict.fromkeys(words), key=len), len):
            same_length = list(group)
            for start in range(0, len(same_length), size):
                batch = same_length[start : start + size]
                found.update(zip(batch, self._ranked(*self._search(batch, beam_size)), strict=True))
        return [found[word] for word in words]

    def _search(self, words: list[str], beam_size: int) -> tuple[Ints, Array, Floats]:
        """The best paths through words of one length: each one's word, spelling and score."""
        word_ids, scores = np.arange(len(words)), np.zeros(len(words))
        spelled = object_array([""] * len(words))
        nothing = Ragged.from_lengths(word_ids[:0], [0] * len(words))
        states = [table.start(nothing) for table in (self.unit_ngrams, self.unit_bigrams)]
        for characters in zip(*words, strict=True):
            # Extend every path by each unit of its word's next character, and keep the best.
            units = [self._symbols_by_character.get(c, np.array([UNKNOWN])) for c in characters]
            choices = Ragged.from_rows(units)[word_ids]
            paths, symbols = choices.row_of_values(), choices.values
            gains, states = self._step([state[paths] for state in states], symbols)
            kept = _top_k_per_word(word_ids[paths], scores[paths] + gains, beam_size)
            paths, symbols, states = paths[kept], symbols[kept], [state[kept] for state in states]
            word_ids, scores = word_ids[paths], scores[paths] + gains[kept]
            copied = object_array(characters)[word_ids]
            spelled = spelled[paths] + np.where(symbols == UNKNOWN, copied, self._runs[symbols])
        return word_ids, spelled, scores + self._step(states, np.full(len(word_ids), BOUNDARY))[0]

    def _step(self, states: list[Ints], symbols: Ints) -> tuple[Floats, list[Ints]]:
        long_scores, long_state = self.unit_ngrams.step(states[0], symbols)
        short_scores, short_state = self.unit_bigrams.step(states[1], symbols)
        return (long_scores + short_scores) / 2, [long_state, short_state]

    def _ranked(self, word_ids: Ints, spelled: Array, scores: Floats) -> list[list[str]]:
        text = to_text(self.letters.encode(intern(spelled)))
        log_probs = self.letter_ngrams.score(text.values) + _LETTER_BONUS
        scores = scores + _LETTER_WEIGHT * np.add.reduceat(log_probs, text.offsets[:-1])
        # Paths that spell the same thing pool their probabilities.
        totals: dict[int, dict[str, float]] = defaultdict(dict)
        for word, spelling, score in zip(word_ids.tolist(), spelled, scores.tolist(), strict=True):
            totals[word][spelling] = np.logaddexp(totals[word].get(spelling, -np.inf), score)
        return [sorted(total, key=total.__getitem__, reverse=True) for total in totals.values()]

    @cached_property
    def _symbols_by_character(self) -> dict[str, Ints]:
        symbols = defaultdict(list)
        for unit, number in self.units.numbers.items():
            symbols[unit[0]].append(FIRST_TOKEN + number)
        return {character: np.array(each) for character, each in symbols.items()}

    @cached_property
    def _runs(self) -> Array:
        return object_array([""] * FIRST_TOKEN + [unit[1:] for unit in self.units.numbers])


def _ngrams(rows: Iterable[Sequence[str]], order: int) -> tuple[Vocabulary, BackoffTable]:
    tokens = intern(rows)
    vocabulary = Vocabulary(tokens.types)
    symbols = to_text(vocabulary.encode(tokens)).values
    counts = Counts.of(symbols, FIRST_TOKEN + len(vocabulary), order)
    return vocabulary, estimate(counts, kneser_ney, prune=[0] * order)


def _top_k_per_word(word_ids: Ints, scores: Floats, k: int) -> Ints:
    """The indices of each word's k highest scores. `word_ids` is sorted."""
    ranking = np.lexsort((-scores, word_ids))
    return ranking[np.arange(len(word_ids)) - np.searchsorted(word_ids, word_ids) < k]
