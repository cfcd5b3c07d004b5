"""The packages of the `pretrained` extra, which are imported only when an encoder needs them."""

from importlib import import_module
from typing import Any

_PACKAGES = "onnxruntime", "onnx", "tokenizers"


def imported(package: str) -> Any:
    try:
        return import_module(package)
    except ImportError as error:
        raise ImportError(
            f"A pretrained encoder needs {package}, which cannot be imported. Install skrnn with "
            f"its 'pretrained' extra, or: pip install {' '.join(_PACKAGES)} huggingface_hub"
        ) from error


def require_extra() -> None:
    """Fail before a download, rather than after it."""
    for package in _PACKAGES:
        imported(package)
