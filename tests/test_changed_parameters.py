"""A parameter that is changed between two calls of `partial_fit` is applied or refused."""

import copy

import numpy as np
import pytest
from sklearn.base import clone, is_classifier

import skrnn
from skrnn.text import WordVectors
from tests.support.estimators import CASES

OTHER_VALUES = {
    "activation": ["relu"],
    "alpha": [0.5],
    "analyzer": ["char", str.split],
    "average": [False],
    "batch_size": [5],
    "beta": [0.01],
    "bidirectional": [False],
    "binarize": [0.75],
    "bptt_steps": [1],
    "cache_size": [3],
    "cell": ["gru", "lstm"],
    "class_weight": [{"pos": 5}],
    "dropout": [0.1, 0.7],
    "early_stopping": [True],
    "embedding_size": [5],
    "embeddings": [None, WordVectors(["fine", "Ann"], np.eye(2))],
    "hidden_size": [5],
    "input_type": ["tokens"],
    "learning_rate": ["constant", "linear"],
    "learning_rate_init": [0.1],
    "lexicon": [None, {"fine": -1}],
    "max_grad_norm": [1e-9],
    "max_iter": [2],
    "max_sweeps": [1],
    "max_vocab": [4],
    "min_count": [2, 50],
    "min_grad_norm": [1.0],
    "n_iter_no_change": [1],
    "n_jobs": [1],
    "n_layers": [3],
    "n_sampled": [2],
    "n_shards": [2],
    "order": [2],
    "pad_id": [1],
    "pooling": ["last"],
    "prune": [0, 2],
    "random_state": [1, np.random.RandomState(1)],
    "recurrent_dropout": [0.5],
    "rule": ["hebb", "storkey", "dense"],
    "scheme": ["plain"],
    "scoring": [lambda *_: 0.0],
    "smoothing": ["additive"],
    "solver": ["sgd"],
    "span_bonus": [9.0],
    "stop_words": ["english", np.array(["the", "saw"])],
    "text_columns": [["body"]],
    "threshold": [0.99, 0.01],
    "tol": [1.0],
    "update": ["synchronous"],
    "validation_fraction": [0.5],
    "vocabulary": [["fine", "Ann"]],
    "word_dropout": [0.1, 0.7],
}
STREAMS = ["classifier", "regressor", "tagger", "tagger_features", "ngram", "rnn_language_model"]
STREAMS += ["memory", "dense_memory"]


def other_values(name, value):
    return [not value] if isinstance(value, bool) else OTHER_VALUES[name]


def trained_on_half(case, model, half, parameters):
    """A copy of the model, after a call on the even (0) or odd (1) rows with those parameters."""
    classes = (
        {"classes": np.hstack(case.y)} if hasattr(model, "crf") or is_classifier(model) else {}
    )
    y = None if case.y is None else case.y[half::2]
    model = copy.copy(model).set_params(**copy.deepcopy(parameters))
    return model.partial_fit(case.X[half::2], y, **classes)


def after_second_call(case, started, parameters):
    """The outputs of a model that has seen the even rows, once it has seen the odd ones."""
    model = trained_on_half(case, started, 1, parameters)
    outputs = [case.output(model), model.predict(case.X)]
    if isinstance(model, skrnn.BiRNNSequenceTagger) and isinstance(case.X[0][0], str):
        outputs.append(model.predict(["Ann's film"]))
    if isinstance(model, skrnn.HopfieldMemory):
        outputs.append(model.recall(np.random.default_rng(0).random((50, case.X.shape[1]))))
    return repr([[np.asarray(row).tolist() for row in output] for output in outputs])


def test_every_estimator_that_has_partial_fit_is_tried():
    streaming = {name for name in skrnn.__all__ if hasattr(getattr(skrnn, name), "partial_fit")}
    assert {type(CASES[name].estimator).__name__ for name in STREAMS} == streaming


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", STREAMS)
def test_a_change_is_applied_or_refused_unless_the_parameter_never_matters(name):
    case, ignored = CASES[name], []
    new_model = clone(case.estimator)
    if hasattr(new_model, "batch_size"):
        new_model.set_params(batch_size=len(case.X) // 4)  # two updates per call
    started = trained_on_half(case, new_model, 0, {})
    unchanged = after_second_call(case, started, {})
    for parameter, old in case.estimator.get_params().items():
        for change in ({parameter: new} for new in other_values(parameter, old)):
            try:
                if after_second_call(case, started, change) != unchanged:
                    continue
            except ValueError as error:
                assert parameter in str(error)
                continue
            changed_from_the_start = trained_on_half(case, new_model, 0, change)
            if after_second_call(case, changed_from_the_start, change) != unchanged:
                ignored.append(change)
    assert ignored == []
    assert after_second_call(case, started, {}) == unchanged, "a call changed the shared model"


@pytest.mark.parametrize("name", ["classifier", "ngram", "rnn_language_model"])
def test_a_list_that_is_changed_in_place_is_refused_and_an_equal_one_accepted(name):
    case = CASES[name]
    model = clone(case.estimator).set_params(stop_words=["the"]).fit(case.X, case.y)
    model.set_params(stop_words=np.array(["the"])).partial_fit(case.X, case.y)
    model.set_params(stop_words=["the"]).fit(case.X, case.y).stop_words.append("a")
    with pytest.raises(ValueError, match=r"stop_words was .*'the'.* now .*'a'"):
        model.partial_fit(case.X, case.y)


def test_vectors_that_are_read_again_are_no_change_and_a_warm_start_is_held_to_them_too():
    case = CASES["classifier"]
    model, vectors = case.fitted().set_params(warm_start=True), case.estimator.embeddings
    model.set_params(embeddings=WordVectors(vectors.words, vectors.vectors)).fit(case.X, case.y)
    with pytest.raises(ValueError, match="embeddings was"):
        model.set_params(embeddings=WordVectors(vectors.words, -vectors.vectors)).fit(
            case.X, case.y
        )
