"""ContextualVectors in the estimators. The encoder is a function, so no extra is needed."""

import errno
import io
import json
import pickle
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from skrnn import BiRNNSequenceTagger, RNNLanguageModel, RNNRegressor, RNNSentimentClassifier
from skrnn._features.text.contextual import Contextual
from skrnn._nn.inputs import CentredInput
from skrnn._nn.layer import Context
from skrnn.inspection import gradient_flow, running_scores, token_importance
from skrnn.text import ContextualVectors
from skrnn.text._encoders import encoding
from skrnn.text._encoders.encoding import CACHE
from tests.support.corpora import BAD, GOOD, reviews
from tests.support.encoders import Recorder, hashed_vectors
from tests.support.estimators import SMALL
from tests.support.memory import strings_in_memory
from tests.support.parts import part_of, rows_of

TEXTS, LABELS = reviews(60)


def classifier(function=hashed_vectors, cache_size=10, **parameters):
    vectors = ContextualVectors(function, cache_size=cache_size)
    return RNNSentimentClassifier(**SMALL | parameters, embeddings=vectors)


def polarity(tokens):
    return [[t in [*GOOD, "splendid"], t in [*BAD, "dire"], len(t) % 2] for t in tokens]


def test_each_estimator_learns_from_the_vectors_about_words_that_it_never_saw():
    options = {"embeddings": ContextualVectors(polarity), "random_state": 0}
    new = ["the plot was splendid", "the plot was dire"]
    assert list(RNNSentimentClassifier(**options).fit(TEXTS, LABELS).predict(new)) == ["pos", "neg"]
    numbers = np.where(LABELS[:, None] == "pos", [500, -400], [100, 0])
    predicted = RNNRegressor(**options).fit(TEXTS, numbers).predict(new)
    assert_allclose(predicted, [[500, -400], [100, 0]], atol=100)
    tokens = [text.split() for text in TEXTS]
    tags = [["B-GOOD" if t in GOOD else "B-BAD" if t in BAD else "O" for t in x] for x in tokens]
    spans = BiRNNSequenceTagger(**options, max_iter=10).fit(tokens, tags).predict_spans(new)
    assert [(s.label, s.start_char) for (s,) in spans] == [("GOOD", 13), ("BAD", 13)]


@pytest.mark.filterwarnings("error")
def test_the_regressor_plans_a_short_run_that_holds_rows_out_only_if_asked():
    X, y = [f"item {i} is {GOOD[0] if i % 2 else BAD[0]}" for i in range(250)], np.arange(250) % 2
    model = RNNRegressor(embeddings=ContextualVectors(polarity), hidden_size=4, random_state=0)
    assert (model.fit(X, y).n_iter_, model.validation_scores_) == (4, [])
    model.set_params(n_iter_no_change=1, tol=1e3).fit(X, y)
    assert (model.n_iter_, model.validation_scores_) == (2, [])
    model.set_params(early_stopping=True).fit(X, y)
    assert len(model.validation_scores_) == model.n_iter_ == 2


@pytest.mark.parametrize(("n_rows", "n_epochs"), [(4000, 4), (640, 15)])
def test_the_tagger_trains_for_four_epochs_or_300_updates(n_rows, n_epochs):
    X, y = [[f"w{i}"] for i in range(n_rows)], [["B-A" if i % 2 else "O"] for i in range(n_rows)]
    # There is little to learn here, so with the usual patience a stalled loss could end the run.
    options = {"hidden_size": 2, "embedding_size": 2, "n_iter_no_change": 100}
    tagger = BiRNNSequenceTagger(embeddings=ContextualVectors(polarity), **options)
    # The epochs are counted at the automatic batch size, so larger batches only save time.
    assert tagger.set_params(batch_size=n_rows).fit(X, y).n_iter_ == n_epochs


@pytest.mark.parametrize(("n_rows", "scale"), [(100, 1), (1000, 1 / 2), (5000, 1 / 8)])
def test_the_classifier_scales_the_vectors_by_the_distinct_rows_of_its_first_fit(n_rows, scale):
    X, y = [f"w{i} w{i % 7}" for i in range(n_rows)], [i % 2 for i in range(n_rows)]
    model = classifier(polarity, max_iter=1, batch_size=1000).fit(X * 2, y * 2)
    part = part_of(model.partial_fit(X[:10], y[:10]), Contextual)
    assert (part.scale, part.dropout_scale) == (scale, (1 - scale) / 2)


def test_training_drops_whole_vectors_and_prediction_does_not():
    layer = CentredInput("vectors", 3, scale=0.5, mean=np.ones(3), dropout_scale=0.5)
    inputs, x = {"vectors": np.full((4000, 3), 5.0)}, np.zeros((4000, 0))
    training = SimpleNamespace(word_dropout=0.4, rng=np.random.default_rng(0))
    trained, predicted = (layer(x, Context({}, None, inputs, mode))[0] for mode in (training, None))
    assert_allclose(predicted, 2)
    assert_allclose(np.unique(trained, axis=0), [[0] * 3, [2 / 0.8] * 3])
    assert (trained == 0).mean() == pytest.approx(0.2, abs=0.02)


def test_the_encoder_reads_case_and_stop_words_and_the_network_only_its_own_tokens():
    model = classifier(recorder := Recorder(), stop_words=["the"])
    model.fit(["The Film", "the film", "the"], [0, 1, 1])
    assert sorted(recorder.texts) == [("The", "Film"), ("the",), ("the", "film")]
    rows = rows_of(model, ["a THE b", "the c"])
    read = part_of(model, Contextual).transform(rows, 1)["contextual"]
    expected = [*hashed_vectors(["a", "THE", "b"])[::2], hashed_vectors(["the", "c"])[1]]
    assert_allclose(read[np.arange(3)], expected, atol=1e-6)


@pytest.mark.parametrize("early_stopping", [False, True])
def test_a_fit_encodes_each_text_once_even_with_no_cache(early_stopping):
    model = classifier(recorder := Recorder(), cache_size=0, early_stopping=early_stopping)
    model.fit([*TEXTS, *TEXTS, "left out"], [*LABELS, *LABELS[::-1], "neg"], [1] * 120 + [0])
    assert sorted(recorder.texts) == sorted({tuple(text.split()) for text in TEXTS})


def test_a_whole_search_encodes_each_text_once():
    model = classifier(recorder := Recorder())
    GridSearchCV(model.set_params(max_iter=1), {"hidden_size": [2, 3]}, cv=3).fit(TEXTS, LABELS)
    assert sorted(recorder.texts) == sorted({tuple(text.split()) for text in TEXTS})


def test_two_functions_share_no_vectors():
    for width in (2, 3):
        vectors = ContextualVectors(lambda tokens, width=width: np.ones((len(tokens), width)))
        assert vectors.encode(["a"])[0].shape == (1, width)


def test_the_cache_keeps_within_its_size_and_keeps_the_latest():
    CACHE.resize(0)
    vectors, texts = ContextualVectors(recorder := Recorder(), cache_size=1), reviews(3000)[0]
    vectors.encode(["warm up"])
    tracemalloc.start()
    vectors.encode(texts)
    recorder.texts.clear()
    held = tracemalloc.take_snapshot().filter_traces([tracemalloc.Filter(True, "*/_encoders/*")])
    tracemalloc.stop()
    assert 0.3 < sum(trace.size for trace in held.traces) / 2**20 < 1
    n_cached = len(CACHE.entries)
    vectors.encode(texts)
    assert len(recorder.texts) == len(set(texts)) - n_cached


@pytest.fixture(scope="module")
def new_process():
    """The modules that importing skrnn loads there, and the texts cached after a prediction."""
    script = (
        "import json, pickle, sys, skrnn, skrnn.text; modules = list(sys.modules); "
        "from skrnn.text._encoders.encoding import CACHE; "
        "pickle.load(sys.stdin.buffer).predict(['private']); "
        "print(json.dumps({'modules': modules, 'n_cached': len(CACHE.entries)}))"
    )
    saved = pickle.dumps(classifier().fit(TEXTS, LABELS))
    return json.loads(subprocess.check_output([sys.executable, "-c", script], input=saved))


def test_a_process_that_only_predicts_keeps_no_texts(new_process):
    assert new_process["n_cached"] == 0


def test_the_cache_knows_a_request_again_but_holds_none_of_its_tokens():
    lengths = []

    def encoder(tokens):
        lengths.append(len(tokens))
        return polarity(tokens)

    model = classifier(encoder).fit(["fine", "dull"], [0, 1])
    for _ in range(2):
        model.predict([f"my {'drowssap'[::-1]}{2**20}"])
    assert lengths == [1, 1, 2]
    assert not [text for text in strings_in_memory() if f"password{2**20}" in text]


def test_a_full_temporary_folder_is_an_error_before_the_file_is_mapped(monkeypatch, tmp_path):
    class OnFullDisk(io.FileIO):
        """A hole takes no room."""

        def write(self, data):
            if len(data) > 1:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    monkeypatch.setattr(encoding, "MAX_BYTES_IN_MEMORY", 100)
    monkeypatch.setattr("tempfile.TemporaryFile", lambda: OnFullDisk(tmp_path / "vectors", "w+"))
    with pytest.raises(OSError, match="No space left") as raised:
        classifier().fit(TEXTS, LABELS)
    assert "Set TMPDIR" in raised.value.__notes__[0]


def test_vectors_too_large_for_memory_go_to_a_file_and_train_the_same(monkeypatch):
    expected = classifier().fit(TEXTS, LABELS).predict_proba(TEXTS)
    monkeypatch.setattr(encoding, "MAX_BYTES_IN_MEMORY", 100)
    assert isinstance(ContextualVectors(hashed_vectors).encode(TEXTS)[0].base.base, np.memmap)
    assert_allclose(classifier().fit(TEXTS, LABELS).predict_proba(TEXTS), expected)


@pytest.mark.parametrize("verbose", [False, True])
def test_verbose_shows_the_encoding(verbose, capsys):
    classifier(Recorder(), verbose=verbose).fit(TEXTS, LABELS)
    assert ("encoding:" in capsys.readouterr().err) == verbose


def test_a_function_may_take_many_texts_at_once():
    sizes = []

    def many(texts):
        sizes.append(len(texts))
        return map(hashed_vectors, texts)

    texts = sorted(set(TEXTS))[:20]
    vectors = np.vstack(ContextualVectors(many, batch_size=8).encode(texts))
    assert_allclose(vectors, np.vstack(ContextualVectors(hashed_vectors).encode(texts)))
    assert sizes == [8, 8, 4]


@pytest.mark.parametrize("length", [5, 80])
def test_explanations_encode_each_edited_text_afresh(length):
    model = classifier(lexicon={"fine": 1}).fit(TEXTS, LABELS)
    tokens = " ".join(TEXTS).split()[:length]
    edited = [" ".join(tokens[:i] + tokens[i + 1 :]) for i in range(length + 1)]
    scores = model.decision_function(edited)
    (explanation,) = token_importance(model, edited[-1:], target="pos")
    assert_allclose(explanation.scores, scores[-1] - scores[:-1], atol=1e-5)
    assert running_scores(model, edited[-1:])[0].scores[-1] == pytest.approx(scores[-1], abs=1e-5)
    assert gradient_flow(model, edited[-1:]).shape == (length,)
    with pytest.raises(ValueError, match="at most 512 can be explained"):
        token_importance(model, ["fine " * 513])


def test_empty_and_very_long_texts_are_predicted(monkeypatch):
    monkeypatch.setattr("skrnn._training.model.MAX_TOKENS", 1 << 12)
    monkeypatch.setattr("skrnn._training.model._WINDOW", 1 << 10)
    model = classifier(polarity, max_iter=20).fit(["", *TEXTS], ["neg", *LABELS])
    assert np.isfinite(model.predict_proba([""])).all()
    assert list(model.predict(["", "splendid " * 5000, "dire " * 5000])[1:]) == ["pos", "neg"]


def test_shards_in_two_processes_train_the_same():
    one, two = (classifier(n_shards=2, n_jobs=n).fit(TEXTS, LABELS) for n in (1, 2))
    assert_allclose(one.predict_proba(TEXTS), two.predict_proba(TEXTS))


def test_a_warm_start_takes_an_equal_encoder_and_refuses_a_changed_one():
    model = classifier(warm_start=True).fit(TEXTS, LABELS)
    assert model.set_params(embeddings=clone(model.embeddings)).fit(TEXTS, LABELS).n_iter_ == 6
    with pytest.raises(ValueError, match="embeddings was"):
        model.set_params(embeddings__model=polarity).fit(TEXTS, LABELS)


@pytest.mark.parametrize(
    ("vectors", "message"),
    [
        (ContextualVectors(lambda tokens: np.ones((1, 3))), r"row of numbers for each.*\(1, 3\)"),
        (ContextualVectors(lambda tokens: np.ones(len(tokens))), "row of numbers for each token"),
        (ContextualVectors(lambda tokens: tokens), "row of numbers for each token"),
        (
            ContextualVectors(lambda tokens: np.eye(len(tokens))),
            "dimensions per token.*earlier texts",
        ),
        (ContextualVectors(lambda tokens: [[np.nan]] * len(tokens)), "NaN or infinity"),
        (
            ContextualVectors(lambda texts: [], batch_size=4),
            "an array for each list.*0 arrays for 4",
        ),
        (ContextualVectors(polarity, layer=2), "layer does not apply to a function"),
        (ContextualVectors(polarity, prefix="query: "), "prefix does not apply to a function"),
        (ContextualVectors(polarity, cache_size=-1), "'cache_size' parameter must be"),
        (ContextualVectors(None), "'model' parameter must be a path or a callable"),
    ],
)
def test_a_bad_encoder_is_refused_by_cause(vectors, message):
    with pytest.raises(ValueError, match=message):
        RNNSentimentClassifier(embeddings=vectors).fit(TEXTS, LABELS)


def test_input_that_is_not_text_is_refused():
    with pytest.raises(ValueError, match="ContextualVectors needs text, but X holds sequences of"):
        classifier().fit([[1, 2], [3]], [0, 1])
    with pytest.raises(ValueError, match="ContextualVectors needs text, but X holds a table"):
        ContextualVectors(polarity).encode(np.eye(2))
    with pytest.raises(ValueError, match="X has no tokens"):
        classifier().fit(["", " "], [0, 1])
    with pytest.raises(ValueError, match="would show it the words that it has to predict"):
        RNNLanguageModel(embeddings=ContextualVectors(polarity)).fit(TEXTS)


def test_a_missing_extra_is_named_at_fit(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    model = clone(RNNSentimentClassifier(embeddings=ContextualVectors(tmp_path)))
    with pytest.raises(ImportError, match=r"needs onnxruntime.*'pretrained' extra"):
        model.fit(TEXTS, LABELS)


def test_importing_skrnn_imports_nothing_of_the_extra(new_process):
    extra = {"onnx", "onnxruntime", "tokenizers", "huggingface_hub", "torch"}
    assert not extra & set(new_process["modules"])
