"""The tagger with `lexicon`, beside CRFsuite with the same lists, on 200 sentences of CoNLL-2003.

Each figure is span F1, as the mean of three draws of the sentences, on the test split or, with
--quick, on the dev split. CRFsuite has its usual features and, for each list, the position in a
match: in any case and as written, at the token and at its two neighbours.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
from crfsuite_peer import features
from local_data import glove_path
from reporting import print_machine, print_table, print_targets
from sklearn_crfsuite import CRF
from threadpoolctl import threadpool_limits

from skrnn import BiRNNSequenceTagger
from skrnn.datasets import fetch_conll2003
from skrnn.io import read_word_vectors
from skrnn.metrics import span_f1_score
from skrnn.text import spans_to_tags, tags_to_spans

N_SENTENCES, SEEDS, LONGEST, MAX_COST = 200, range(3), 10, 1.0
NONE, REST, OWN, USELESS = "none", "the other sentences' names", "the 200's names", "random words"
Lexicon = dict[str, list[str]]


def names_in(X: list, y: list) -> Lexicon:
    """With repeats, so that the list alone can give a name its commonest type."""
    lexicon = defaultdict(list)
    for tokens, tags in zip(X, y, strict=True):
        for label, start, end, *_ in tags_to_spans(tags):
            lexicon[label].append(" ".join(tokens[start:end]))
    return dict(sorted(lexicon.items()))


class Matcher:
    """The leftmost longest matches, which as predictions are the score of the lists alone."""

    def __init__(self, lexicon: Lexicon, spelling=str) -> None:
        self.spelling, self.keys = spelling, defaultdict(Counter)
        for key, names in lexicon.items():
            for name in names:
                self.keys[spelling(name)][key] += 1

    def matches(self, tokens: list[str]) -> Iterator[tuple[Counter, int, int]]:
        free = 0
        for start in range(len(tokens)):
            for end in range(min(start + LONGEST, len(tokens)), start, -1):
                keys = self.keys.get(self.spelling(" ".join(tokens[start:end])))
                if keys and start >= free:
                    yield keys, start, (free := end)

    def tags(self, tokens: list[str]) -> list[str]:
        spans = [(keys.most_common(1)[0][0], *where) for keys, *where in self.matches(tokens)]
        return spans_to_tags(spans, len(tokens))


def crfsuite(lexicon: Lexicon, X: list, y: list, X_test: list) -> list:
    matchers = {"exact": Matcher(lexicon), "lower": Matcher(lexicon, str.lower)}

    def with_matches(tokens: list[str]) -> list[dict]:
        rows = features(tokens)
        for case, matcher in matchers.items():
            for keys, start, end in matcher.matches(tokens):
                for i in range(start, end):
                    for j in range(max(i - 1, 0), min(i + 2, len(tokens))):
                        names = [f"{case} {key} {i - j}" for key in keys]
                        names += [f"{name} {i == start} {i == end - 1}" for name in names]
                        rows[j] |= dict.fromkeys(names, 1.0)
        return rows

    y = [spans_to_tags(tags_to_spans(tags), len(tags)) for tags in y]
    crf = CRF(c1=0.05, c2=0.05, max_iterations=100).fit(list(map(with_matches, X)), y)
    return [crf.predict_single(with_matches(tokens)) for tokens in X_test]


def measure(seed: int, pool: tuple, test: tuple, vectors) -> dict[str, list[float]]:
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(pool[0]))
    train, rest = (
        [[part[i] for i in rows] for part in pool] for rows in np.split(order, [N_SENTENCES])
    )
    words = rng.permutation(sorted({word for tokens in rest[0] for word in tokens})).tolist()
    useless = {str(k): words[k::16] for k in range(4)}
    lexicons = {NONE: {}, REST: names_in(*rest), OWN: names_in(*train), USELESS: useless}
    scores = {}
    for name, lexicon in lexicons.items():
        ours, with_vectors = (
            BiRNNSequenceTagger(lexicon=lexicon, embeddings=each, random_state=seed).fit(*train)
            for each in (None, vectors)
        )
        predictions = [
            ours.predict(test[0]),
            crfsuite(lexicon, *train, test[0]),
            list(map(Matcher(lexicon).tags, test[0])),
            with_vectors.predict(test[0]),
        ]
        scores[name] = [100 * span_f1_score(test[1], each) for each in predictions]
    return scores


def main(quick: bool) -> None:
    given = fetch_conll2003("train"), fetch_conll2003("dev" if quick else "test")
    draws = [measure(seed, *given, read_word_vectors(glove_path())) for seed in SEEDS]
    f1 = {name: np.mean([draw[name] for draw in draws], axis=0) for name in draws[0]}
    header = ["lists", "skrnn", "CRFsuite", "the lists alone", "skrnn with GloVe"]
    print_table(header, ([name, *(f"{each:.1f}" for each in row)] for name, row in f1.items()))
    print_targets(
        [
            ("with the other sentences' names, at least CRFsuite's F1", f1[REST][0] >= f1[REST][1]),
            ("with only the 200's names, no worse than with none", f1[OWN][0] >= f1[NONE][0]),
            (f"random words cost under {MAX_COST} point", f1[USELESS][0] > f1[NONE][0] - MAX_COST),
        ]
    )


if __name__ == "__main__":
    print_machine()
    with threadpool_limits(1):
        main("--quick" in sys.argv)
