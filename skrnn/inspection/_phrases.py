"""The words and n-grams that most strongly indicate each target of a classifier or regressor.

Every candidate is first scored as a text of its own, which is cheap. Then, if texts are given, the
best candidates are rescored by how much deleting them lowers the scores of those texts.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from skrnn._core.arrays import Bools, Floats, Ragged
from skrnn._input.sequences import Kind
from skrnn.inspection._samples import TableCell
from skrnn.inspection._scorer import MemberScorer, Scorer

Phrase = tuple[Any, ...]
Ranking = list[tuple[Phrase, float]]
Candidates = dict[Phrase, list[tuple[int, int]]]
"""The row of each occurrence of a phrase, and its start in that row."""

MAX_CANDIDATES, _MAX_ENCODED_CANDIDATES = 20_000, 2000
"""The number of candidates of each n-gram length. The most frequent are kept."""
PRIOR_TEXTS = 3
"""Means include this many extra texts of score 0, which shrinks the scores of rare phrases."""
_MIN_TEXTS, _MAX_TEXTS, _TOKENS_IN_ALL = 4, 20, 1 << 20
"""Each phrase is deleted from as many texts as keeps the work to about this many tokens."""
_SHORTLIST = 4
"""The number of candidates that are rescored, per phrase requested."""
_GAIN = 1.25
"""An n-gram must score this many times as much as any part of it."""
_PUNCTUATION = frozenset(".,;:!?")


def best_of(phrases: list[Phrase], scores: Floats, n: int) -> Ranking:
    order = np.argsort(-scores, kind="stable")[:n]
    return [(phrases[i], float(scores[i])) for i in order if scores[i] > 0]


def top_known_words(scorer: Scorer, n: int, sign: int) -> list[Ranking]:
    """For each target, rank the words by how much they add to the score of an empty text."""
    words = dict.fromkeys(word for member in scorer.members for word in _known_words(member))
    phrases = [(word,) for word in words]
    return [best_of(phrases, scores, n) for scores in sign * _alone(scorer, phrases).T]


def _known_words(member: MemberScorer) -> list[Any]:
    if member.kind is not Kind.RECORDS:
        return list(member.vocabulary)[: _limit(member)]
    table, names = member.model.preprocessor, member.model.reader.names
    known = member.vocabulary if table.texts else []
    words = [word for word in known if word not in table.start_tokens][: _limit(member)]
    return [TableCell(names[i], word) for i in table.texts for word in words]


def _limit(member: MemberScorer) -> int:
    return _MAX_ENCODED_CANDIDATES if member.has_encoder else MAX_CANDIDATES


def _alone(scorer: Scorer, phrases: list[Phrase]) -> Floats:
    scores = scorer.scores(MemberScorer.outputs, [[], *map(list, phrases)])
    return scores[1:] - scores[0]


def top_phrases(scorer: Scorer, X: Any, n: int, max_length: int, sign: int) -> list[Ranking]:
    """For each target, rank the phrases by how much deleting them lowers the texts' scores."""
    rows = [sample.steps for sample in scorer.samples(X)]
    candidates = _candidates(scorer.first, rows, max_length)
    phrases, alone = list(candidates), sign * _alone(scorer, list(candidates))
    promise = np.where(_beat_their_parts(phrases, alone), alone * _trust(candidates), -np.inf)
    best = np.unique(np.argsort(-promise, axis=0, kind="stable")[: _SHORTLIST * n])
    shortlist = (each for i in best for each in (phrases[i], *_parts(phrases[i])))
    candidates = {phrase: candidates[phrase] for phrase in shortlist if phrase in candidates}

    phrases, effects = list(candidates), sign * _mean_effects(scorer, rows, candidates)
    scores = np.where(_beat_their_parts(phrases, effects), effects * _trust(candidates), 0)
    rankings = (best_of(phrases, column, len(phrases)) for column in scores.T)
    return [list(islice(_without_repeats(ranking, candidates), n)) for ranking in rankings]


def _trust(candidates: Candidates) -> Floats:
    n_texts = np.array([len(_rows_of(found)) for found in candidates.values()])
    return (n_texts / (n_texts + PRIOR_TEXTS))[:, None]


def _rows_of(occurrences: list[tuple[int, int]]) -> list[int]:
    return sorted({row for row, _ in occurrences})


def _beat_their_parts(phrases: list[Phrase], scores: Floats) -> Bools:
    numbers, beats = {phrase: i for i, phrase in enumerate(phrases)}, np.ones(scores.shape, bool)
    for i, phrase in enumerate(phrases):
        if parts := [numbers[part] for part in _parts(phrase) if part in numbers]:
            beats[i] = scores[i] >= _GAIN * scores[parts].max(axis=0)
    return beats


def _without_repeats(ranking: Ranking, candidates: Candidates) -> Iterator[tuple[Phrase, float]]:
    """Leave out an n-gram that is part of a better one, or that mostly overlaps better ones."""
    covered: set[tuple[int, int]] = set()
    parts: set[Phrase] = set()
    for phrase, score in ranking:
        if len(phrase) > 1:
            covers = [{(row, i + k) for k in range(len(phrase))} for row, i in candidates[phrase]]
            if phrase in parts or np.mean([covered.isdisjoint(each) for each in covers]) < 0.5:
                continue
            covered.update(*covers)
            parts.update(_parts(phrase))
        yield phrase, score


def _parts(phrase: Phrase) -> Iterator[Phrase]:
    n = len(phrase)
    return (phrase[i : i + k] for k in range(1, n) for i in range(n - k + 1))


def _candidates(member: MemberScorer, rows: list[Any], max_length: int) -> Candidates:
    """The most frequent phrases of each length."""
    numbers: dict[Any, int] = {}
    number = cache(lambda step: numbers.setdefault(_key(member, step), len(numbers)))
    texts, keys = [tuple(map(number, row)) for row in rows], list(numbers)
    starts = [(row, i) for row, text in enumerate(texts) for i in range(len(text))]
    candidates: Candidates = {}
    for length in range(1, max_length + 1):
        found = defaultdict(list)
        for row, i in starts:
            found[texts[row][i : i + length]].append((row, i))
        phrases = ((tuple(keys[i] for i in ids), found[ids]) for ids in sorted(found))
        kept = [(p, at) for p, at in phrases if len(p) == length and _is_candidate(p, len(at))]
        candidates.update(sorted(kept, key=lambda each: -len(each[1]))[: _limit(member)])
        starts = [start for _, at in kept for start in at]  # a longer one begins with one of these
    return candidates


def _is_candidate(phrase: Phrase, count: int) -> bool:
    if None in phrase:
        return False
    if len(phrase) == 1:
        return True
    is_in_one_cell = len({getattr(key, "column", 0) for key in phrase}) == 1
    is_in_one_clause = _PUNCTUATION.isdisjoint(getattr(key, "value", key) for key in phrase)
    return count > 1 and is_in_one_cell and is_in_one_clause


def _key(member: MemberScorer, step: Any) -> Any:
    """A step's look-up key, or None if it is not a candidate feature: a stop word or a number."""
    if isinstance(step, TableCell):
        kind = member.model.reader.types[step.column]
        value = _key(member, step.value) if kind == "text" else step.value
        return None if kind == "number" or value is None else TableCell(step.column, value)
    if not isinstance(step, str):
        return int(step)
    key = member.tokenizer.key(step)
    is_listed = member.is_wired and key in member.vocabulary
    return key if is_listed or key not in member.tokenizer.stop_words else None


def _mean_effects(scorer: Scorer, rows: list[Any], phrases: Candidates) -> Floats:
    """(phrases, targets): the mean effect of deleting each phrase from a sample of its texts."""
    if not phrases:
        return np.zeros((0, len(scorer.targets)))
    affordable = _TOKENS_IN_ALL * len(rows) // (len(phrases) * sum(map(len, rows)))
    n_texts = min(max(affordable, _MIN_TEXTS), _MAX_TEXTS)
    texts, edited = [], list[Any]()
    for phrase, found in phrases.items():
        own = _rows_of(found)
        texts.append(chosen := own[:: -(-len(own) // n_texts)])
        gone = {(row, i + k) for row, i in found for k in range(len(phrase))}
        edited += ([s for i, s in enumerate(rows[row]) if (row, i) not in gone] for row in chosen)
    used, index = np.unique(np.concatenate(texts), return_inverse=True)
    scores = scorer.scores(MemberScorer.outputs, [*(rows[i] for i in used), *edited])
    effects = Ragged.from_lengths(scores[index] - scores[len(used) :], list(map(len, texts)))
    return np.array([each.mean(axis=0) for each in effects])
