"""The words and n-grams that most strongly indicate each target of a classifier or regressor.

Every candidate is first scored as a text of its own, which is cheap. Then, if texts are given, the
best candidates are rescored by how much deleting them lowers the scores of those texts.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from skrnn._core.arrays import Bools, Floats, Ints, Ragged
from skrnn._input.sequences import Kind
from skrnn.inspection._samples import TableCell
from skrnn.inspection._scorer import MemberScorer, Scorer

Phrase = tuple[Any, ...]
Ranking = list[tuple[Phrase, float]]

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


@dataclass(frozen=True)
class _Occurrences:
    rows: Ints
    """The rows that contain the phrase, each listed once."""
    row_of_each: Ints
    positions: Ints
    """(occurrences, length): the positions of the phrase's tokens within their rows."""

    def deleted(self, row: int, steps: Any) -> list[Any]:
        gone = set(self.positions[self.row_of_each == row].ravel().tolist())
        return [step for i, step in enumerate(steps) if i not in gone]


Candidates = dict[Phrase, _Occurrences]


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
    candidates = dict(_candidates(scorer.first, rows, max_length))
    phrases, alone = list(candidates), sign * _alone(scorer, list(candidates))
    promise = np.where(_beat_their_parts(phrases, alone), alone * _trust(candidates), -np.inf)
    best = np.unique(np.argsort(-promise, axis=0, kind="stable")[: _SHORTLIST * n])
    shortlist = (each for i in best for each in (phrases[i], *_parts(phrases[i])))
    candidates = {phrase: candidates[phrase] for phrase in shortlist if phrase in candidates}

    phrases, effects = list(candidates), sign * _mean_effects(scorer, rows, candidates.values())
    scores = np.where(_beat_their_parts(phrases, effects), effects * _trust(candidates), 0)
    rankings = (best_of(phrases, column, len(phrases)) for column in scores.T)
    return [list(islice(_without_repeats(ranking, candidates), n)) for ranking in rankings]


def _trust(candidates: Candidates) -> Floats:
    n_texts = np.array([len(found.rows) for found in candidates.values()])
    return (n_texts / (n_texts + PRIOR_TEXTS))[:, None]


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
            found = candidates[phrase]
            covers = [
                {(row, i) for i in at}
                for row, at in zip(found.row_of_each, found.positions, strict=True)
            ]
            if phrase in parts or np.mean([covered.isdisjoint(each) for each in covers]) < 0.5:
                continue
            covered.update(*covers)
            parts.update(_parts(phrase))
        yield phrase, score


def _parts(phrase: Phrase) -> Iterator[Phrase]:
    n = len(phrase)
    return (phrase[i : i + k] for k in range(1, n) for i in range(n - k + 1))


def _candidates(
    member: MemberScorer, rows: list[Any], max_length: int
) -> Iterator[tuple[Phrase, _Occurrences]]:
    """The most frequent phrases of each length. An n-gram must occur twice, within one clause."""
    written: dict[Any, int] = {}
    steps = np.array([written.setdefault(s, len(written)) for s in chain(*rows)], np.int64)
    keys: dict[Any, int] = {}
    of_written = [keys.setdefault(_key(member, step), len(keys)) for step in written]
    tokens = Ragged.from_lengths(np.array(of_written, np.int64)[steps], list(map(len, rows)))
    names, ids = list(keys), tokens.values
    row_of, position = tokens.row_of_values(), tokens.positions()
    columns: dict[Any, int] = {}
    cell = np.array([columns.setdefault(getattr(k, "column", 0), len(columns)) for k in names])[ids]
    is_read = ids != keys.get(None, -1)
    joins = (
        is_read & np.array([getattr(k, "value", k) not in _PUNCTUATION for k in names], bool)[ids]
    )

    starts = np.flatnonzero(is_read)
    codes = ids[starts]
    for length in range(1, max_length + 1):
        _, codes, counts = np.unique(codes, return_inverse=True, return_counts=True)
        groups = Ragged.from_lengths(starts[np.argsort(codes, kind="stable")], counts)
        for code in np.argsort(-counts, kind="stable")[: _limit(member)].tolist():
            if length == 1 or counts[code] > 1:
                at = groups.values[groups.offsets[code] : groups.offsets[code + 1]]
                phrase = tuple(names[i] for i in ids[at[0] : at[0] + length])
                positions = position[at, None] + np.arange(length)
                yield phrase, _Occurrences(np.unique(row_of[at]), row_of[at], positions)
        ends = np.minimum(starts + length, len(ids) - 1)
        goes_on = (position[ends] == position[starts] + length) & (cell[ends] == cell[starts])
        goes_on &= joins[starts] & joins[ends] & (counts[codes] > 1)
        starts, codes = starts[goes_on], (codes * len(names) + ids[ends])[goes_on]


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


def _mean_effects(scorer: Scorer, rows: list[Any], phrases: Collection[_Occurrences]) -> Floats:
    """(phrases, targets): the mean effect of deleting each phrase from a sample of its texts."""
    if not phrases:
        return np.zeros((0, len(scorer.targets)))
    affordable = _TOKENS_IN_ALL * len(rows) // (len(phrases) * sum(map(len, rows)))
    n_texts = min(max(affordable, _MIN_TEXTS), _MAX_TEXTS)
    texts = [found.rows[:: -(-len(found.rows) // n_texts)] for found in phrases]
    used, index = np.unique(np.concatenate(texts), return_inverse=True)
    edited = [f.deleted(i, rows[i]) for f, some in zip(phrases, texts, strict=True) for i in some]
    scores = scorer.scores(MemberScorer.outputs, [*(rows[i] for i in used), *edited])
    effects = Ragged.from_lengths(scores[index] - scores[len(used) :], list(map(len, texts)))
    return np.array([each.mean(axis=0) for each in effects])
