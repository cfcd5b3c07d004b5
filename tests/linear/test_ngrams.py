"""The features of text that the linear model reads."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union

from skrnn import RNNSentimentClassifier
from skrnn._core.estimator import fitted_model
from skrnn._linear.ngrams import RUN_LENGTHS, word_features
from skrnn.datasets import fetch_banking77
from skrnn.text.hashing import BASE, hash_strings
from tests.support.corpora import reviews
from tests.support.parts import linear_scores

TINY = RNNSentimentClassifier(hidden_size=1, embedding_size=1, random_state=0)


def by_the_formula(string):
    value = 1
    for letter in string:
        value = (value * BASE + ord(letter)) % 2**32
    return value


def test_a_hash_is_the_polynomial_of_the_code_points():
    strings = ["", "a", "\0a", "naïve", "😀\ud800", "x" * 300]
    assert hash_strings(strings).tolist() == list(map(by_the_formula, strings))


def test_a_word_is_itself_and_its_runs_of_characters():
    def features(*words):
        return [sorted(row.tolist()) for row in word_features(words, RUN_LENGTHS, np.uint32)[0]]

    def hashes(*names):
        return sorted(map(by_the_formula, names))

    cat = hashes(" cat ", " c", "ca", "at", "t ", " ca", "cat", "at ", " cat", "cat ")
    assert features("cat", "a") == [cat, hashes(" a ", " a", "a ")]
    assert features(12345) == [hashes(" 12345 ")]
    assert len(features("ab" * 50_000)[0]) == 1


def test_the_middle_of_a_word_tells_its_class_among_many():
    rng = np.random.default_rng(0)

    def letters(n):
        return "".join(rng.choice(list("abcdefghijklmnopqrstuvwxyz"), n))

    # No word, stem or ending ever comes twice, so the lexicon and the embedding have nothing.
    roots, labels = [letters(7) for _ in range(30)], np.repeat(range(30), 4)
    X, new = ([f"{letters(5)}{roots[label]}{letters(4)}" for label in labels] for _ in "ab")
    assert clone(TINY).fit(X, labels).score(new, labels) > 0.95


def test_a_bigram_tells_what_its_words_do_not():
    X = [f"{i} {pair}" for i in range(10) for pair in ("dog bites man", "man bites dog")]
    model = clone(TINY).fit(X, [0, 1] * 10)
    scores = linear_scores(model, ["a dog bites man", "a man bites dog"])[0]
    assert scores.argmax(axis=1).tolist() == [0, 1]


def test_a_word_means_one_thing_in_one_column_and_another_in_the_next():
    words = [(f"the price of item {i}", f"the look of item {i}") for i in range(20)]
    table = pd.DataFrame([*words, *(pair[::-1] for pair in words)], columns=["pros", "cons"])
    y = np.repeat([0, 1], 20)
    assert (linear_scores(clone(TINY).fit(table, y), table)[0].argmax(axis=1) == y).all()


def test_a_text_said_twice_scores_about_as_it_does_once():
    model, text = clone(TINY).fit(*reviews(60)), "the plot is dull"
    once, often = linear_scores(model, [text, " ".join([text] * 50)])[0]
    np.testing.assert_allclose(often, once, rtol=0.2)


def test_partial_fit_teaches_it_new_words_and_a_row_only_once():
    model = clone(TINY).fit(*reviews(60))
    more = ["a marvellous film", "an abysmal film"], ["pos", "neg"]
    (once,) = fitted_model(model.partial_fit(*more)).linear_models
    marvel, abyss = np.diff(linear_scores(model, ["marvel", "abyss"])[0])
    assert marvel > abyss
    assert fitted_model(model.partial_fit(*more)).linear_models[0] is once


@pytest.mark.parametrize("per_class", [1, 3])
def test_with_very_few_rows_a_class_the_defaults_keep_up_with_tfidf(per_class, data_dir):
    X, y = fetch_banking77("train")
    rows = np.hstack([np.flatnonzero(y == label)[:per_class] for label in np.unique(y)])
    train, others = ([X[i] for i in rows], y[rows]), (X[7::9], y[7::9])
    features = make_union(
        TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2)),
        TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 5)),
    )
    peer = make_pipeline(features, LogisticRegression(C=10)).fit(*train).score(*others)
    assert RNNSentimentClassifier(random_state=0).fit(*train).score(*others) > peer - 0.02
