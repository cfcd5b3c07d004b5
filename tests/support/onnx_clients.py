"""Run an exported model through the example clients."""

import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from sklearn.base import is_classifier, is_regressor

from skrnn.export import to_onnx

CLIENTS = Path(__file__).parents[2] / "examples" / "onnx"


def exported(model, folder):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    onnx.save(to_onnx(model), path := str(folder / "model.onnx"))
    onnx.checker.check_model(path, full_check=True)
    return path


def in_this_process(path, X):
    with patch.object(sys, "argv", ["predict.py", path]):
        predict = runpy.run_path(str(CLIENTS / "predict.py"))["predict"]
    return list(map(predict, X))


def _answers(command, X):
    # A lone surrogate can only be written as an escape.
    lines = "\n".join(json.dumps(x, ensure_ascii=False) for x in X).encode(
        errors="backslashreplace"
    )
    done = subprocess.run(command, input=lines, capture_output=True)
    assert not (done.returncode or done.stderr), done.stderr[-1000:]
    return list(map(json.loads, done.stdout.splitlines()))


def in_python(path, X):
    """The script runs where neither skrnn nor scikit-learn can be imported."""
    script = (
        "import runpy, sys; sys.modules.update(skrnn=None, sklearn=None, scipy=None, onnx=None);"
        "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    return _answers([sys.executable, "-c", script, CLIENTS / "predict.py", path], X)


def in_javascript(path, X):
    if not (shutil.which("node") and (CLIENTS / "node_modules").is_dir()):
        pytest.skip("needs Node.js, and `npm install` in examples/onnx")
    return _answers(["node", CLIENTS / "predict.mjs", path], X)


def spans_of(tagger, X):
    """Each sample's (start, end, label), in characters or tokens. A plain tag is a span."""
    if tagger.scheme_ != "plain":
        return [
            [
                [s.start_char, s.end_char, s.label]
                if isinstance(x, str)
                else [s.start, s.end, s.label]
                for s in spans
            ]
            for x, spans in zip(X, tagger.predict_spans(X), strict=True)
        ]
    bounds = (
        [at for _, *at in tagger.tokenize(x)]
        if isinstance(x, str)
        else np.c_[: len(x), 1 : len(x) + 1].tolist()
        for x in X
    )
    rows = zip(bounds, tagger.predict(X), strict=True)
    return [[[*at, tag] for at, tag in zip(*row, strict=True)] for row in rows]


def assert_same_answers(model, X, answers):
    assert len(answers) == len(X)
    if is_classifier(model):
        given = [answer["probabilities"] for answer in answers]
        np.testing.assert_allclose(given, model.predict_proba(X), atol=1e-4, rtol=0)
        labels = [model.classes_[row > 0] if np.ndim(row) else row for row in model.predict(X)]
        assert [answer["label"] for answer in answers] == [np.asarray(x).tolist() for x in labels]
    elif is_regressor(model):
        for answer, expected in zip(answers, model.predict(X), strict=True):
            assert np.shape(answer["value"]) == expected.shape or not expected.size
            np.testing.assert_allclose(np.ravel(answer["value"]), expected.ravel(), atol=1e-4)
    else:
        for x, answer, spans in zip(X, answers, spans_of(model, X), strict=True):
            assert answer == {"spans": spans}, ascii(x)
