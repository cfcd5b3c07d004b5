"""Heads: one for each kind of y. Start at `base.py`."""
