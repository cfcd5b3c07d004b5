"""The engine: arrays in, arrays out. Start at `layer.py`."""
