"""What a saved model keeps of text that only one sample held."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import is_classifier

from skrnn import RNNRegressor, RNNSentimentClassifier
from skrnn._core.estimator import fitted_model
from skrnn._features.text.learned_lexicon import LearnedLexicon
from skrnn.text import ContextualVectors
from skrnn.text.hashing import hash_pairs, hash_strings
from skrnn.text.vocabulary import Vocabulary
from tests.support.corpora import reviews
from tests.support.encoders import hashed_vectors
from tests.support.saving import saved_bytes

X, LABELS = reviews(60)
Y = (LABELS == "pos").astype(int)
SECRET = "zebulon paid zebulon with 4929123456789012"
estimators = pytest.mark.parametrize("estimator", [RNNSentimentClassifier, RNNRegressor])


def small(estimator, **parameters):
    return estimator(hidden_size=2, embedding_size=2, max_iter=1, random_state=0, **parameters)


@estimators
@pytest.mark.parametrize("parameters", [{}, {"learned_lexicon": False}, {"min_count": 2}])
def test_no_word_or_category_of_one_sample_is_saved_in_clear(estimator, parameters):
    texts, plans = [*X, SECRET], ["free", "paid"] * 30 + ["quixote@example.org"]
    table = pd.DataFrame({"text": texts, "reply": [*X[::-1], SECRET], "plan": plans})
    for given in (texts, [text.split() for text in texts], table):
        saved = saved_bytes(small(estimator, **parameters).fit(given, [*Y, 1]))
        assert b"plot" in saved
        assert not [word for word in (b"zebul", b"49291", b"quixote") if word in saved]


def as_frame(texts, **more):
    return pd.DataFrame({"text": texts, **more})


FORMS = {
    "strings": lambda texts, cells: texts,
    "an array": lambda texts, cells: np.array(texts)[:, None],
    "a series": lambda texts, cells: pd.Series(texts),
    "tokens": lambda texts, cells: [text.split() for text in texts],
    "one column": lambda texts, cells: as_frame(texts),
    "two texts": lambda texts, cells: as_frame(texts, reply=[f"re {t}" for t in texts]),
    "a column of tokens": lambda texts, cells: as_frame([t.split() for t in texts], plan=cells),
    "a category": lambda texts, cells: as_frame(texts, plan=cells, seats=np.arange(len(texts)) % 3),
    "a categorical": lambda texts, cells: as_frame(texts, plan=pd.Categorical(cells)),
    "no text": lambda texts, cells: pd.DataFrame({"plan": cells, "other": cells}),
    "polars": lambda texts, cells: pl.DataFrame({"text": texts, "plan": cells}),
}
SETTINGS = [
    {},
    {"lowercase": False, "early_stopping": True},
    {"analyzer": "whitespace", "learned_lexicon": False},
    {"embeddings": ContextualVectors(hashed_vectors)},
]


@estimators
@pytest.mark.parametrize("seed", range(len(FORMS)), ids=FORMS)
def test_a_marker_of_one_row_is_nowhere_in_the_saved_model(estimator, seed):
    rng, (name, form) = np.random.default_rng(seed), list(FORMS.items())[seed]
    for calls in (["fit"], ["partial_fit"] * 2, ["fit", "fit"]):
        marker = "".join(rng.choice(list(rng.choice(["qxzjkvw", "0123456789", "жщюяфэ"])), 12))
        texts, cells, row = list(X), ["free", "paid"] * 30, rng.integers(len(X))
        texts[row], cells[row] = f"{marker} {X[row]} {marker}@example.org", f"plan-{marker}"
        settings = {} if name == "no text" else SETTINGS[rng.integers(len(SETTINGS))]
        model = small(estimator, warm_start=True, **settings)
        for call in calls:
            is_first = is_classifier(model) and call == "partial_fit"
            getattr(model, call)(form(texts, cells), Y, **{"classes": [0, 1]} if is_first else {})
        saved = saved_bytes(model)
        assert b"plot" in saved or b"paid" in saved
        for encoding in ("utf-8", "utf-16-le", "utf-32-le"):
            assert marker[:8].encode(encoding) not in saved


@estimators
def test_such_a_word_is_learned_as_it_is_in_clear(estimator):
    hidden, shown = (small(estimator, min_count=n).fit([*X, SECRET], [*Y, 1]) for n in ("auto", 1))
    assert "zebulon" in shown.vocabulary_.keys() - hidden.vocabulary_.keys()
    assert hidden.vocabulary_.items() < shown.vocabulary_.items()
    loaded = pickle.loads(pickle.dumps(hidden))
    np.testing.assert_array_equal(loaded.embed([SECRET]), shown.embed([SECRET]))


@estimators
def test_a_stream_shows_a_word_once_a_second_sample_has_it(estimator):
    model = small(estimator)
    classes = {"classes": [0, 1]} if is_classifier(model) else {}
    for _ in range(2):
        model.partial_fit([*X, SECRET], [*Y, 1], **classes)
    assert b"zebulon" not in saved_bytes(model)
    n_rows = len(model.weights_["embedding"])
    assert "zebulon" in model.partial_fit(["the zebulon"], [0]).vocabulary_
    assert len(model.weights_["embedding"]) == n_rows


def test_copies_of_a_sample_are_several_samples():
    assert "zebulon" in small(RNNRegressor).fit([*X, SECRET, SECRET], [*Y, 1, 1]).vocabulary_


@estimators
@pytest.mark.parametrize("parameters", [{}, {"early_stopping": True}, {"min_count": 1}])
def test_no_bigram_trigram_or_run_of_digits_of_one_row_is_saved_as_a_hash(estimator, parameters):
    def kept(texts):
        y = np.append(Y, np.ones(len(texts), int))
        model = fitted_model(small(estimator, **parameters).fit([*X, *texts], y))
        lexicon, linear = model.featurizer(LearnedLexicon), model.linear_models[0].features
        words = hash_strings(["paid", "zebulon", "with"])[:, None]
        bigram = hash_pairs(words[0], words[1])
        in_linear = hash_pairs(*hash_strings([" paid ", " zebulon "])[:, None])
        return [
            bigram[0] in lexicon.counts[1].keys,
            hash_pairs(bigram, words[2])[0] in lexicon.counts[2].keys,
            in_linear[0] in linear.frequencies.keys,
            hash_strings(["49291"])[0] in linear.frequencies.keys,
        ]

    assert not any(kept([f"{SECRET} {SECRET}"]))
    assert all(kept([SECRET, f"so {SECRET}"]))


def test_a_vocabulary_numbers_private_tokens_as_it_would_any():
    counts = {"a": 5, "b": 4, "c": 3, "d": 2}
    plain, private = (Vocabulary().with_new_tokens(counts, private=p) for p in (set(), {"a", "c"}))
    assert private.numbers == {"b": 1, "d": 3}
    for each in (plain, private, Vocabulary.from_state(**private.to_state())):
        assert each.look_up(list("abcde")).tolist() == [0, 1, 2, 3, -1]
    assert private.with_new_tokens({"c": 1, "e": 1}).numbers == {"b": 1, "c": 2, "d": 3, "e": 4}
