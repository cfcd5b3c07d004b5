"""Recurrent networks as scikit-learn estimators, in NumPy and SciPy."""

__version__ = "0.1.0"

__all__: list[str] = []
