import pickle
from itertools import permutations

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

from skrnn import RNNSentimentClassifier, SequenceVectorizer
from skrnn.text import WordVectors
from tests.support.conformance import assert_passes_every_check
from tests.support.corpora import BAD, GOOD, reviews
from tests.support.saving import in_another_process
from tests.support.text_checks import assert_conforms_on

X, y = reviews(80)
TOKENS = [text.split() for text in X]
NEW_X, NEW_Y = reviews(40, seed=1)


def small(**parameters):
    defaults = {"hidden_size": 8, "embedding_size": 8, "max_iter": 3, "random_state": 0}
    return RNNSentimentClassifier(**defaults | parameters)


@pytest.fixture(scope="module")
def model():
    return small().fit(X, y)


def test_the_defaults_pass_every_estimator_check():
    assert_passes_every_check(RNNSentimentClassifier(), at_least=62)


@pytest.mark.parametrize(
    "inputs",
    [X, TOKENS, [list(map(len, row)) for row in TOKENS], [np.sin(range(len(t))) for t in X]],
    ids=["documents", "tokens", "ids", "series"],
)
def test_the_same_checks_hold_on_sequences(inputs):
    assert_conforms_on(small(early_stopping=True, batch_size=40), inputs, y, "predict_proba")


@pytest.mark.parametrize("front", [SequenceVectorizer(), TfidfVectorizer(), CountVectorizer()])
def test_learns_behind_a_vectorizer(front, tmp_path):
    pipeline = make_pipeline(front, small(max_iter=15), memory=str(tmp_path))
    assert pipeline.fit(X, y).score(NEW_X, NEW_Y) > 0.9


@pytest.mark.parametrize(
    "wrapper",
    [
        CalibratedClassifierCV(small(max_iter=15), cv=2),
        OneVsRestClassifier(small(max_iter=15)),
        make_pipeline(
            SequenceVectorizer(), BaggingClassifier(small(max_iter=15), 2, random_state=0)
        ),
        make_pipeline(TfidfVectorizer(), AdaBoostClassifier(small(max_iter=15), n_estimators=2)),
    ],
)
def test_learns_inside_a_meta_estimator(wrapper):
    assert wrapper.fit(X, y).score(NEW_X, NEW_Y) > 0.9


def test_a_parallel_search_on_ragged_tokens_equals_a_serial_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, grid = small(batch_size=20), {"cell": ["lstm", "gru"]}
    serial, parallel = (
        GridSearchCV(model, grid, scoring="neg_log_loss", cv=2, n_jobs=n)
        .fit(TOKENS, y)
        .cv_results_["mean_test_score"]
        for n in (1, 2)
    )
    assert np.isfinite(serial).all()
    np.testing.assert_array_equal(serial, parallel)
    assert not list(tmp_path.iterdir())


def test_the_defaults_learn_ten_sentences():
    for seed in range(3):
        texts, labels = reviews(10, seed)
        assert (
            RNNSentimentClassifier(random_state=seed).fit(texts, labels).score(texts, labels) == 1
        )


@pytest.mark.parametrize("activation", ["tanh", "relu", "softplus", "logistic", "gru"])
def test_every_cell_learns_from_the_words_alone(activation):
    cell = {"cell": "gru"} if activation == "gru" else {"cell": "elman", "activation": activation}
    model = small(**cell, learned_lexicon=False, learning_rate_init=0.02, max_iter=15)
    assert model.fit(X, y).score(NEW_X, NEW_Y) > 0.9


def test_word_order_matters():
    """Each text has a good word, a bad word and "not": only their order tells the label."""
    texts, labels = [], []
    for good, bad in ((good, bad) for good in GOOD for bad in BAD):
        for first, second in permutations([good, bad]):
            for text in ("it is not {} but {}", "it is {1} but not {0}", "not {} , it is {}"):
                texts.append(text.format(first, second))
                labels.append(second == good)
    texts, labels = np.array(texts), np.array(labels)
    new = np.arange(len(texts)) // 6 % 5 == 0  # pairs of words that training never has together
    bag = make_pipeline(CountVectorizer(), LogisticRegression()).fit(texts[~new], labels[~new])
    assert bag.score(texts[new], labels[new]) == 0.5
    for lexicon in (True, False):
        model = RNNSentimentClassifier(learned_lexicon=lexicon, max_iter=30, random_state=0)
        assert model.fit(texts[~new], labels[~new]).score(texts[new], labels[new]) == 1


def test_one_step_with_a_hidden_layer_learns_xor():
    inputs, xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    model = small(cell="elman", input_type="features", learning_rate_init=0.05, max_iter=200)
    assert model.fit(inputs, xor).predict(inputs).tolist() == xor


def test_string_labels_and_a_class_of_one_survive_early_stopping():
    model = small(early_stopping=True, max_iter=10).fit([*X, "so so"], [*y, "mixed"])
    assert model.classes_.tolist() == ["mixed", "neg", "pos"]
    assert model.predict(["superb", "awful"]).tolist() == ["pos", "neg"]
    assert model.predict_proba(["superb", "awful"]).argmax(axis=1).tolist() == [2, 1]


def test_partial_fit_learns_what_late_words_mean():
    model = small(hidden_size=4, embedding_size=4, learned_lexicon=False, learning_rate_init=0.03)
    model.partial_fit(*reviews(60), classes=["neg", "pos"])
    for _ in range(40):
        model.partial_fit(["splendid", "dreadful"], ["pos", "neg"])
    assert model.predict_proba(["splendid", "dreadful"])[[0, 1], [1, 0]].min() > 0.7


@pytest.mark.parametrize(
    ("parameters", "classes", "labels", "message"),
    [
        ({}, None, ["other"], "label 'other', which is not among"),
        ({}, ["neg", "other"], ["neg"], "not the same as before"),
        ({"class_weight": "balanced"}, None, ["neg"], "compute_class_weight"),
    ],
)
def test_partial_fit_refuses_what_it_cannot_apply(parameters, classes, labels, message):
    with pytest.raises(ValueError, match="classes must be passed on the first call"):
        small().partial_fit(X, y)
    with pytest.raises(ValueError, match=message):
        small(max_iter=1, **parameters).fit(X, y).partial_fit(["new text"], labels, classes)


def test_a_scorer_can_be_given_by_name():
    by_loss, by_name = (small(early_stopping=True, scoring=s) for s in ("loss", "neg_log_loss"))
    expected = by_loss.fit(X, y).validation_scores_
    np.testing.assert_allclose(by_name.fit(X, y).validation_scores_, expected, rtol=1e-5)


def test_many_classes():
    texts = [f"{filler} w{label}" for label in range(60) for filler in "abcdef"]
    model = small(max_iter=2).fit(texts, np.repeat(range(60), 6))
    assert model.score([f"g w{label}" for label in range(60)], range(60)) > 0.9


@pytest.mark.parametrize(
    ("cell", "bidirectional", "pooling"),
    [
        (cell, (i + j) % 2 == 0, pooling)
        for i, cell in enumerate(["lstm", "gru", "elman"])
        for j, pooling in enumerate(["max", "mean", "last", "attention"])
    ],
)
def test_a_text_scores_the_same_alone_and_beside_a_long_one(cell, bidirectional, pooling):
    model = small(cell=cell, bidirectional=bidirectional, pooling=pooling, max_iter=1).fit(X, y)
    beside = model.predict_proba(["the plot " * 250, X[0], ""])
    np.testing.assert_allclose(model.predict_proba(X[:1])[0], beside[1], atol=1e-5)
    np.testing.assert_allclose(model.predict_proba([""])[0], beside[2], atol=1e-5)


@pytest.mark.parametrize("text", ["", "the plot is not so very dull"])
def test_one_request_gets_the_states_that_it_gets_in_a_batch(model, text):
    for method in (model.embed, model.hidden_states):
        np.testing.assert_allclose(method([text])[0], method([text, X[0]])[0], atol=1e-6)


def test_empty_and_unknown_texts_get_a_label():
    model = small(batch_size=1).fit([*X, ""], [*y, "pos"])
    for texts in (["", "  ", "zzxq qqzx"], [""]):
        assert set(model.predict(texts)) <= {"neg", "pos"}
        np.testing.assert_allclose(model.predict_proba(texts).sum(axis=1), 1)


def test_a_very_confident_model_has_finite_logs():
    model = small().fit(X, y)
    model.weights_["output.bias"][:] = [1e4, -1e4]
    np.testing.assert_array_equal(model.predict_proba(X[:1]), [[1, 0]])
    assert -np.inf < model.predict_log_proba(X[:1])[0, 1] < -1e3


def test_class_weights_equal_sample_weights_and_move_the_prediction():
    rows = np.flatnonzero((y == "neg") | (np.arange(80) < 20))
    texts, labels = np.array(X)[rows], y[rows]
    balanced = small(class_weight="balanced").fit(texts, labels).predict_proba(NEW_X)
    by_hand = small().fit(texts, labels, np.where(labels == "pos", 4, 1)).predict_proba(NEW_X)
    np.testing.assert_allclose(balanced, by_hand, atol=1e-5)
    assert balanced[:, 1].mean() > small().fit(texts, labels).predict_proba(NEW_X)[:, 1].mean()


def test_states_are_one_row_a_token_and_pool_into_the_embedding(model):
    states = model.hidden_states(NEW_X)
    assert [s.shape for s in states] == [(len(text.split()), 16) for text in NEW_X]
    np.testing.assert_array_equal([s.max(axis=0) for s in states], model.embed(NEW_X))
    row = model.vocabulary_["fine"]
    np.testing.assert_array_equal(model.word_vectors_["fine"], model.weights_["embedding"][row])


def test_attention_is_a_softmax_weighted_mean_that_learns_where_to_look():
    model = small(pooling="attention", learned_lexicon=False, bidirectional=False, max_iter=30)
    assert model.fit(X, y).score(NEW_X, NEW_Y) > 0.9
    query, too_early = model.weights_["attention.query"][:, 0], []
    for text, h, pooled in zip(NEW_X, model.hidden_states(NEW_X), model.embed(NEW_X), strict=True):
        np.testing.assert_allclose(pooled, softmax(h @ query) @ h, atol=1e-6)
        # A state before the word that tells the label knows nothing yet. An even share is 1.
        too_early += list(len(h) * softmax(h @ query)[: np.isin(text.split(), GOOD + BAD).argmax()])
    assert np.mean(too_early) < 0.8

    model.weights_["attention.query"][:] *= 1e6
    assert np.isfinite(model.predict_proba([*NEW_X, ""])).all()


def test_x_is_predicted_in_parts_with_the_same_result(model, monkeypatch):
    whole = model.predict_proba(NEW_X)
    monkeypatch.setattr("skrnn._training.model._CHUNK", 20)
    np.testing.assert_allclose(model.predict_proba(NEW_X), whole, atol=1e-6)


def test_a_word_with_a_vector_is_understood_though_never_seen(tmp_path):
    lines = [f"{word} 1 0" for word in [*GOOD, "Splendid"]] + [f"{w} -1 0" for w in [*BAD, "dire"]]
    (tmp_path / "vectors.txt").write_text("\n".join(lines))
    model = small(embeddings=tmp_path / "vectors.txt", learned_lexicon=False, max_iter=30)
    model = pickle.loads(pickle.dumps(model.fit(X, y)))
    (tmp_path / "vectors.txt").unlink()
    assert model.predict(["a splendid film", "a dire film"]).tolist() == ["pos", "neg"]


def test_a_saved_model_holds_its_vectors_once_and_no_training_text():
    vectors = WordVectors(map(str, range(2000)), np.ones((2000, 100)))
    saved = pickle.dumps(small(embeddings=vectors).fit(X, y))
    assert len(saved) < 1.3 * vectors.vectors.nbytes
    assert not any(text.encode() in saved for text in X)


def test_vectors_are_refused_with_ids():
    model = small(embeddings=WordVectors(["fine"], [[1.0]]))
    with pytest.raises(ValueError, match=r"embeddings.*token ids"):
        make_pipeline(SequenceVectorizer(), model).fit(X, y)


@pytest.fixture(scope="module")
def here_and_elsewhere(tmp_path_factory):
    """Probabilities before and after more training: here, and by each `mmap_mode` elsewhere."""
    model = small(stop_words="english").partial_fit(X, y, classes=["neg", "pos"])
    more = f"m.partial_fit({NEW_X}, {NEW_Y.tolist()})"
    expression = (
        f"{{mode: [m.predict_proba({NEW_X}), {more}.predict_proba({NEW_X})] "
        "for mode, m in [(None, model), ('r', joblib.load('model.joblib', mmap_mode='r'))]}"
    )
    elsewhere = in_another_process(model, expression, tmp_path_factory.mktemp("saved"))
    before = model.predict_proba(NEW_X)
    return [before, model.partial_fit(NEW_X, NEW_Y).predict_proba(NEW_X)], elsewhere


@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_another_process_predicts_and_trains_on_identically(here_and_elsewhere, mmap_mode):
    here, elsewhere = here_and_elsewhere
    np.testing.assert_array_equal(elsewhere[mmap_mode], here)
