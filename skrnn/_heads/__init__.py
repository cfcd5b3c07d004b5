"""Output heads: one for each kind of target. Start at `base.py`."""
