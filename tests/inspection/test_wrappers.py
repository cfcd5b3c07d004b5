import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skrnn import LexiconRNNClassifier, RNNSentimentClassifier, SequenceVectorizer
from skrnn.inspection import gradient_flow, running_scores, token_importance, top_features
from tests.support.corpora import BAD, GOOD, reviews

X, y = reviews(60)
WORDS = ["The", "plot", "is", "dull", "zzz"]
TEXT = " ".join(WORDS)


def network():
    return RNNSentimentClassifier(hidden_size=4, embedding_size=4, max_iter=1, random_state=0)


def calibrated(estimator, **parameters):
    return CalibratedClassifierCV(estimator, cv=2, **parameters)


def stripped(texts):
    return [text.strip() for text in texts]


WRAPPED = {
    "ensemble": lambda: calibrated(network()),
    "single": lambda: calibrated(network(), ensemble=False),
    "isotonic": lambda: calibrated(network(), method="isotonic"),
    "frozen": lambda: calibrated(FrozenEstimator(make_pipeline(network()).fit(X, y))),
    "wired": lambda: calibrated(LexiconRNNClassifier(positive=GOOD, negative=BAD)),
    "pipeline inside": lambda: calibrated(make_pipeline(SequenceVectorizer(), network())),
    "pipeline outside": lambda: make_pipeline(FunctionTransformer(stripped), calibrated(network())),
    "search inside": lambda: calibrated(GridSearchCV(network(), {"cell": ["gru"]}, cv=2)),
    "search outside": lambda: GridSearchCV(calibrated(network()), {"ensemble": [True]}, cv=2),
}


def log_odds(model, texts, column):
    return logit(model.predict_proba(texts)[:, column].clip(1e-12, 1 - 1e-12))


def deletions(words):
    return [" ".join(words[:i] + words[i + 1 :]) for i in range(len(words) + 1)]


@pytest.mark.parametrize("name", WRAPPED)
def test_the_score_is_that_of_the_calibrated_probability(name):
    model = WRAPPED[name]().fit(X, y)
    (importance,) = token_importance(model, iter([TEXT]), target="pos")
    scores = log_odds(model, deletions(WORDS), 1)
    assert_allclose(importance.scores, scores[-1] - scores[:-1], atol=1e-3)
    assert importance.tokens == [TEXT[i:j] for i, j in importance.offsets] == WORDS
    assert token_importance(model, [TEXT])[0].target == model.predict([TEXT])[0]
    if name != "wired":
        prefixes = [" ".join(WORDS[: i + 1]) for i in range(len(WORDS))]
        assert_allclose(
            running_scores(model, [TEXT])[0].scores, log_odds(model, prefixes, 1), atol=1e-3
        )
        assert gradient_flow(model, [TEXT]).shape == (len(WORDS),)
    if name != "isotonic":
        for texts in (None, X):
            assert top_features(model, 1, texts, max_length=1)["neg"].tokens[0] in BAD


def test_a_long_text_is_calibrated_among_many_classes():
    model = calibrated(make_pipeline(SequenceVectorizer(), network())).fit(X, np.arange(60) % 3)
    words = " ".join(X).split()[:70]
    scores = log_odds(model, deletions(words), 2)
    (importance,) = token_importance(model, [" ".join(words)], target=2)
    assert_allclose(importance.scores, scores[-1] - scores[:-1], atol=1e-4)


def test_a_vectorizers_ids_have_the_offsets_of_their_words():
    model = make_pipeline(SequenceVectorizer(stop_words=["is"]), network()).fit(X, y)
    (importance,) = token_importance(model, [TEXT])
    assert importance.tokens == model[0].transform([TEXT])[0, 0].tolist()
    assert importance.words() == ["The", "plot", "dull", "zzz"]


def test_an_ensemble_must_be_fitted_and_agree_on_the_tokens():
    model = calibrated(network())
    with pytest.raises(NotFittedError):
        token_importance(model, [TEXT])
    model.fit(X, y).calibrated_classifiers_[1].estimator.set_params(analyzer="char").fit(X, y)
    with pytest.raises(ValueError, match=r"different tokens.*ensemble=False"):
        token_importance(model, [TEXT])
