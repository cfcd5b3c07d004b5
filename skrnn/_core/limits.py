"""Raise a ValueError for a problem that would exhaust memory, before allocating anything."""

from typing import Any


def check_size(size: int, limit: int, things: str, reason: str) -> None:
    if size > limit:
        raise ValueError(f"Got {size:,} {things}, but the limit is {limit:,}: {reason}.")


def shape_of(X: Any) -> tuple[int, int]:
    """A table's rows and columns, without converting it. (0, 0) leaves the rest to validation."""
    if len(getattr(X, "shape", ())) == 2:
        return X.shape[0], X.shape[1]
    try:
        return len(X), len(X[0])
    except (TypeError, LookupError):
        return 0, 0
