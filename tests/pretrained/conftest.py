"""These tests need the `pretrained` extra."""

import pytest

from tests.support.encoders import write_transformer


@pytest.fixture(autouse=True, scope="session")
def extra():
    for package in ("onnxruntime", "onnx", "tokenizers", "huggingface_hub"):
        pytest.importorskip(package)


@pytest.fixture(scope="session")
def tiny(extra, tmp_path_factory):
    """The folder of a transformer of three layers."""
    return write_transformer(tmp_path_factory.mktemp("tiny"))
