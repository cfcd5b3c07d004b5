"""Featurizers: one for each kind of network input. Start at `base.py`."""
