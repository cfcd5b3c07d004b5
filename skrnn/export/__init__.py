"""Export a fitted model, to serve it without Python or without skrnn."""

from skrnn.export._model import to_onnx

__all__ = ["to_onnx"]
