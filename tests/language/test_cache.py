"""The continuous cache of RNNLanguageModel."""

import copy
import pickle

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.frozen import FrozenEstimator

from skrnn.language import InterpolatedLanguageModel, NGramLanguageModel
from tests.language.texts import sentences, small_rnn

LINES = sentences(60)
ROWS = [" ".join(LINES[:9]), "the cat", "", " ".join(LINES[9:13]) + " zebra sees zebra"]


def documents(n, seed):
    """Each repeats three names of twenty, which a network this small cannot remember."""
    rng = np.random.default_rng(seed)
    names = (rng.choice(rng.choice(20, 3, replace=False), 20) for _ in range(n))
    return [" ".join(f"ask name{i}" for i in own) for own in names]


@pytest.fixture(scope="module")
def plain():
    return small_rnn(hidden_size=8, embedding_size=8).fit(LINES)


def with_cache(model, size):
    return copy.copy(model).set_params(cache_size=size)


@pytest.mark.parametrize("size", [1, 5, 500])
def test_scores_follow_the_equations_across_windows_and_blocks(plain, size, monkeypatch):
    expected = []
    for row in ROWS:
        first = plain.start([""]).arrays["output"]
        h = np.vstack([first, plain.hidden_states([row])[0]])
        h /= np.linalg.norm(h, axis=1, keepdims=True)
        x, of_network = np.array([*row.split(), "</s>"]), np.exp(plain.token_log_probs([row])[0])
        expected.append(of_network[0])
        for t in range(1, len(x)):
            cached = slice(max(t - size, 0), t)
            of_cache = softmax(8 * h[cached] @ h[t]) @ (x[cached] == x[t])
            expected.append(0.9 * of_network[t] + 0.1 * of_cache)

    monkeypatch.setattr("skrnn.language._rnn.model._SCORING_TOKENS", 21)
    monkeypatch.setattr("skrnn.language._rnn.model._SCORING_ROWS", 3)
    monkeypatch.setattr("skrnn.language._rnn.cache._BLOCK_STEPS", 4)
    scores = np.concatenate(with_cache(plain, size).token_log_probs(ROWS))
    np.testing.assert_allclose(scores, np.log(expected), atol=1e-5)


@pytest.mark.parametrize("size", [1, 5, 500])
@pytest.mark.parametrize("n_in_prompt", [0, 3, 12])
def test_steps_give_the_scores_and_distributions_that_sum_to_one(plain, size, n_in_prompt):
    model, words = with_cache(plain, size), ROWS[-1].split()
    scores = model.token_log_probs([ROWS[-1]])[0]
    state = model.start(["the dog", " ".join(words[:n_in_prompt])])[1]
    for word, score in list(zip([*words, "</s>"], scores, strict=True))[n_in_prompt:]:
        (log_probs,) = model.next_log_probs(state)
        column = model.vocabulary_.get(word, int(word != "</s>"))
        (stepped,), state = model.step(state, [word])
        assert np.exp(log_probs).sum() == pytest.approx(1)
        assert [stepped, log_probs[column]] == pytest.approx([score, score], abs=1e-5)


def test_no_score_depends_on_a_later_token(plain):
    model, words = with_cache(plain, 500), ROWS[0].split()
    scores = model.token_log_probs([ROWS[0]])[0]
    for n in range(1, len(words)):
        other = model.token_log_probs([" ".join(words[:n] + ["cat"] * 5)])[0]
        np.testing.assert_allclose(other[:n], scores[:n], atol=1e-5)


def test_fit_tunes_the_cache_to_text_that_repeats_itself():
    new = documents(20, seed=2)
    model = small_rnn(cache_size=50, max_iter=3).fit(documents(60, 0), X_val=documents(20, 1))
    untuned = small_rnn(max_iter=3).fit(documents(60, 0), X_val=documents(20, 1))
    assert model.cache_weight_ > 0.5
    assert (untuned.cache_sharpness_, untuned.cache_weight_) == (8, 0.1)
    assert model.perplexity(new) < 0.9 * with_cache(untuned, 50).perplexity(new)
    assert with_cache(model, 0).score(new) == untuned.score(new)
    assert pickle.loads(pickle.dumps(model)).score(new) == model.score(new)

    weight = model.cache_weight_
    assert model.partial_fit(new).cache_weight_ == weight
    assert model.set_params(early_stopping=False).fit(new).cache_weight_ == 0.1


def test_a_token_outside_the_cache_stays_possible_after_tuning_on_one_word():
    model = small_rnn(cache_size=9).fit(LINES, X_val=["cat " * 400])
    assert model.cache_weight_ == 0.9
    assert np.isfinite(model.score(LINES))


def test_a_mixture_uses_its_members_cache(plain):
    cached = with_cache(plain, 20)
    members = [("rnn", FrozenEstimator(cached)), ("ngram", NGramLanguageModel())]
    mixture = InterpolatedLanguageModel(members, weights=[1, 0]).fit(LINES)
    assert mixture.score(ROWS) == cached.score(ROWS) != plain.score(ROWS)
    np.testing.assert_allclose(mixture.predict_proba(ROWS), cached.predict_proba(ROWS))


def test_a_bad_size_is_refused_after_fit_and_so_is_a_state_of_another_size(plain):
    with pytest.raises(ValueError, match="cache_size"):
        with_cache(plain, -1).score(LINES)
    with pytest.raises(ValueError, match="another model"):
        with_cache(plain, 5).step(plain.start([""]), ["the"])
