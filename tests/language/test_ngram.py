import math
from collections import Counter, defaultdict

import joblib
import numpy as np
import pytest

from skrnn.datasets import fetch_ptb
from skrnn.language import NGramLanguageModel
from tests.language.texts import zipf_lines

SMOOTHINGS = ["kneser_ney", "witten_bell", "additive", "mle"]
SONG = ["we are here", "here we are", "we do not sing old songs"]
TRAIN, TEST = zipf_lines(400, 150), zipf_lines(30, 170, seed=1)


def probability(model, token, context):
    return model.predict_proba([context])[0, model.classes_.tolist().index(token)]


def test_the_textbook_bigrams():
    model = NGramLanguageModel(order=2, smoothing="mle").fit(SONG)
    for token, context, expected in [
        ("we", "", 2 / 3),
        ("here", "", 1 / 3),
        ("are", "we", 2 / 3),
        ("do", "we", 1 / 3),
        ("here", "are", 1 / 2),
        ("</s>", "here", 1 / 2),
    ]:
        assert probability(model, token, context) == pytest.approx(expected, rel=1e-12)
    assert np.exp(model.score_samples(["we are here"])) == pytest.approx([2 / 3 * 2 / 3 / 2 / 2])
    assert model.perplexity(["we are here"]) == pytest.approx(9 ** (1 / 4))

    model.partial_fit(["we do sing"])
    assert probability(model, "we", "") == pytest.approx(3 / 4)
    assert probability(model, "do", "we") == pytest.approx(1 / 2)


class ByTheBook:
    """Chen & Goodman's formulas, over dicts of tuples."""

    def __init__(self, lines, order, smoothing, prune):
        self.order, self.smoothing, self.prune = order, smoothing, prune
        self.counts, self.kept = Counter(), {}
        for line in lines:
            tokens = ("<s>", *line.split(), "</s>")
            for stop in range(2, len(tokens) + 1):
                self.counts.update(tokens[at:stop] for at in range(max(stop - order, 0), stop))
        self.words = {gram[0] for gram in self.counts if len(gram) == 1} | {"<unk>"}
        predecessors = Counter(gram[1:] for gram in self.counts)
        self.followers, self.counts_of_counts = defaultdict(dict), Counter()
        for gram, count in self.counts.items():
            if smoothing == "kneser_ney" and len(gram) < order and gram[0] != "<s>":
                count = predecessors[gram]
            self.followers[gram[:-1]][gram[-1]] = count
            self.counts_of_counts[len(gram), count] += 1

    def discount(self, order, count):
        n, count = [self.counts_of_counts[order, c] for c in range(5)], min(count, 3)
        y = n[1] / (n[1] + 2 * n[2])
        return count - (count + 1) * y * n[count + 1] / n[count]

    def p(self, word, context):
        followers = self.followers[context]
        count, total = followers.get(word, 0), sum(followers.values())
        if self.smoothing == "additive":
            return (count + 0.3) / (total + 0.3 * len(self.words))
        lower = self.p(word, context[1:]) if context else 1 / len(self.words)
        if not total:
            return lower
        if self.smoothing == "mle":
            return count / total
        if self.smoothing == "witten_bell":
            return (count + len(followers) * lower) / (total + len(followers))
        if context not in self.kept:
            self.kept[context] = {
                each: c - self.discount(len(context) + 1, c)
                for each, c in followers.items()
                if not context or self.counts[(*context, each)] > self.prune
            }
        kept = self.kept[context]
        return (kept.get(word, 0) + (total - sum(kept.values())) * lower) / total

    def probabilities(self, line):
        known = (word if word in self.words else "<unk>" for word in line.split())
        tokens = ("<s>", *known, "</s>")
        positions = range(1, len(tokens))
        return [self.p(tokens[i], tokens[max(i - self.order + 1, 0) : i]) for i in positions]


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize(
    ("smoothing", "prune"), [*((each, 0) for each in SMOOTHINGS), ("kneser_ney", 2)]
)
def test_matches_the_formulas(order, smoothing, prune):
    model = NGramLanguageModel(order=order, smoothing=smoothing, alpha=0.3, prune=prune).fit(TRAIN)
    book = ByTheBook(TRAIN, order, smoothing, prune)
    for line, log_probs in zip(TEST, model.token_log_probs(TEST), strict=True):
        np.testing.assert_allclose(np.exp(log_probs), book.probabilities(line), rtol=1e-9)


def test_too_little_text_gets_the_fallback_discounts():
    """Unigrams: a, b and the end each follow one symbol, keep 0.5 of 3, and share 1.5 among 4."""
    model = NGramLanguageModel(order=2).fit(["a b", "a b"])
    assert probability(model, "b", "a") == pytest.approx(1 / 2 + 1 / 2 * (0.5 / 3 + 0.5 / 4))


@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize(
    ("X", "parameters"),
    [
        (["a b", "a b"], {"order": 5}),
        (["a"], {"order": 9}),
        (SONG, {"order": 6, "analyzer": "char"}),
        (TRAIN, {"max_vocab": 5}),
        (TRAIN, {"order": 4, "prune": [0, 0, 1]}),
        (SONG, {"prune": 99}),
        (SONG, {"vocabulary": ["we", "<unk>", "unseen", "</s>"]}),
    ],
)
def test_every_distribution_sums_to_one(X, parameters, smoothing):
    model = NGramLanguageModel(smoothing=smoothing, **parameters).fit(X)
    separator = "" if model.analyzer == "char" else " "
    for context in ["", X[0], X[0][:2], "? ?", f"? {X[0]}"]:
        longer = [separator.join([context, token]) for token in ["?", *model.vocabulary_]]
        ended, *others = model.token_log_probs([context, *longer])
        assert np.exp([ended[-1], *(row[-2] for row in others)]).sum() == pytest.approx(1)
    if smoothing != "mle":
        assert np.isfinite(model.perplexity(["? a"]))


def test_maximum_likelihood_finds_the_unseen_impossible_and_still_answers():
    model = NGramLanguageModel(smoothing="mle").fit(SONG)
    assert model.perplexity(["we sing"]) == math.inf
    assert model.rerank(["we sing", "we are here"]).tolist() == [1, 0]
    assert model.rerank(["we sing", "we are here"], scores=[1, 0], lm_weight=0).tolist() == [0, 1]
    assert model.predict(["old songs"]).tolist() == ["we"]


def test_pruning_keeps_only_the_ngrams_seen_more_often():
    counts = ByTheBook(TRAIN, 4, "mle", 0).counts
    limits = {1: 0, 2: 0, 3: 1, 4: 1}
    kept = Counter(len(gram) for gram, count in counts.items() if count > limits[len(gram)])
    model = NGramLanguageModel(order=4, prune=[0, 0, 1]).fit(TRAIN)
    assert model.n_ngrams_ == [kept[1] + 1, kept[2], kept[3], kept[4]]  # 1 for "<unk>"


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"order": 1},
        {"min_count": 3},
        {"max_vocab": 10, "prune": 1},
        {"vocabulary": ["w9", "x"]},
    ],
)
def test_partial_fit_equals_one_fit(parameters):
    whole = NGramLanguageModel(**parameters).fit(TRAIN)
    parts = NGramLanguageModel(**parameters)
    for chunk in [TRAIN[:20], TRAIN[20:21], TRAIN[21:]]:
        parts.partial_fit(chunk)
    assert parts.classes_.tolist() == whole.classes_.tolist()
    np.testing.assert_array_equal(parts.score_samples(TEST), whole.score_samples(TEST))


def test_counts_add_up_past_the_width_that_they_were_stored_in(tmp_path):
    model = NGramLanguageModel(order=2, smoothing="mle").fit(["a"] * 200 + ["b"] * 100)
    joblib.dump(model, tmp_path / "model")
    model = joblib.load(tmp_path / "model", mmap_mode="r").partial_fit(["a"] * 200)
    assert probability(model, "a", "") == pytest.approx(0.8)


def test_a_capped_vocabulary_is_the_text_with_unknowns_written_in():
    capped = NGramLanguageModel(max_vocab=10).fit(TRAIN)
    written = [[w if w in capped.vocabulary_ else "<unk>" for w in line.split()] for line in TRAIN]
    plain = NGramLanguageModel().fit(map(" ".join, written))
    np.testing.assert_array_equal(capped.score_samples(TEST), plain.score_samples(TEST))


def test_shards_threads_and_the_hash_table_change_nothing(monkeypatch):
    model = NGramLanguageModel(order=4).fit(TRAIN)
    X = zipf_lines(600, 170, seed=2)
    expected = np.concatenate([model.score_samples(X[i : i + 50]) for i in range(0, 600, 50)])
    monkeypatch.setattr("skrnn.language._ngram.counts._SHARD_SIZE", 50)
    sharded = NGramLanguageModel(order=4, n_jobs=2).fit(TRAIN)
    np.testing.assert_array_equal(sharded.score_samples(X), expected)


@pytest.mark.parametrize(
    "parameters",
    [{"order": 0}, {"smoothing": "kn"}, {"alpha": 0}, {"prune": [1, 1]}, {"prune": [0, 2, 1]}],
)
def test_a_bad_parameter_is_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        NGramLanguageModel(**parameters).fit(SONG)


def test_partial_fit_refuses_another_order():
    model = NGramLanguageModel().fit(SONG).set_params(order=2)
    with pytest.raises(ValueError, match="order was 3"):
        model.partial_fit(SONG)


@pytest.mark.parametrize(("order", "kenlm_perplexity"), [(3, 148.28), (5, 141.19)])
def test_penn_treebank_perplexity_is_kenlms(data_dir, order, kenlm_perplexity):
    model = NGramLanguageModel(order=order).fit(fetch_ptb("train"))
    assert model.perplexity(fetch_ptb("test")) == pytest.approx(kenlm_perplexity, abs=0.05)
