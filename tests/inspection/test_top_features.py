import pickle

import numpy as np
import pytest

from skrnn import LexiconRNNClassifier, RNNRegressor, RNNSentimentClassifier
from skrnn.inspection import top_features
from tests.support.corpora import BAD, GOOD, reviews

X, y = reviews(80)
SMALL = {"hidden_size": 8, "embedding_size": 8, "max_iter": 10, "random_state": 0}


@pytest.fixture(scope="module")
def model():
    return RNNSentimentClassifier(**SMALL).fit(X, y)


def test_without_texts_a_words_score_is_what_it_adds_to_an_empty_text(model):
    best = top_features(model, len(GOOD))
    assert (set(best["pos"].tokens), set(best["neg"].tokens)) == (set(GOOD), set(BAD))
    empty, *alone = model.decision_function(["", *best["pos"].tokens])
    assert best["pos"].scores == pytest.approx(np.array(alone) - empty, abs=1e-5)
    assert pickle.loads(pickle.dumps(best)) == best
    assert best._repr_html_().count("<p") == 2


def test_with_texts_it_is_the_mean_fall_without_it_and_less_if_rare(model):
    texts = ["a DULL dull plot", "the film is dull", "the plot"]
    falls = model.decision_function(["a plot", "the film is"]) - model.decision_function(texts[:2])
    assert top_features(model, 1, texts)["neg"] == [("dull", pytest.approx(falls.mean() * 2 / 5))]


def test_an_ngram_is_listed_where_it_says_more_than_its_words():
    wired = LexiconRNNClassifier(positive=["top notch", "fine"], negative=["dull"]).fit()
    texts = ["a top notch plot", "top notch acting", "a fine plot", "a fine plot"]
    texts += [f"{word} {i}" for word in ("top", "notch") for i in range(4)]
    assert set(top_features(wired, X=texts)[1].tokens) == {"top notch", "fine", "top", "notch"}
    assert "top notch" not in top_features(wired, X=texts, max_length=1)[1].tokens
    assert set(top_features(wired)[1].tokens) == {"top notch", "fine"}


def test_a_regressor_has_words_that_raise_its_output_and_words_that_lower_it():
    regressor = RNNRegressor(**SMALL | {"max_iter": 30}).fit(X, np.equal(y, "pos") * 10.0)
    for texts in (None, X):
        (raises,), (lowers,) = (
            top_features(regressor, 1, texts, max_length=1, against=a)[0] for a in (False, True)
        )
        assert (raises.token in GOOD, lowers.token in BAD) == (True, True)
        assert lowers.score < 0 < raises.score


def test_ids_are_ranked_as_words_are():
    ids = [[1, 2 + i % 2, 4 + i % 3] for i in range(30)]
    model = RNNSentimentClassifier(**SMALL, input_type="tokens").fit(ids, np.arange(30) % 2)
    for given in (None, ids):
        assert top_features(model, 1, given, max_length=1)[1].tokens == [3]


def test_texts_with_no_words_give_no_features(model):
    assert top_features(model, 3, ["", " "]) == {"neg": [], "pos": []}


def test_texts_in_the_place_of_n_are_refused(model):
    with pytest.raises(ValueError, match=r"\bn\b.* must be"):
        top_features(model, X)


def test_an_ngram_that_occurs_once_or_has_punctuation_is_not_listed():
    wired = LexiconRNNClassifier(positive=["top notch", "yes!", "first rate"]).fit()
    texts = ["top notch", "yes!"] * 2 + ["first rate"]
    words = "top", "notch", "yes", "!", "first", "rate"
    texts += [f"{word} {i}" for word in words for i in range(9)]
    ngrams = [phrase for phrase in top_features(wired, X=texts)[1].tokens if " " in phrase]
    assert ngrams == ["top notch"]
