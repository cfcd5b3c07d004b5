"""The linear model that a classifier averages with its network."""

import numpy as np
import pytest
from sklearn.base import clone

from skrnn import RNNSentimentClassifier
from skrnn._core.estimator import fitted_model
from skrnn._linear.char_ngrams import CharNgrams, features_of
from tests.support.corpora import reviews
from tests.support.parts import part_of

TINY = RNNSentimentClassifier(hidden_size=1, embedding_size=1, random_state=0)


def linear(model):
    return part_of(model, CharNgrams)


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


def test_the_logits_are_the_weighted_mean_of_the_networks_and_the_linear_models():
    model = clone(TINY).fit(*reviews(60))
    part, words = linear(model), ["a", "dullish", "plot", "plot"]
    idf = (1 + np.log((1 + part.n_rows) / (1 + part.frequencies.clip(max=part.n_rows)))) / 12
    rows = [part.features.numbers.get(name) for word in words for name in features_of(word)]
    own = sum(idf[row] * part.weights[row].astype(float) for row in rows if row is not None) / 2
    text, parts, weight = [" ".join(words)], fitted_model(model), model.blend_["linear"]
    network = parts.run(parts.read(model, text), parts.layers, "rows", 1).values[0]
    assert 0.2 < weight <= 0.5
    assert model.blend_["network"] == pytest.approx(1 - weight)
    expected = np.diff((1 - weight) * network + weight * own)
    assert model.decision_function(text) == pytest.approx(expected, abs=1e-5)


def test_it_has_no_say_where_the_words_tell_nothing():
    rng = np.random.default_rng(0)
    ids, noise = rng.integers(300, size=(1000, 10)), rng.integers(2, size=1000)
    model = clone(TINY).set_params(input_type="tokens", max_iter=1)
    assert model.fit(ids, noise).blend_["linear"] < 0.04
    assert model.fit(ids, np.median(ids, axis=1) > 150).blend_["linear"] > 0.2


def test_partial_fit_teaches_it_new_words_and_a_row_only_once():
    model = clone(TINY).fit(*reviews(60))
    more = ["a marvellous film", "an abysmal film"], ["pos", "neg"]
    once = linear(model.partial_fit(*more))
    assert np.diff(once.weights[once.features.numbers["vell"]]) > 0
    assert linear(model.partial_fit(*more)) is once
