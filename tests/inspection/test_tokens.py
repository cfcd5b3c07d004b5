import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.pipeline import make_pipeline

from skrnn import (
    BiRNNSequenceTagger,
    LexiconRNNClassifier,
    RNNRegressor,
    RNNSentimentClassifier,
    SequenceVectorizer,
)
from skrnn.inspection import TokenScore, gradient_flow, running_scores, token_importance
from skrnn.language import RNNLanguageModel
from tests.support.corpora import BAD, GOOD, reviews

X, y = reviews(80)
SMALL = {"hidden_size": 8, "embedding_size": 8, "max_iter": 15, "random_state": 0}
SCRIPT = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def model():
    return RNNSentimentClassifier(**SMALL).fit(X, y)


def test_running_scores_are_the_decisions_on_each_prefix(model):
    (scores,) = running_scores(model, ["The plot is dull"])
    expected = model.decision_function(["the", "the plot", "the plot is", "the plot is dull"])
    assert (scores.tokens, scores.target) == (["The", "plot", "is", "dull"], "pos")
    np.testing.assert_allclose(scores.scores, expected, atol=1e-5)


def test_the_wired_networks_running_score_is_its_state():
    wired = LexiconRNNClassifier(
        positive=["tasty"], negative=["stale"], inverters=["never"], stop_words=["is"]
    )
    first, empty = running_scores(wired.fit(), ["is stale is never tasty .", ""])
    assert first.scores.tolist() == [0, -1, -1, -1, 0, -2]
    assert empty == []


def test_importance_is_the_change_on_deletion_and_finds_the_telling_word(model, monkeypatch):
    monkeypatch.setattr("skrnn.inspection._scorer._TOKENS_AT_ONCE", 10)
    (importance,) = token_importance(model, ["a dull plot"])
    whole, *without = model.decision_function(["a dull plot", "dull plot", "a plot", "a dull"])
    assert importance.target == "neg"
    np.testing.assert_allclose(importance.scores, np.array(without) - whole, atol=1e-5)
    for each in token_importance(model, reviews(20, seed=1)[0]):
        assert each.tokens[each.scores.argmax()] in GOOD + BAD


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"cell": "gru", "pooling": "attention", "learn_initial_state": True},
        {"cell": "elman", "pooling": "last", "n_layers": 2},
        {"pooling": "mean", "bidirectional": False, "stop_words": ["the", "is"]},
        {"lexicon": {"dull": -1, "the plot is": 1, "is very": 2}},
    ],
    ids=str,
)
def test_importance_in_a_long_text_is_the_change_on_deletion_too(parameters, monkeypatch):
    monkeypatch.setattr("skrnn.inspection._deletions._COPIES_AT_ONCE", 50)
    tokens = [text.split() for text in X]
    model = RNNSentimentClassifier(**SMALL | parameters | {"max_iter": 2}).fit(tokens, y)
    row = [word for text in tokens for word in text][:180]
    whole, *without = model.decision_function([row, *(row[:i] + row[i + 1 :] for i in range(180))])
    (importance,) = token_importance(model, [row], target="pos")
    np.testing.assert_allclose(importance.scores, whole - np.array(without), atol=2e-5)


@pytest.mark.parametrize("n_read", [0, 1, 2])
def test_importance_in_a_long_text_of_little_but_stop_words(n_read):
    model = RNNSentimentClassifier(**SMALL | {"max_iter": 1}, stop_words=["the"]).fit(X, y)
    long, short = token_importance(model, ["dull " * n_read + "the " * n for n in (70, 1)])
    np.testing.assert_allclose(long.scores, [*short.scores, *[0] * 69], atol=1e-6)


def test_importance_in_a_long_series():
    steps = np.random.default_rng(0).normal(size=(9, 150, 2))
    regressor = RNNRegressor(**SMALL | {"max_iter": 1}).fit(steps, steps[:, 0, 0])
    without = regressor.predict([np.delete(steps[0], i, axis=0) for i in range(150)])
    expected = regressor.predict(steps[:1]) - without
    np.testing.assert_allclose(
        token_importance(regressor, steps[:1])[0].scores, expected, atol=1e-9
    )


def test_of_many_classes_the_score_is_one_classs_log_odds():
    three = RNNSentimentClassifier(**SMALL | {"max_iter": 1}).fit(X, np.arange(80) % 3)
    p = three.predict_proba(X[:1])[0, 2]
    score = running_scores(three, X[:1], target=2)[0].scores[-1]
    assert score == pytest.approx(np.log(p / (1 - p)), abs=1e-5)


def test_a_regressor_on_numeric_steps_and_a_pipeline():
    steps = np.random.default_rng(0).normal(size=(30, 4, 2))
    regressor = RNNRegressor(**SMALL | {"max_iter": 1}).fit(steps, 100 * steps[:, 0])
    (importance,) = token_importance(regressor, steps[:1], target=1)
    change = regressor.predict(steps[:1]) - regressor.predict(steps[:1, 1:])
    assert importance[0] == (0, pytest.approx(change[0, 1]))
    pipeline = make_pipeline(SequenceVectorizer(), RNNSentimentClassifier(**SMALL)).fit(X, y)
    assert token_importance(pipeline, ["the dull film"])[0].scores.argmax() == 1


def test_an_explanation_goes_into_a_data_frame(model):
    frame = pd.DataFrame(token_importance(model, ["a fine film"])[0])
    assert list(frame) == ["token", "score"]
    assert frame["token"].tolist() == ["a", "fine", "film"]


def test_a_record_is_a_pair_that_knows_where_its_token_stood(model):
    text = "  It’s  İnce, cafe\u0301!"
    (importance,) = pickle.loads(pickle.dumps(token_importance(model, [text])))
    pieces = [text[record.start_char : record.end_char] for record in importance]
    assert pieces == ["It", "’s", "İnce", ",", "cafe\u0301", "!"]
    assert importance == [TokenScore(token, score) for token, score in importance]
    assert pl.DataFrame(list(importance)).columns == ["token", "score"]
    assert pd.DataFrame(importance.to_dict())["start_char"][0] == 2


def test_tokens_that_are_not_in_a_string_have_no_offsets():
    wired = LexiconRNNClassifier(positive=["A"], analyzer=lambda text: text.upper().split()).fit()
    for given in ("a b", ["a", "b"]):
        assert token_importance(wired, [given])[0].offsets == [None, None]


def test_markup_in_tokens_labels_and_spans_stays_text():
    wired = LexiconRNNClassifier(positive=[SCRIPT], analyzer="whitespace").fit(None, ["!", SCRIPT])
    tagger = BiRNNSequenceTagger(**SMALL | {"max_iter": 60}, analyzer="whitespace")
    tagger.fit([[SCRIPT, "x", SCRIPT]], [["O", f"B-{SCRIPT}", "O"]])
    text = f"{SCRIPT} x {SCRIPT}"
    results = token_importance(wired, [text]), *map(tagger.predict_spans, ([text], [text.split()]))
    for result in results:
        html = result._repr_html_()
        assert "<script" not in html
        assert html.count("&lt;script&gt;") == 3


@pytest.mark.parametrize("w", [0.1, 1.5])
def test_gradient_flow_in_a_linear_net_is_a_power_of_the_recurrent_weight(w):
    steps = [np.ones((n, 3), np.float32) for n in (80, 5)]
    net = RNNRegressor(cell="elman", activation="relu", hidden_size=3).partial_fit(steps, [0, 1])
    net.weights_["layer0.input"][:] = np.eye(3)
    net.weights_["layer0.recurrent"][:] = w * np.eye(3)
    net.weights_["layer0.bias"][:] = 1  # which keeps ReLU where it is linear
    np.testing.assert_allclose(gradient_flow(net, steps), w ** np.arange(80), rtol=1e-5)
    assert len(gradient_flow(net, steps, max_distance=10)) == 11


def test_gradient_flow_takes_every_trained_estimator(model):
    tokens, once = [text.split() for text in X], SMALL | {"max_iter": 1}
    tagger = BiRNNSequenceTagger(**once, n_layers=2).fit(tokens, tokens)
    for estimator in (model, tagger, RNNLanguageModel(**once).fit(X)):
        flow = gradient_flow(estimator, X)
        assert flow.shape == (max(map(len, tokens)),)
        assert np.all((flow > 0) & (flow < 100))


def test_an_lstm_remembers_a_symbol_for_100_steps():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=800)
    ids = np.column_stack([labels, rng.integers(2, 6, (800, 100))])
    lstm = RNNSentimentClassifier(
        input_type="tokens", bidirectional=False, pooling="last", learned_lexicon=False,
        dropout=0.0, word_dropout=0.0, **SMALL | {"max_iter": 12, "hidden_size": 16},
    )  # fmt: skip
    assert lstm.fit(ids[:600], labels[:600]).score(ids[600:], labels[600:]) >= 0.99


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: token_importance(m, "a text"), "single string"),
        (lambda m: token_importance(m, ["a " * 5001]), "5001 tokens, and at most 5000"),
        (lambda m: running_scores(m, ["a"], target="other"), "not one of the classes"),
        (lambda m: running_scores(BiRNNSequenceTagger(), ["a"]), "classifier or regressor"),
        (lambda m: gradient_flow(LexiconRNNClassifier(), ["a"]), "trained RNN"),
    ],
)
def test_what_cannot_be_explained_is_refused(model, call, message):
    with pytest.raises(ValueError, match=message):
        call(model)
