"""Look inside pickles."""

import io
import pickle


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
