"""What `ContextualVectors` runs: a transformer in ONNX format, or the user's function."""
