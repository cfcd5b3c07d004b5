"""Look inside pickles, and load them elsewhere."""

import io
import pickle

import joblib

from skrnn._persistence.parts import from_state
from tests.support.processes import run_elsewhere


def skrnn_classes_named_by(estimator):
    """The dotted names of everything from skrnn that the estimator's pickle refers to."""
    named = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            if module.split(".")[0] == "skrnn":
                named.add(f"{module}.{name}")
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(estimator))).load()
    return named


def in_another_process(estimator, expression, folder, mmap_mode=None):
    """Save with joblib; evaluate the expression on `model`, loaded under another hash seed."""
    joblib.dump(estimator, folder / "model.joblib")
    run_elsewhere(
        f"import joblib, os; os.chdir({str(folder)!r}); "
        f"model = joblib.load('model.joblib', mmap_mode={mmap_mode!r}); "
        f"joblib.dump({expression}, 'result.joblib')"
    )
    return joblib.load(folder / "result.joblib")


def saved_bytes(model):
    """All that its pickle holds, with the compressed arrays expanded."""
    found = [pickle.dumps(model)]

    def visit(state):
        if isinstance(state, dict) and "zlib" in state:
            found.append(from_state(state).tobytes())
        elif isinstance(state, dict | list):
            for item in state.values() if isinstance(state, dict) else state:
                visit(item)

    visit(model.__getstate__())
    return b"".join(found)
