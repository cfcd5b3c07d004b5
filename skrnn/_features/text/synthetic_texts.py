"""Draw texts from the learned lexicon's counts, to stand in for rows that are no longer at hand.

Each column of the counts (one fold of one class) is a Markov chain over words. The lexicon lacks
the bigrams of only one row, so the chain makes phrases and not whole texts: a phrase ends wherever
a word's count exceeds that of its known bigrams. A text is an opening phrase and as many others as
give each word and each known bigram the frequency that it had.
"""

from typing import Any

import numpy as np
from scipy.sparse import coo_array

from skrnn._core.arrays import Floats, Ints, Ragged
from skrnn._core.search import ABSENT, find_sorted
from skrnn._features.text.learned_lexicon import LearnedLexicon
from skrnn._features.text.ngram_counts import HASHING

_MAX_LINKED = 1000
"""Bigrams are found by hashing every pair, so only among this many of the commonest words."""
_MAX_PHRASE = 50


def draw_texts(
    lexicon: LearnedLexicon, words: list[Any], columns: Ints, rng: np.random.Generator
) -> Ragged:
    """A text for each of the `columns`, as indices into `words`.

    The lexicon knows words only by their hashes. In place of one that is not among `words`, a
    text has any of those.
    """
    other, start, gap, n_states = range(len(words), len(words) + 4)
    sources, targets, counts = _transitions(lexicon, words)
    bounds = np.append(0, counts.cumsum())

    def bounds_of(states: Ints) -> tuple[Floats, Floats]:
        return bounds[sources.searchsorted(states)], bounds[sources.searchsorted(states, "right")]

    low, high = bounds_of(n_states * columns + gap)
    n_phrases = (1 + (high - low) / lexicon.sizes[columns] + rng.random(len(columns))).astype(int)
    phrases = Ragged.from_lengths(np.full(n_phrases.sum(), gap), n_phrases)
    phrases.values[phrases.offsets[:-1]] = start
    texts, word = phrases.row_of_values(), phrases.values
    going, steps = np.arange(len(word)), []
    for _ in range(_MAX_PHRASE):
        drawn = rng.uniform(*bounds_of(n_states * columns[texts[going]] + word))
        word = targets[bounds[1:-1].searchsorted(drawn, "right")]
        going, word = going[word != ABSENT], word[word != ABSENT]
        steps.append((going, word))
    going, word = map(np.concatenate, zip(*steps, strict=True))
    word = np.where(word < other, word, rng.integers(other, size=len(word)))
    lengths = np.bincount(texts[going], minlength=len(columns))
    return Ragged.from_lengths(word[np.argsort(going, kind="stable")], lengths)


def _transitions(lexicon: LearnedLexicon, words: list[Any]) -> tuple[Ints, Ints, Floats]:
    """The states in order; a word that follows each, or ABSENT; and how often it does.

    A state is a column and, within it, a word or one of three more: any other word, the start of a
    text, and the gap between two phrases.
    """
    other, start, gap, n_states = range(len(words), len(words) + 4)
    hashing, (unigrams, bigrams, *_) = HASHING[lexicon.version], lexicon.counts
    hashes = np.append(hashing.of_types(words), np.zeros(2, unigrams.keys.dtype))
    found = find_sorted(unigrams.keys, hashes[:other])
    known = np.flatnonzero(found != ABSENT)
    singles = coo_array(unigrams.table[found[known]])

    common = known[np.argsort(-singles.sum(axis=1), kind="stable")[:_MAX_LINKED]]
    firsts, seconds = (each.ravel() for each in np.meshgrid(np.append(common, start), common))
    found = find_sorted(bigrams.keys, hashing.of_pairs(hashes[firsts], hashes[seconds]))
    linked = np.flatnonzero(found != ABSENT)
    pairs = coo_array(bigrams.table[found[linked]])
    firsts, seconds = firsts[linked[pairs.row]], seconds[linked[pairs.row]]

    of_columns = n_states * np.arange(len(lexicon.sizes))
    alone = [of_columns[singles.col] + known[singles.row], of_columns + other, of_columns + start]
    totals = [singles.data, (lexicon.totals[0] - singles.sum(axis=0)).clip(0), lexicon.sizes]
    before, after = of_columns[pairs.col] + firsts, of_columns[pairs.col] + seconds
    states = np.unique(np.concatenate([*alone, before, after]))

    def summed(indices: Ints, counts: Floats) -> Floats:
        return np.bincount(states.searchsorted(indices), counts, len(states)).astype(float)

    leaving, entering = summed(before, pairs.data), summed(after, pairs.data)
    visits = summed(np.concatenate(alone), np.concatenate(totals))
    visits, word = np.maximum.reduce([visits, leaving, entering]), states % n_states
    sources = np.concatenate([before, states, states - word + gap])
    targets = np.concatenate([seconds, np.full(len(states), ABSENT), word])
    counts = np.concatenate([pairs.data, visits - leaving, (visits - entering) * (word != start)])
    order = np.argsort(sources, kind="stable")
    return sources[order], targets[order], counts[order]
