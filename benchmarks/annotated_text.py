"""The tagger on text as people hold it: raw strings, whole documents, and tags that are missing.

Scores are exact span F1 on the test sets, with the defaults. Times are CPU time.
"""

import re
import time
import warnings
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import Self

import numpy as np
from crfsuite_peer import CRFsuiteTagger
from reporting import print_machine, print_table, verdict

from skrnn import BiRNNSequenceTagger
from skrnn.datasets import fetch_conll2003, fetch_restaurants8k
from skrnn.metrics import span_f1_score
from skrnn.text import spans_to_tags, tags_to_spans

Offsets = list[tuple[int, int, str]]
Tokenize = Callable[[str], list[tuple[str, int, int]]]


def letters_and_digits(text: str) -> list[tuple[str, int, int]]:
    return [(match[0], *match.span()) for match in re.finditer(r"[^\W\d]+|\d+|\S", text)]


class CRFsuiteOnText:
    """Of spans that overlap, it keeps the longest."""

    def __init__(self, tokenize: Tokenize) -> None:
        self.tokenize = tokenize

    def fit(self, texts: list[str], spans: list[Offsets]) -> Self:
        tags = list(map(self.tags, texts, spans))
        self.crf = CRFsuiteTagger(spans=True).fit(list(map(self.words, texts)), tags)
        return self

    def predict(self, texts: list[str]) -> list[Offsets]:
        predicted = self.crf.predict(list(map(self.words, texts)))
        bounds = ([token[1:] for token in self.tokenize(text)] for text in texts)
        return list(map(in_characters, predicted, bounds))

    def words(self, text: str) -> list[str]:
        return [word for word, _, _ in self.tokenize(text)]

    def tags(self, text: str, spans: Offsets) -> list[str]:
        tokens, kept, taken = self.tokenize(text), [], set()
        for start, end, label in sorted(spans, key=lambda span: span[0] - span[1]):
            own = [i for i, (_, first, last) in enumerate(tokens) if last > start and first < end]
            if own and taken.isdisjoint(own):
                taken.update(own)
                kept.append((label, own[0], own[-1] + 1))
        return spans_to_tags(kept, len(tokens))


def in_characters(tags: list[str], bounds: list[tuple[int, int]]) -> Offsets:
    return [(bounds[s.start][0], bounds[s.end - 1][1], s.label) for s in tags_to_spans(tags)]


def joined(sentences: list[list[str]], tags: list[list[str]], joint: str) -> tuple[str, Offsets]:
    """The sentences as one text, with a space between tokens, and its spans."""
    spans, first = [], 0
    for tokens, row in zip(sentences, tags, strict=True):
        starts = list(accumulate((len(token) + 1 for token in tokens), initial=first))
        spans += in_characters(row, [(i, i + len(t)) for i, t in zip(starts, tokens, strict=False)])
        first = starts[-1]
    return joint.join(map(" ".join, sentences)), spans


def fit_and_score(model, train: tuple, test: tuple) -> tuple[float, float]:
    start = time.process_time()
    model.fit(*train)
    seconds = time.process_time() - start
    return 100 * span_f1_score(test[1], model.predict(test[0])), seconds


def row(data: str, model: str, f1: float, seconds: float = 0, goal: float = 0) -> list[str]:
    target = f"{goal:.1f} {verdict(f1 >= goal)}" if goal else ""
    return [data, model, f"{f1:.2f}", f"{seconds:.0f}" if seconds else "", target]


def restaurants() -> Iterator[list[str]]:
    data = fetch_restaurants8k("train"), fetch_restaurants8k("test")
    peer, seconds = fit_and_score(CRFsuiteOnText(letters_and_digits), *data)
    yield row("Restaurants-8k", "CRFsuite, on runs of letters and of digits", peer, seconds)
    taggers = [BiRNNSequenceTagger(random_state=seed) for seed in range(3)]
    ours = np.mean([fit_and_score(tagger, *data) for tagger in taggers], axis=0)
    yield row("Restaurants-8k", "skrnn, mean of 3 seeds", *ours, goal=peer + 1)
    on_our_tokens = fit_and_score(CRFsuiteOnText(taggers[0].tokenize), *data)
    yield row("Restaurants-8k", "CRFsuite, on skrnn's tokens", *on_our_tokens)
    yield row("Restaurants-8k", "skrnn again, held to that", ours[0], goal=on_our_tokens[0] + 1)


def conll() -> Iterator[list[str]]:
    (X, y), test = fetch_conll2003("train"), fetch_conll2003("test")
    tagger = BiRNNSequenceTagger(random_state=0)
    on_tokens, seconds = fit_and_score(tagger, (X, y), test)
    yield row("CoNLL-2003", "on tokens", on_tokens, seconds)

    strings = [joined([tokens], [tags], " ") for tokens, tags in zip(*test, strict=True)]
    for label, analyzer, texts, goal in [
        ("a string a sentence", "auto", strings, on_tokens - 1.5),
        ('the same, with analyzer="word"', "word", strings, 0),
        ("one document, a line a sentence", "auto", [joined(*test, "\n")], 0),
        ("one document, on one line", "auto", [joined(*test, " ")], 0),
    ]:
        f1 = 100 * tagger.set_params(analyzer=analyzer).score(*zip(*texts, strict=True))
        yield row("CoNLL-2003", label, f1, goal=goal)

    rng = np.random.default_rng(0)
    partial = [[None if rng.random() < 1 / 3 else tag for tag in tags] for tags in y]
    result = fit_and_score(BiRNNSequenceTagger(random_state=0), (X, partial), test)
    yield row("CoNLL-2003", "a third of the training tags unknown", *result, goal=on_tokens - 3)


def main() -> None:
    warnings.filterwarnings("ignore", ".* spans did not align with the tokens")
    print_machine()
    rows = (each for part in (restaurants, conll) for each in part())
    print_table(["data", "model", "F1", "fit seconds", "target"], rows)


if __name__ == "__main__":
    main()
