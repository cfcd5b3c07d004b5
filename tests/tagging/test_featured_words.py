import json

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

from skrnn.text import ContextualVectors, WordVectors
from tests.support.encoders import hashed_vectors
from tests.support.tagging import small
from tests.support.text_checks import assert_conforms_on

RNG = np.random.default_rng(0)
WORDS = ["".join(letters) for letters in RNG.choice(list("abcdef"), (200, 6))]
KINDS, IS_BOLD = RNG.integers(2, size=(2, 200))
VECTORS = WordVectors(WORDS, np.eye(2)[KINDS].repeat(4, axis=1))
PAIRS = [[(word, {"bold": bool(bold)})] for word, bold in zip(WORDS, IS_BOLD, strict=True)]
DICTS = [[{"word": word, **features}] for ((word, features),) in PAIRS]
TAGS = (2 * KINDS + IS_BOLD)[:, None].tolist()


@pytest.mark.parametrize("X", [PAIRS, json.loads(json.dumps(PAIRS)), DICTS])
def test_a_tag_may_depend_on_both_an_unseen_words_vector_and_its_features(X):
    assert small(embeddings=VECTORS).fit(X[:160], TAGS[:160]).score(X[160:], TAGS[160:]) > 0.9


def test_a_word_is_read_by_its_spelling_and_gives_a_span_its_text():
    X = [[(word.title() if kind else word, ["x"])] for word, kind in zip(WORDS, KINDS, strict=True)]
    y = [["B-N" if kind else "O"] for kind in KINDS]
    ((span,),) = small(max_iter=3).fit(X, y).predict_spans([[("Fade", {}), ("bead", {"new": 1})]])
    assert span.text == "Fade"


def test_without_embeddings_a_dict_is_features_alone():
    assert not hasattr(small(max_iter=1).fit(DICTS, TAGS), "vocabulary_")


@pytest.mark.parametrize("embeddings", [None, ContextualVectors(hashed_vectors)])
def test_conforms_and_works_in_a_search(embeddings):
    model, X, y = small(max_iter=2, embeddings=embeddings), PAIRS[:30], TAGS[:30]
    if embeddings is None:
        assert_conforms_on(model, X, y, "predict_proba")
    assert np.isfinite(GridSearchCV(model, {"crf": [False]}, cv=2).fit(X, y).best_score_)


def test_features_may_first_appear_in_a_later_call():
    model = small().partial_fit([[("a", {})]], [[0]], classes=[0, 1])
    for _ in range(30):
        model.partial_fit([[("a", {"bold": 1})], [("a", {})]], [[1], [0]])
    assert model.predict([[("a", {"bold": 1})], [("a", {})]]).tolist() == [[1], [0]]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (["a b"], r"\(word, features\) pairs"),
        ([[("a", {}), {"bold": 1}]], r"X\[0\]\[1\] is \{'bold': 1\}, where a \(word, features\)"),
        ([[("a", {"bold": None})]], r"X\[0\]\[0\], the feature 'bold' is None"),
    ],
)
def test_a_token_that_lacks_either_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        small(max_iter=1).fit(PAIRS[:9], TAGS[:9]).predict(X)
