"""An exported model gives its estimator's answers, whatever its parts and whatever the text."""

import os
from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from skrnn import BiRNNSequenceTagger, RNNRegressor, RNNSentimentClassifier
from skrnn._linear.blend import BoundedBlend
from skrnn._nn.cells import ACTIVATIONS
from skrnn._training.networks import POOLINGS
from skrnn.semi_supervised import DistillationClassifier, DistillationTagger
from skrnn.text import WordVectors, spans_to_tags, tokenize
from tests.support.awkward_text import EDGE_CASES, WORDS, documents, texts, token_lists
from tests.support.onnx_clients import (
    assert_same_answers,
    exported,
    in_javascript,
    in_python,
    in_this_process,
)

SMALL = {"hidden_size": 4, "embedding_size": 4, "max_iter": 1, "random_state": 0}
N = int(os.environ.get("SKRNN_N_TEXTS", 120))
TRAIN, TEST = texts(120), [*texts(N, seed=1), *EDGE_CASES]
LISTS, DOCUMENTS = [*token_lists(N // 2, seed=2), []], documents(N // 3)
HUGE = " ".join(np.random.default_rng(0).choice(WORDS, 5000))
CLASSES = np.array(["a", "b", "ç"])[np.arange(120) % 3]
NUMBERS = np.random.default_rng(0).normal(size=(120, 4))
VECTORS = WordVectors(WORDS[::2], np.random.default_rng(0).normal(size=(len(WORDS[::2]), 3)))
PHRASES = ["not good", "not very", "very good", "not very good", "New York", "well-being", "it's"]
SCORES = {entry: i % 5 - 2.5 for i, entry in enumerate(WORDS[::3] + PHRASES)}
NAMES = {
    "one": [*WORDS[::2], "New York", "Ann Bob", "the film was", ["U", ".", "S", "."]],
    "two": [*WORDS[::3], "new york", "Bob Oslo", "film was good", "York"],
}
WITH_PHRASES = [" ".join(row) for row in np.random.default_rng(0).choice(WORDS[:12], (N, 10))]
in_every_client = pytest.mark.parametrize("client", [in_python, in_javascript])


def shaken(estimator, scale=0.5):
    """With random weights, so that a difference in any feature changes the answers."""
    model, rng = estimator._model, np.random.default_rng(0)
    weights = {k: rng.normal(0, scale, w.shape).astype(w.dtype) for k, w in model.weights.items()}
    blend = replace(model.blend, network=0.7, linear=[1.3] * len(model.linear_models))
    estimator._model = replace(model, weights=weights, blend=blend)
    return estimator


def check(model, X, folder, client=in_this_process):
    assert_same_answers(model, X, client(exported(model, folder), X))


def tagger_on_tokens(scheme="iob2", **parameters):
    """The training tokens are cut at random, so that the splitter has votes of every kind."""
    rng, X, y = np.random.default_rng(0), [], []
    for text in texts(300, seed=3):
        tokens = [t for w in text.split() for t in (tokenize(w) if rng.random() < 0.5 else [w])]
        spans = [("AB"[i % 2], i, i + 1 + i % 3) for i in range(0, len(tokens) - 3, 3)]
        X.append(tokens)
        y.append(
            [i % 5 for i in range(len(tokens))]
            if scheme == "plain"
            else spans_to_tags(spans, len(tokens), scheme=scheme)
        )
    return shaken(BiRNNSequenceTagger(**SMALL | parameters).fit(X, y))


def tagger_on_strings(**parameters):
    """Its spans end before particles, and run across an abbreviation and a line break."""
    words = ["서울", "Oslo", "ΟΔΟΣ", "café", "किताब", "x2"]
    X = [f"{word}{end} 7pm Prof. Ann\nBob" for word in words for end in ("에서", "σας", "s", "")]
    y = [[(0, len(words[i // 4]), "A"), (len(x) - 13, len(x), "B")] for i, x in enumerate(X)]
    X, y = X + texts(60, seed=4), y + [[]] * 60
    return shaken(BiRNNSequenceTagger(**SMALL | parameters).fit(X, y))


@in_every_client
def test_a_classifier_on_awkward_text(client, tmp_path):
    model = RNNSentimentClassifier(**SMALL, embeddings=VECTORS, lexicon=SCORES).fit(TRAIN, CLASSES)
    check(shaken(model, 0.2), [*TEST, *WITH_PHRASES, HUGE], tmp_path, client)


@in_every_client
def test_a_tagger_on_awkward_text(client, tmp_path):
    tagger = tagger_on_tokens("plain", lexicon=NAMES)
    assert {name[0] for name in tagger._model.preprocessor.splitter.votes} >= set("0123#")
    check(tagger, [*TEST, *DOCUMENTS, *WITH_PHRASES, HUGE], tmp_path, client)
    check(tagger, LISTS, tmp_path, client)


@in_every_client
def test_a_tagger_that_cuts_affixes_and_keeps_some_breaks(client, tmp_path):
    tagger = tagger_on_strings()
    assert tagger._model.preprocessor.splitter.cut_off
    assert len(tagger._model.preprocessor.unbroken) == 2
    X = [*TEST, *DOCUMENTS, "서울에서", "ΟΔΟΣΣΑΣ cafe\u0301s", "x" * 25 + "에서"]
    check(tagger, X, tmp_path, client)
    answers = client(exported(tagger, tmp_path), X[-3:])
    assert [answer["spans"] for answer in answers] == [
        [list(span) for span in spans] for spans in tagger.predict(X[-3:])
    ]


@in_every_client
def test_every_shape_of_answer(client, tmp_path):
    steps = [np.arange(2.0 * len(row)).reshape(-1, 2) for row in LISTS[:-1]]
    for model, X in [
        (RNNSentimentClassifier(**SMALL).fit(TRAIN, NUMBERS > 0), TEST),
        (RNNRegressor(**SMALL).fit(TRAIN, NUMBERS[:, 0]), TEST),
        (RNNRegressor(**SMALL, pooling=None).fit(LISTS[:-1], steps), LISTS),
    ]:
        check(shaken(model), X, tmp_path, client)


@pytest.mark.parametrize(
    "parameters",
    [
        *({"cell": cell, "learn_initial_state": True, "n_layers": 2} for cell in ("lstm", "gru")),
        *({"cell": "elman", "activation": name, "n_layers": 3} for name in ACTIVATIONS),
        *({"pooling": name, "bidirectional": both} for name in POOLINGS for both in (False, True)),
        *(
            {"analyzer": name, "lowercase": b}
            for name in ("word", "char", "whitespace")
            for b in (False, True)
        ),
        {"stop_words": ["the", "STRASSE", "."], "lexicon": SCORES, "embeddings": VECTORS},
        {"lowercase": False, "lexicon": SCORES, "embeddings": VECTORS},
        {"lexicon": {"good": 1}, "learned_lexicon": False},
        {"min_count": 1},
        {"min_count": 1000},
        {"vocabulary": WORDS[:20]},
    ],
    ids=lambda parameters: ", ".join(f"{k}={v!s:.10}" for k, v in parameters.items()),
)
def test_each_option_of_a_classifier(parameters, tmp_path):
    model = RNNSentimentClassifier(**SMALL, **parameters).fit(TRAIN, CLASSES)
    check(shaken(model, 0.2), TEST + WITH_PHRASES, tmp_path)


@pytest.mark.parametrize(
    ("y", "threshold"),
    [
        (NUMBERS[:, 0] > 0, 0.3),
        (np.arange(120) % 20, 0.5),
        (NUMBERS > 0.5, 0.4),
        (NUMBERS > 0.5, "f1"),
    ],
    ids=["two classes", "many classes", "labels", "fitted thresholds"],
)
def test_each_kind_of_label_and_threshold(y, threshold, tmp_path):
    model = shaken(RNNSentimentClassifier(**SMALL, threshold=threshold).fit(TRAIN, y), 0.2)
    assert len(np.unique(model.predict(TEST), axis=0)) > 1
    check(model, TEST, tmp_path)


def test_a_regressor_on_a_bounded_scale_and_with_large_targets(tmp_path):
    model = RNNRegressor(**SMALL).fit(TRAIN, np.c_[NUMBERS[:, 0].clip(0), 1e9 + NUMBERS[:, 1]])
    assert isinstance(model._model.blend, BoundedBlend)
    check(shaken(model), TEST, tmp_path)


def test_a_classifier_of_tokens_takes_lists_or_splits_at_white_space(tmp_path):
    model = shaken(RNNSentimentClassifier(**SMALL, analyzer=list).fit(token_lists(120), CLASSES))
    check(model, LISTS, tmp_path)
    answers = in_this_process(exported(model, tmp_path), TEST)
    assert_same_answers(model, [text.split() for text in TEST], answers)


def test_an_overflow_fails_as_it_does_in_skrnn(tmp_path):
    model = RNNSentimentClassifier(**SMALL, cell="elman", activation="relu", pooling="mean")
    model.fit(TRAIN, CLASSES)._model.weights["layer0.recurrent"][:] = 2
    with pytest.raises(ValueError, match="overflowed"):
        model.predict(["good " * 500])
    path = exported(model, tmp_path)
    with pytest.raises(Exception, match="overflowed"):
        in_this_process(path, ["good " * 500])


def test_a_model_that_was_trained_further_on_a_new_class(tmp_path):
    model = RNNSentimentClassifier(**SMALL, warm_start=True).fit(TRAIN[:60], CLASSES[:60])
    model.fit(TRAIN[60:], ["d", "a"] * 30).partial_fit(TEST[:9], CLASSES[:9])
    check(shaken(model, 0.2), TEST, tmp_path)


@pytest.mark.parametrize(
    "parameters",
    [
        {"scheme": "iob1", "span_bonus": 1.5},
        {"scheme": "ioe1", "crf": False, "span_bonus": -1},
        {"scheme": "iobes", "cell": "lstm", "n_layers": 2, "bidirectional": False},
        {"embeddings": VECTORS, "lexicon": NAMES, "lowercase": False, "stop_words": "english"},
        *({"analyzer": name, "scheme": "plain"} for name in ("word", "char", "whitespace")),
    ],
    ids=lambda parameters: ", ".join(f"{k}={v!s:.10}" for k, v in parameters.items()),
)
def test_each_option_of_a_tagger(parameters, tmp_path):
    tagger = tagger_on_tokens(**parameters)
    path = exported(tagger, tmp_path)
    for X in TEST + DOCUMENTS[:10], LISTS:
        assert_same_answers(tagger, X, in_this_process(path, X))


def test_a_tagger_that_reads_characters_because_its_spans_need_them(tmp_path):
    rng = np.random.default_rng(0)
    X = ["".join(rng.choice(list("acgt"), 30)) for _ in range(30)]
    tagger = BiRNNSequenceTagger(**SMALL).fit(X, [[(i % 9 + 1, 20, "gene")] for i in range(30)])
    assert tagger._model.preprocessor.by_character
    check(shaken(tagger), X + TEST, tmp_path)


def test_a_wrapper_exports_the_model_inside(tmp_path):
    student, X, y = RNNSentimentClassifier(**SMALL), TRAIN[:60], CLASSES[:60]
    check(DistillationClassifier(student).fit(X, y, X_unlabeled=TRAIN[60:]), TEST, tmp_path)
    search = GridSearchCV(make_pipeline(student), {}, cv=2).fit(X, y)
    check(search, TEST, tmp_path)
    spans = [[(0, 3, "PER")]] * 20
    wrapper = DistillationTagger(BiRNNSequenceTagger(**SMALL))
    wrapper.fit([f"Ann {text}" for text in X[:20]], spans, X_unlabeled=X[20:])
    answers = in_this_process(exported(wrapper, tmp_path), TEST)
    assert_same_answers(wrapper.estimator_, TEST, answers)
