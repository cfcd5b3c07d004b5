"""Keep a tagger's old span types through a warm start whose samples lack them.

The old samples are not available, and the new ones mislead in two ways. Names of the old types may
be unmarked in them, so those get the tags that the model predicts before the update. And they
suggest that every name has one of their own types, so synthetic sentences are added, and tagged
likewise: the same sentences with known words in place of those names (pseudo-rehearsal).
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain, compress, cycle, groupby, islice, zip_longest
from typing import Any, cast

import numpy as np

from skrnn._core.arrays import object_array
from skrnn._features.text.spelling import Spelling
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.tags import as_tag_lists
from skrnn._training.samples import Samples
from skrnn.tagging._decoder import Decoder

_MAX_PER_ROW, _MAX_ROWS = 4, 5000
_DRAWS_PER_SENTENCE = 5


def with_rehearsal(samples: Samples, old: Decoder, is_small: bool) -> Samples:
    """The samples, completed by the `old` model. The more they favour some types, the more so."""
    tagset, weights, X = old.model.head.tagset, samples.weights, samples.sequences
    type_of = cache(tagset.type_of)

    def types_in(y: Iterable[Any]) -> Counter[Any]:
        types = map(type_of, chain(*compress(as_tag_lists(y), weights)))
        return Counter(name for name in types if name is not None)

    known, given = set(map(type_of, tagset.classes.tolist())) - {None}, set(types_in(samples.y))
    lacking, new = known - given, given - known
    if given and lacking and tagset.scheme != "plain":  # with no span, they are counter-examples
        merge = partial(_merged, lacking, type_of)
        samples = replace(samples, y=object_array(list(map(merge, samples.y, old.tags(X)))))
    counts = types_in(samples.y)
    favoured = new or (given if 4 * len(lacking) >= len(known) else set())
    if X.kind is not Kind.TOKENS or not favoured:
        if favoured and (new or not is_small) and (absent := sorted(known - set(counts))):
            raise ValueError(
                f"y lacks {absent!r:.200}, which a tagger whose tokens are not plain words would "
                "forget. Include some samples of each in the warm start."
            )
        return samples

    rows = compress(zip(X.rows, samples.y, strict=True), weights)
    marked = {tuple(zip(x, (type_of(t) in favoured for t in y), strict=True)) for x, y in rows}
    fraction = sum(counts[name] for name in favoured) / counts.total()
    n_rows = min(round(_MAX_PER_ROW * max(len(marked), 10) * fraction**2), _MAX_ROWS)
    templates = sorted(row for row in marked if any(is_marked for _, is_marked in row))
    by_type = defaultdict(list)
    for name, row in _synthetic(templates, _DRAWS_PER_SENTENCE * n_rows, old):
        by_type[name].append(row)
    added = list(filter(None, chain(*zip_longest(*by_type.values()))))[:n_rows]  # each type in turn
    X = Sequences(Kind.TOKENS, [*X.rows, *(sentence for sentence, _ in added)])
    y = object_array([*samples.y, *(tags for _, tags in added)])
    weights = np.append(weights, [weights.sum() / len(marked)] * len(added))
    return replace(samples, sequences=X, y=y, weights=weights)


def _merged(lacking: set[Any], type_of: Callable, given: Any, predicted: Any) -> list[Any]:
    """The given tags, and the predicted spans of `lacking` types that overlap none of theirs."""
    tags: list[Any] = []
    for name, run in groupby(zip(given, predicted, strict=True), lambda pair: type_of(pair[1])):
        own, other = zip(*run, strict=True)
        tags += other if name in lacking and set(map(type_of, own)) == {None} else own
    return tags


def _synthetic(templates: list[Any], n: int, old: Decoder) -> Iterator[tuple[Any, Any]]:
    """n tagged sentences, each with the type of the last name that was put into it.

    A word that the model does not know is replaced too, so that no copy can make it public.
    """
    spelling, rng = cast(Spelling, old.model.featurizer(Spelling)), np.random.default_rng(0)
    known, key = spelling.vocabulary.numbers, spelling.tokenizer.key
    excluded = {key(token) for token, is_marked in chain(*templates) if is_marked}
    if not (n and (words := [word for word in known if word not in excluded])):
        return

    def like(token: str) -> str:
        word = words[int(len(words) * rng.random() ** 2)]  # favours frequent words
        return word.title() if token.istitle() else word.upper() if token.isupper() else word

    sentences, starts = [], []
    for template in islice(cycle(templates), n):
        sentence: list[str] = []
        for is_marked, run in groupby(template, lambda pair: pair[1]):
            tokens = [token for token, _ in run]
            if is_marked:
                start = len(sentence)
                sentence += map(like, tokens[:1] * rng.integers(1, 3))
            else:
                sentence += (token if key(token) in known else like(token) for token in tokens)
        sentences.append(sentence)
        starts.append(start)
    tagged = old.tags(Sequences(Kind.TOKENS, sentences))
    for sentence, tags, start in zip(sentences, tagged, starts, strict=True):
        yield old.model.head.tagset.type_of(tags[start]), (sentence, tags)
