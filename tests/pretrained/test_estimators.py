"""The estimators with an ONNX transformer: saved, cloned, and in other processes."""

import multiprocessing
import pickle
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from skrnn.text import ContextualVectors
from tests.support.estimators import ENCODER_CASES, assert_same_output
from tests.support.memory import strings_in_memory
from tests.support.saving import in_another_process, skrnn_classes_named_by

GOLDEN = sorted(Path(__file__).parents[1].glob("golden/format-*/pretrained/*.joblib"))


def with_folder(name, folder, **parameters):
    case = ENCODER_CASES[name]
    vectors = ContextualVectors(folder, cache_size=0, **parameters)
    return case._replace(estimator=clone(case.estimator).set_params(embeddings=vectors))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("file", GOLDEN, ids=lambda file: f"{file.parts[-3]}/{file.stem}")
def test_a_saved_model_gives_what_it_gave(file):
    saved = joblib.load(file)
    output = getattr(saved["model"], saved["method"])(saved["X"])
    assert_same_output(output, saved["output"], atol=1e-4)


@pytest.mark.parametrize("name", ENCODER_CASES)
def test_a_saved_model_carries_its_encoder(name, tiny, tmp_path):
    case = with_folder(name, shutil.copytree(tiny, tmp_path / "encoder"))
    model = case.fitted()
    shutil.rmtree(tmp_path / "encoder")
    assert not [dotted for dotted in skrnn_classes_named_by(model) if "._" in dotted]
    elsewhere = in_another_process(model, f"model.{case.method}({case.X!r})", tmp_path, "r")
    assert_same_output(elsewhere, case.output(model))
    assert pickle.loads(pickle.dumps(model)).partial_fit(case.X, case.y).n_iter_ == 4


@pytest.mark.parametrize("name", ENCODER_CASES)
def test_a_text_has_the_same_output_alone_and_in_a_batch(name, tiny):
    case = with_folder(name, tiny)
    model = case.fitted()
    assert_same_output([case.output(model, [x])[0] for x in case.X], case.output(model), 1e-5)


@pytest.mark.parametrize(("name", "layer"), [("encoder_classifier", 3), ("encoder_tagger", 2)])
def test_the_default_layer_suits_the_task(name, layer, tiny):
    default, chosen = with_folder(name, tiny), with_folder(name, tiny, layer=layer)
    assert_same_output(default.output(default.fitted()), chosen.output(chosen.fitted()))


def test_a_search_in_two_processes_tunes_the_layer(tiny):
    case, grid = with_folder("encoder_classifier", tiny), {"embeddings__layer": [0, 3]}
    one, two = (
        GridSearchCV(case.estimator, grid, cv=2, scoring="neg_log_loss", n_jobs=n_jobs)
        .fit(case.X, case.y)
        .cv_results_["mean_test_score"]
        for n_jobs in (1, 2)
    )
    np.testing.assert_allclose(one, two, atol=1e-6)
    assert one[0] != one[1]
    assert case.estimator.embeddings.layer == "auto"


@pytest.mark.parametrize("package", ["onnxruntime", "tokenizers"])
def test_a_model_that_is_loaded_without_the_extra_says_what_to_install(package, tiny, monkeypatch):
    case = with_folder("encoder_classifier", tiny)
    saved = pickle.dumps(case.fitted())
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=f"needs {package}.*'pretrained' extra"):
        case.output(pickle.loads(saved))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_an_older_model_keeps_its_alignment_when_it_learns_more():
    file = Path(__file__).parents[1] / "golden/format-2/pretrained/encoder_regressor.joblib"
    model = joblib.load(file)["model"].partial_fit(["fine", "isn't dull"], [1.0, 0.0])
    assert model.embeddings.get_params()["prefix"] == ""
    assert model._model.preprocessor.encoder.version == 1


def test_a_saved_model_keeps_its_prefix(tiny):
    plain, case = (with_folder("encoder_classifier", tiny, prefix=each) for each in ("", "q! "))
    output = case.output(model := case.fitted())
    assert_same_output(case.output(pickle.loads(pickle.dumps(model))), output)
    assert np.abs(output - plain.output(plain.fitted())).max() > 1e-4


def test_no_word_of_a_request_stays_in_memory(tiny):
    model = with_folder("encoder_classifier", tiny).estimator.set_params(embeddings__cache_size=9)
    model.fit(["fine", "dull"], [0, 1]).predict([f"fine {'terces'[::-1]}{2**20} dull"])
    assert not [text for text in strings_in_memory() if f"secret{2**20}" in text]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("step", ["__init__", "run"])
def test_a_busy_encoder_holds_up_no_other_model_and_no_forked_process(step, tiny, monkeypatch):
    import onnxruntime

    case = with_folder("encoder_classifier", tiny)
    busy, other, forked = map(pickle.loads, [pickle.dumps(case.fitted())] * 3)
    has_begun, may_end = threading.Event(), threading.Event()
    original = getattr(onnxruntime.InferenceSession, step)

    def slow_at_first(*arguments, **options):
        if not has_begun.is_set():
            has_begun.set()
            may_end.wait()
        return original(*arguments, **options)

    monkeypatch.setattr(onnxruntime.InferenceSession, step, slow_at_first)
    child = multiprocessing.get_context("fork").Process(target=forked.predict, args=[["fine"]])
    with ThreadPoolExecutor(2) as pool:
        pool.submit(busy.predict, ["fine"])
        try:
            assert has_begun.wait(60)
            child.start()
            assert len(pool.submit(other.predict, ["fine"]).result(60)) == 1
            child.join(60)
            assert child.exitcode == 0
        finally:
            may_end.set()
            child.kill()
