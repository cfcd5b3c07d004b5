"""The learned lexicon, and the user's own."""

import pickle

import numpy as np
import pytest

from skrnn import RNNSentimentClassifier
from skrnn._core import search
from skrnn._core.estimator import fitted_model
from skrnn._features.text import ngram_counts, rare_tokens
from skrnn._features.text.learned_lexicon import LearnedLexicon
from skrnn._linear import ngrams
from skrnn._persistence.parts import from_state, to_state
from tests.support.corpora import BAD, GOOD, reviews
from tests.support.parts import part_of, rows_of

X, y = reviews(60)
SCORES = dict.fromkeys([*GOOD, "splendid"], 2) | dict.fromkeys([*BAD, "dire"], -1.5)


def small(**parameters):
    defaults = {"hidden_size": 3, "embedding_size": 3, "max_iter": 1, "random_state": 0}
    return RNNSentimentClassifier(**defaults | parameters)


def scores(model, texts, out_of_fold):
    """(tokens, kinds, classes), before they are centred."""
    lexicon = part_of(model, LearnedLexicon)
    lexicon = lexicon.out_of_fold() if out_of_fold else lexicon
    lookup = lexicon.transform(rows_of(model, texts), 1)["ngrams"]
    return lookup.table[lookup.index]


def test_a_score_is_the_naive_bayes_log_ratio_of_counts_by_row():
    model = small().fit(["good good film", "good plot", "bad film"], ["pos", "pos", "neg"])
    smoothing = ngram_counts.SMOOTHING * np.array([2, 4]) / 6  # each class's share of the unigrams
    for word, counts in {"good": [0, 2], "film": [1, 1], "new": [0, 0]}.items():
        in_neg, in_pos = (counts + smoothing) / smoothing
        assert np.diff(scores(model, [word], False)[0, 0]) == pytest.approx(np.log(in_pos / in_neg))


def test_ngrams_do_not_run_across_texts():
    model = small().fit(X, y)
    np.testing.assert_array_equal(
        scores(model, ["the", X[1]], False)[1:], scores(model, [X[1]], False)
    )


@pytest.mark.parametrize("passes", [0, 3], ids=["fit", "partial_fit"])
def test_a_row_reads_nothing_that_depends_on_its_own_label(passes):
    def read_by_first_row(labels):
        model = small().fit(X, labels) if not passes else small()
        for rows in [slice(0, 7), slice(7, 60)] * passes:
            model.partial_fit(X[rows], labels[rows], classes=["neg", "pos"])
        return scores(model, X[:1], True), scores(model, X[:1], False)

    out_of_fold, whole = zip(*map(read_by_first_row, [y, np.array(["pos", *y[1:]])]), strict=True)
    np.testing.assert_array_equal(*out_of_fold)
    assert not np.allclose(*whole)


def test_held_out_labels_are_counted_only_after_training():
    seen = []

    def scorer(estimator, texts, labels):
        seen.append(len(part_of(estimator, LearnedLexicon).counted) + len(labels))
        return 0.0

    model = small(early_stopping=True, scoring=scorer).fit(X, y)
    assert seen == [len(set(X))]
    np.testing.assert_allclose(scores(model, X, False), scores(small().fit(X, y), X, False))


def test_a_growing_lexicon_keeps_each_ngrams_trust():
    model = small().partial_fit(X[:6], y[:6], classes=["neg", "pos"]).partial_fit(X[6:9], y[6:9])
    before = model.weights_["learned_lexicon.trust"]
    model.set_params(learning_rate_init=1e-12).partial_fit(*reviews(400, seed=2))
    after, hashes = model.weights_["learned_lexicon.trust"], np.arange(10_000)
    assert before.any() and len(after) > len(before)
    np.testing.assert_allclose(after[hashes % len(after)], before[hashes % len(before)], atol=0.01)


def test_random_labels_cannot_be_read_from_the_lexicon_in_training():
    rng = np.random.default_rng(0)
    texts, labels = (
        rng.integers(10**6, size=(600, 4)).astype(str).tolist(),
        rng.integers(2, size=600),
    )
    model = small(vocabulary=["none of them"])
    for _ in range(4):
        model.partial_fit(texts, labels, classes=[0, 1])
    assert model.loss_curve_[-1] > 0.65


def test_rows_that_are_read_and_counted_in_shares_give_what_they_give_at_once(monkeypatch):
    whole = small().fit(X, y)
    monkeypatch.setattr("skrnn._preprocessing.text._TOKENS_PER_TASK", 30)
    monkeypatch.setattr("skrnn._features.text.learned_lexicon._TOKENS_PER_TASK", 5)
    in_shares = small().fit(X, y)
    assert in_shares.vocabulary_ == whole.vocabulary_
    np.testing.assert_allclose(scores(in_shares, X, True), scores(whole, X, True), rtol=1e-6)


def test_saved_counts_take_a_few_bytes_each_and_load_exactly():
    ids = np.random.default_rng(0).integers(300, size=(400, 30))
    model = small(input_type="tokens").fit(ids, np.arange(400) % 3)
    counts = part_of(model, LearnedLexicon).counts
    saved = pickle.dumps(to_state(counts))
    assert len(saved) < 6 * sum(each.table.nnz for each in counts)
    for before, after in zip(counts, from_state(pickle.loads(saved)), strict=True):
        np.testing.assert_array_equal(after.keys, before.keys, strict=True)
        np.testing.assert_array_equal(after.table.toarray(), before.table.toarray(), strict=True)


def test_a_second_pass_counts_nothing_again():
    model = small().partial_fit(X, y, classes=["neg", "pos"])
    once = scores(model, X, False)
    np.testing.assert_array_equal(scores(model.partial_fit(X[:9], y[:9]), X, False), once)


def test_the_cap_keeps_the_commonest(monkeypatch):
    monkeypatch.setattr(ngram_counts, "MAX_NGRAMS", 10)
    model = small().fit(X, y)
    assert {len(counts.keys) for counts in part_of(model, LearnedLexicon).counts} == {10}
    assert scores(model, ["the"], False)[0, 0].all()
    assert not scores(model, ["fine"], False)[0, 0].any()


def test_a_users_lexicon_covers_words_that_training_never_saw():
    model = small(lexicon=SCORES, learned_lexicon=False, max_iter=30).fit(X, y)
    assert model.predict(["a Splendid film", "a dire film"]).tolist() == ["pos", "neg"]


def test_a_users_lexicon_is_refused_with_ids_or_without_scores():
    with pytest.raises(ValueError, match=r"lexicon.*token ids"):
        small(lexicon=SCORES).fit([[1], [2, 3]], [0, 1])
    with pytest.raises(ValueError, match="dict of words to numbers"):
        small(lexicon=GOOD).fit(X, y)


def test_a_stream_of_new_words_stops_growing_at_the_caps(monkeypatch):
    monkeypatch.setattr(ngram_counts, "MAX_NGRAMS", 500)
    monkeypatch.setattr(search, "MAX_ROWS_REMEMBERED", 200)
    monkeypatch.setattr(ngrams, "MAX_FEATURES", 8000)
    monkeypatch.setattr(rare_tokens, "MAX_OCCURRENCES", 500)
    model, rng, sizes = small(max_vocab=300), np.random.default_rng(0), []
    for _ in range(12):
        words = rng.choice(list("abcdefghij"), (50, 8, 7)).view("U7")[..., 0]
        model.partial_fit(words.tolist(), rng.integers(2, size=50), classes=[0, 1])
        sizes.append(len(pickle.dumps(model)))
    assert sizes[0] < 0.9 * sizes[4]
    assert max(sizes[4:]) < 1.05 * sizes[4]  # fuller arrays compress a little less


def test_a_repeated_text_counts_as_only_a_few():
    texts, labels = [*X, "no comment"], [*y, "neg"]
    few, many = (small().fit(texts, labels, [1] * 60 + [n]) for n in (100, 100_000))
    np.testing.assert_array_equal(scores(many, X, False), scores(few, X, False))
    np.testing.assert_allclose(
        scores(many, X, False), scores(small().fit(X, y), X, False), atol=0.2
    )


@pytest.mark.parametrize("lowercase", [True, False])
@pytest.mark.parametrize(
    ("text", "signs"),
    [
        ("a Top-notch film", "0 0 0 + 0"),
        ("g\u00e9nial \u2764", "+ +"),
        ("not good good not", "0 - + 0"),
        ("not good at all", "0 0 0 +"),
    ],
)
def test_a_users_entries_are_split_and_normalised_as_the_text_is(text, signs, lowercase):
    lexicon = dict.fromkeys(["top-notch", "ge\u0301nial", "\u2764\ufe0f", "good"], 1)
    lexicon |= {"not good": -1, "not good at all": 1}
    model = small(lexicon=lexicon, lowercase=lowercase, learned_lexicon=False).fit(X, y)
    parts = fitted_model(model)
    positive, negative = parts.rnn_inputs(parts.read(model, [text]), None).values[:, -2:].T
    assert ["0+-"[int(sign)] for sign in np.sign(positive - negative)] == signs.split()


def test_an_entry_is_not_reduced_to_its_hyphen_by_stop_words():
    model = small(lexicon={"well-being": 1, "well-known": 1}, stop_words="english").fit(X, y)
    parts = fitted_model(model)
    inputs = parts.rnn_inputs(parts.read(model, ["x-ray well-known"]), None).values
    assert (inputs[:, 3] > 0).tolist() == [False] * 4 + [True]
