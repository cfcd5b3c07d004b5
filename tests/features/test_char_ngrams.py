"""The linear model that a classifier averages with its network."""

import numpy as np
import pytest
from sklearn.base import clone

from skrnn import RNNSentimentClassifier
from skrnn._core.estimator import fitted_model
from skrnn._linear.char_ngrams import features_of
from tests.support.corpora import reviews

TINY = RNNSentimentClassifier(hidden_size=1, embedding_size=1, random_state=0)


def linear(model):
    return fitted_model(model).featurizers[-2]


def test_a_token_is_itself_and_its_runs_of_four():
    assert features_of("card") == [" card ", " car", "card", "ard "]
    assert [features_of(token) for token in ("to", 12345)] == [[" to "], [" 12345 "]]
    assert len(features_of("ab" * 50_000)) == 1


def test_the_middle_of_a_word_tells_its_class_among_many():
    rng = np.random.default_rng(0)

    def letters(n):
        return "".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), n))

    # No word, stem or ending ever comes twice, so the lexicon and the embedding have nothing.
    roots, labels = [letters(7) for _ in range(30)], np.repeat(range(30), 4)
    X, new = ([f"{letters(5)}{roots[label]}{letters(4)}" for label in labels] for _ in "ab")
    assert clone(TINY).fit(X, labels).score(new, labels) > 0.95


def test_the_logits_are_the_weighted_mean_of_the_networks_and_the_linear_models(monkeypatch):
    model = clone(TINY).fit(*reviews(60))
    part, words = linear(model), ["a", "dullish", "plot", "plot"]
    idf = (1 + np.log((1 + part.n_rows) / (1 + part.frequencies.clip(max=part.n_rows)))) / 12
    rows = [part.features.numbers.get(name) for word in words for name in features_of(word)]
    own = sum(idf[row] * part.weights[row].astype(float) for row in rows if row is not None) / 2
    blended, share = model.decision_function([" ".join(words)]), part.share
    monkeypatch.setattr(type(part), "blended_with", lambda self, network: network)
    del vars(fitted_model(model))["layers"]
    network = model.decision_function([" ".join(words)])
    assert 0.2 < share <= 0.5
    assert blended == pytest.approx((1 - share) * network + share * np.diff(own), abs=1e-5)


def test_it_has_no_say_where_the_words_tell_nothing():
    rng = np.random.default_rng(0)
    ids, noise = rng.integers(300, size=(1000, 10)), rng.integers(2, size=1000)
    model = clone(TINY).set_params(input_type="tokens", max_iter=1)
    assert linear(model.fit(ids, noise)).share < 0.04
    assert linear(model.fit(ids, np.median(ids, axis=1) > 150)).share > 0.2


def test_partial_fit_teaches_it_new_words_and_a_row_only_once():
    model = clone(TINY).fit(*reviews(60))
    more = ["a marvellous film", "an abysmal film"], ["pos", "neg"]
    once = linear(model.partial_fit(*more))
    assert np.diff(once.weights[once.features.numbers["vell"]]) > 0
    assert linear(model.partial_fit(*more)) is once
