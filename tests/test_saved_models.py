"""A golden file holds a model that a release saved, its input, and the output that it gave.

`python -m tests.test_saved_models` writes the files of today's format. Until that format is
released, its folder may be deleted and written again; the others never are.
"""

import copy
import gc
import inspect
import re
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator

import skrnn
from skrnn import semi_supervised
from skrnn._persistence import format1, format2, parts
from skrnn._persistence.parts import FORMAT_VERSION, from_state, saved_part, to_state
from tests.support.conformance import with_few_updates
from tests.support.corpora import reviews
from tests.support.encoders import write_transformer
from tests.support.estimators import CASES, ENCODER_CASES, Case, assert_same_output
from tests.support.saving import skrnn_classes_named_by

GOLDEN = Path(__file__).parent / "golden"
FILES = sorted(GOLDEN.glob("format-*/*.joblib"))
"""Those in a format's folder `pretrained` need that extra, and are tested with it."""
USERS_FUNCTION = "tests.support.encoders.hashed_vectors"
NEW_IN_FORMAT_2 = {"contextual", "function_encoder", "mean_vector", "transformer"}
NEW_IN_FORMAT_2 |= {"number_encoding", "record_reader", "table_preprocessor", "tabular_features"}
NEW_IN_FORMAT_2 |= {"label_lexicon", "labelwise_network", "sigmoid_head"}
NEW_IN_FORMAT_2 |= {"autoregression", "drifting_numbers", "gap_flags", "patch_preprocessor"}
NEW_IN_FORMAT_2 |= {"per_step_head", "running_sums", "frequencies", "regression", "text_ngrams"}
NEW_IN_FORMAT_3 = {"bounded_blend", "token_window"}
NEW_IN_FORMAT_3 |= {"columns", "number_lexicon", "shared_tokens", "similarities"}
NEW_IN_FORMAT_3 |= {"known_names", "name_lists", "token_window_with_names"}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def test_every_estimator_has_a_golden_file_in_todays_format():
    files = GOLDEN.glob(f"format-{FORMAT_VERSION}/*.joblib")
    names = {type(joblib.load(file)["model"]).__name__ for file in files}
    assert names == {*skrnn.__all__, *semi_supervised.__all__}


@pytest.mark.parametrize("mmap_mode", [None, "r"])
@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_saved_model_gives_what_it_gave_and_can_learn_more(file, mmap_mode):
    saved = joblib.load(file, mmap_mode=mmap_mode)
    model = saved["model"]
    case = Case(model, saved["X"], saved["y"], saved["method"])
    assert_same_output(case.output(model), saved["output"], atol=1e-4)
    if hasattr(model, "loss_curve_"):
        assert model.best_iter_ in (None, *model.validation_epochs_)
        assert len(model.validation_epochs_) == len(model.validation_scores_)
    if hasattr(model, "n_iter_") and hasattr(model, "partial_fit"):
        assert model.n_iter_ + 1 == model.partial_fit(case.X, case.y).n_iter_
        before, after = (
            np.hstack(list(map(np.ravel, o))) for o in (saved["output"], case.output(model))
        )
        assert 0 < np.abs(after - before).mean() < 0.3 * np.abs(before).mean() + 0.1


def parts_in(state):
    if isinstance(state, dict):
        yield from [state["__part__"]] if "__part__" in state else []
        state = list(state.values())
    for item in state if isinstance(state, list) else []:
        yield from parts_in(item)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_the_golden_files_hold_every_part(version):
    models = [joblib.load(file)["model"] for file in GOLDEN.glob(f"format-{version}*/**/*.joblib")]
    newer = set().union(*[NEW_IN_FORMAT_2, NEW_IN_FORMAT_3][version - 1 :])
    saved = set(parts_in([model.__getstate__() for model in models]))
    assert saved == parts._loaders.keys() - newer


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_saved_model_can_be_saved_again_and_warm_started(file):
    saved = joblib.load(file)
    case = Case(copy.deepcopy(saved["model"]), saved["X"], saved["y"], saved["method"])
    assert_same_output(case.output(case.estimator), case.output(saved["model"]))
    if hasattr(case.estimator, "warm_start"):
        case.estimator.set_params(warm_start=True, max_iter=1).fit(case.X, case.y)
        assert case.estimator.loss_curve_[:-1] == saved["model"].loss_curve_


@pytest.mark.parametrize("upgrade", [format1, format2])
def test_an_upgrade_imports_nothing_that_could_change(upgrade):
    imported = re.findall(r"(?m)^ *(?:from|import) (\w+)", inspect.getsource(upgrade))
    assert set(imported) <= {"functools", "itertools", "numpy", "typing"}


@pytest.mark.parametrize("analyzer", ["word", "auto"])
def test_a_tagger_of_format_1_goes_on_tagging_a_string_whole(analyzer):
    saved = joblib.load(GOLDEN / "format-1" / "tagger.joblib")
    tagger, text = saved["model"].set_params(analyzer=analyzer), "Ann isn't 3.5\nBob saw ไม่"
    tokens = ["Ann", "is", "n't", "3.5", "Bob", "saw", "ไม่"]
    for _ in range(2):
        assert [token for token, _, _ in tagger.tokenize(text)] == tokens
        assert_same_output(tagger.predict_proba([text]), tagger.predict_proba([tokens]))
        tagger.partial_fit(saved["X"], saved["y"])


def test_a_part_loads_after_its_class_and_a_field_are_renamed(monkeypatch):
    monkeypatch.setattr(parts, "_savers", {})
    monkeypatch.setattr(parts, "_loaders", {})

    @saved_part("box", "size colour")
    class Before:
        size: int
        colour: str

    state = to_state([Before(3, "red")])
    assert state == [{"__part__": "box", "size": 3, "colour": "red"}]

    class After:
        colour: str
        width: int

    with pytest.raises(TypeError, match="keys of the part 'box' are not the fields of After"):
        saved_part("box", "size colour")(type("After", (), dict(vars(After))))
    with pytest.raises(TypeError, match="already a part named 'box'"):
        saved_part("box", "size colour", size="width")(type("After", (), dict(vars(After))))
    parts._loaders.clear()
    saved_part("box", "size colour", size="width")(After)
    assert from_state(state) == [After("red", 3)]
    assert to_state([After("red", 3)]) == state


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_saved_tour_keeps_its_activations(version):
    solver = joblib.load(GOLDEN / f"format-{version}" / "tsp.joblib")["model"]
    np.testing.assert_array_equal(solver.activations_.argmax(axis=0), solver.network_tour_)
    np.testing.assert_allclose(solver.activations_.sum(axis=0), 1, atol=0.01)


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
    case = with_few_updates(CASES[name])
    model = case.fitted()
    ours = skrnn_classes_named_by(model)
    assert not [dotted for dotted in ours if "._" in dotted]
    loaded = skops.io.loads(skops.io.dumps(model), trusted=[*ours, USERS_FUNCTION])
    assert_same_output(case.output(loaded), case.output(model))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's list of mapped files")
@pytest.mark.parametrize("name", CASES)
def test_only_ngram_tables_stay_mapped_and_only_until_the_next_fit(name, tmp_path):
    case, path = with_few_updates(CASES[name]), tmp_path / "model.joblib"
    gc.freeze()  # so that the collections below scan only what this test makes
    joblib.dump(case.fitted(), path)
    model = joblib.load(path, mmap_mode="r")
    expected = case.output(model)  # which fills its caches
    gc.collect()
    if b"backoff_table" in path.read_bytes():
        assert str(path) in Path("/proc/self/maps").read_text()
        expected = case.output(getattr(model, "partial_fit", model.fit)(case.X, case.y))
        gc.collect()
    assert str(path) not in Path("/proc/self/maps").read_text()
    joblib.dump(model, path)
    assert_same_output(case.output(joblib.load(path)), expected)


def test_a_mixture_splits_text_as_its_frozen_member_of_an_earlier_release_does():
    saved = joblib.load(GOLDEN / "format-1-more" / "ngram_unusual_text.joblib")
    members = [
        ("old", FrozenEstimator(saved["model"])),
        ("new", skrnn.NGramLanguageModel(analyzer="word")),
    ]
    mixture = skrnn.InterpolatedLanguageModel(members, weights=[1, 0]).fit(saved["X"])
    assert_same_output(mixture.score_samples(saved["X"]), saved["output"], atol=1e-9)


def models_to_keep():
    for name, case in CASES.items():
        yield name, case, case.fitted()
    for name, solver in [("classifier", "adam"), ("rnn_language_model", "adam"), ("tagger", "sgd")]:
        case = CASES[name]
        classes = {"classes": case.y} if is_classifier(case.estimator) else {}
        model = clone(case.estimator).set_params(solver=solver)
        yield f"{name}_streaming", case, model.partial_fit(case.X, case.y, **classes)
    for name, wrapper in [
        ("classifier_attention", semi_supervised.DistillationClassifier),
        ("tagger_offsets", semi_supervised.DistillationTagger),
    ]:
        case = CASES[name]
        model = wrapper(
            case.estimator, teacher=ENCODER_CASES["encoder_tagger"].estimator.embeddings
        )
        yield f"distilled_{name}", case, model.fit(case.X[:8], case.y[:8], X_unlabeled=case.X[8:])
    texts, labels = reviews(30)
    stars = CASES["regressor"]._replace(X=texts, y=np.where(labels == "pos", 5.0, 1.0))
    yield "regressor_stars", stars, stars.fitted()
    with tempfile.TemporaryDirectory() as folder:
        CASES["ngram"].fitted().to_arpa(Path(folder, "model.arpa"))
        yield "arpa", CASES["ngram"], skrnn.NGramLanguageModel.from_arpa(Path(folder, "model.arpa"))
        for name, case in ENCODER_CASES.items():
            with chdir(folder):  # so that the file holds no path of this machine
                write_transformer(Path("tiny"))
                model = clone(case.estimator).set_params(embeddings__model="tiny")
                model.fit(case.X, case.y)
            yield f"pretrained/{name}", case, model


if __name__ == "__main__":
    folder = GOLDEN / f"format-{FORMAT_VERSION}"
    folder.mkdir()  # which refuses to remake a format's files
    (folder / "pretrained").mkdir()
    for name, case, model in models_to_keep():
        # A later pandas might not read a frame's pickle.
        X = case.X.to_numpy().tolist() if hasattr(case.X, "columns") else case.X
        saved = {"X": X, "y": case.y, "method": case.method, "output": case.output(model)}
        joblib.dump({"model": model, **saved}, folder / f"{name}.joblib")
