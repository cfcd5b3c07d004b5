"""Featurizers: one for each thing that a network reads. Start at `base.py`."""
