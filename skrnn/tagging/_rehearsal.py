"""Keep a tagger's old span types while a warm start teaches it a new one (pseudo-rehearsal).

Samples collected for the new type suggest that every name has that type, and the old samples are
not available. So synthetic sentences stand in for them: the new sentences, with known words in
place of the new type's spans. Their targets are the tags that the model predicts before the update.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, compress, cycle, groupby, islice, zip_longest
from typing import Any

import numpy as np

from skrnn._core.arrays import Array, Ints, object_array
from skrnn._heads.tagset import TagSet
from skrnn._input.sequences import Kind, Sequences
from skrnn._training.samples import Samples

Tagged = tuple[Sequence[str], Sequence[Any]]

_MAX_PER_ROW, _MAX_ROWS = 4, 5000
_DRAWS_PER_SENTENCE = 5


@dataclass(frozen=True)
class _Rehearsed(Samples):
    sources: Ints

    def origins(self) -> Ints:
        """A synthetic sentence is part of the sample that it copies, whose words stay private."""
        return self.sources


def with_rehearsal(samples: Samples, old: TagSet, words: Iterable[str], tag: Callable) -> Samples:
    """The samples and, if they introduce a new span type, rows that rehearse the old ones."""
    X, y, weights = samples.sequences.rows, samples.y, samples.weights
    rows = list(compress(zip(X, y, strict=True), weights))
    if not (added := rehearsal_samples(rows, old, words, tag)):
        return samples
    more, tags, templates = zip(*added, strict=True)
    typical = weights.sum() / len({tuple(tokens) for tokens, _ in rows})
    read = Sequences(Kind.TOKENS, [*X, *more]), object_array([*y, *tags])
    origins = samples.origins()
    origins = np.append(origins, origins[weights > 0][list(templates)])
    return _Rehearsed(*read, np.append(weights, [typical] * len(more)), "fit", None, origins)


def rehearsal_samples(
    rows: Iterable[Tagged], old: TagSet, words: Iterable[str], tag: Callable[[list], Array]
) -> list[tuple[Sequence[str], Sequence[Any], int]]:
    """Synthetic rows, each with the index of the row that it copies. The rarer the old types are in
    `rows`, the more are made.

    `words` is the known vocabulary, most frequent first.
    """
    type_of = cache(old.type_of)
    old_types = {None, *map(type_of, old.classes.tolist())}
    typed = {tuple(zip(x, map(type_of, y), strict=True)): i for i, (x, y) in enumerate(rows)}
    in_spans = [(token, name) for token, name in chain(*typed) if name is not None]
    of_new_type = [token.lower() for token, name in in_spans if name not in old_types]
    excluded = set(of_new_type)
    words = [word for word in words if word.lower() not in excluded]
    fraction = len(of_new_type) / max(len(in_spans), 1)
    n_rows = min(round(_MAX_PER_ROW * max(len(typed), 10) * fraction**2), _MAX_ROWS)
    if not (n_rows and words):
        return []

    marked = {tuple((x, name not in old_types) for x, name in row): i for row, i in typed.items()}
    templates = sorted(row for row in marked if any(is_new for _, is_new in row))
    drawn = list(islice(cycle(templates), _DRAWS_PER_SENTENCE * n_rows))
    rng = np.random.default_rng(0)
    sentences, starts = zip(*(_filled(template, words, rng) for template in drawn), strict=True)
    by_type = defaultdict(list)
    for i, tags in enumerate(tag(list(sentences))):
        by_type[type_of(tags[starts[i]])].append((sentences[i], tags, marked[drawn[i]]))
    return list(filter(None, chain(*zip_longest(*by_type.values()))))[:n_rows]  # each type in turn


def _filled(
    template: Iterable[tuple[str, bool]], words: list[str], rng: np.random.Generator
) -> tuple[list[str], int]:
    """Replace each marked span with a word or two. Also return where the last one starts."""
    sentence: list[str] = []
    for is_new, run in groupby(template, lambda pair: pair[1]):
        tokens = [token for token, _ in run]
        if is_new:
            ranks = len(words) * rng.random(rng.integers(1, 3)) ** 2  # favours frequent words
            tokens, start = [_cased_as(tokens[0], words[int(i)]) for i in ranks], len(sentence)
        sentence += tokens
    return sentence, start


def _cased_as(model: str, word: str) -> str:
    return word.title() if model.istitle() else word.upper() if model.isupper() else word
