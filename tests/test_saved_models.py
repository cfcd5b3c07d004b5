"""A golden file holds a model that a release saved, its input, and the output that it gave.

For a new format, add its files beside the old ones: python -m tests.test_saved_models
"""

import tempfile
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from sklearn.base import clone, is_classifier

import skrnn
from skrnn._core.estimator import FORMAT_VERSION
from tests.support.estimators import CASES, Case, assert_same_output
from tests.support.saving import skrnn_classes_named_by

GOLDEN = Path(__file__).parent / "golden"
FILES = sorted(GOLDEN.glob("format-*/*.joblib"))

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def test_every_estimator_has_a_golden_file_in_todays_format():
    files = GOLDEN.glob(f"format-{FORMAT_VERSION}/*.joblib")
    assert {type(joblib.load(file)["model"]).__name__ for file in files} == set(skrnn.__all__)


@pytest.mark.parametrize("mmap_mode", [None, "r"])
@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_saved_model_gives_what_it_gave_and_can_learn_more(file, mmap_mode):
    saved = joblib.load(file, mmap_mode=mmap_mode)
    model = saved["model"]
    case = Case(model, saved["X"], saved["y"], saved["method"])
    assert_same_output(case.output(model), saved["output"], atol=1e-4)
    if hasattr(model, "n_iter_") and hasattr(model, "partial_fit"):
        assert model.n_iter_ + 1 == model.partial_fit(case.X, case.y).n_iter_
        before, after = (
            np.hstack(list(map(np.ravel, o))) for o in (saved["output"], case.output(model))
        )
        assert 0 < np.abs(after - before).mean() < 0.3 * np.abs(before).mean() + 0.1


def test_saved_counts_and_patterns_can_be_added_to():
    ngram, memory = (
        joblib.load(GOLDEN / "format-1" / f"{name}.joblib", mmap_mode="r")
        for name in ("ngram", "memory")
    )
    whole = clone(ngram["model"]).fit([*ngram["X"], "a new line"])
    assert ngram["model"].partial_fit(["a new line"]).score(ngram["X"]) == whole.score(ngram["X"])
    both = np.vstack([memory["X"], memory["X"][:1, ::-1]])
    np.testing.assert_array_equal(memory["model"].partial_fit(both[-1:]).predict(both), both)


@pytest.mark.parametrize("name", CASES)
def test_a_model_names_only_public_classes_and_passes_through_skops(name):
    case = CASES[name]
    model = case.fitted()
    ours = skrnn_classes_named_by(model)
    assert not [dotted for dotted in ours if "._" in dotted]
    loaded = skops.io.loads(skops.io.dumps(model), trusted=list(ours))
    assert_same_output(case.output(loaded), case.output(model))


def models_to_keep():
    for name, case in CASES.items():
        yield name, case, case.fitted()
    for name in ("classifier", "rnn_language_model"):
        case = CASES[name]
        classes = {"classes": case.y} if is_classifier(case.estimator) else {}
        yield (
            f"{name}_streaming",
            case,
            clone(case.estimator).partial_fit(case.X, case.y, **classes),
        )
    with tempfile.TemporaryDirectory() as folder:
        CASES["ngram"].fitted().to_arpa(Path(folder, "model.arpa"))
        yield "arpa", CASES["ngram"], skrnn.NGramLanguageModel.from_arpa(Path(folder, "model.arpa"))


if __name__ == "__main__":
    folder = GOLDEN / f"format-{FORMAT_VERSION}"
    folder.mkdir()  # which refuses to remake a format's files
    for name, case, model in models_to_keep():
        saved = {"X": case.X, "y": case.y, "method": case.method, "output": case.output(model)}
        joblib.dump({"model": model, **saved}, folder / f"{name}.joblib")
