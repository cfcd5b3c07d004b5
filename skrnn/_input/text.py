"""Read X for the estimators that take only text, tokens or token ids."""

from numbers import Number
from typing import Any

import numpy as np
from sklearn.utils.validation import check_non_negative, validate_data

from skrnn._input.reader import Reader, materialised
from skrnn._input.rows import read_ids, require_all, unmasked
from skrnn._input.sequences import Kind, Sequences


def as_text(estimator: object, sequences: Sequences) -> Sequences:
    """Documents, tokens or ids as they are, and a table as a sequence of ids per row."""
    name = type(estimator).__name__
    if sequences.kind in (Kind.NUMERIC, Kind.FEATURES):
        raise ValueError(f"{name} takes text, tokens or integers, not {sequences.kind.value}.")
    if sequences.kind is Kind.TABLE:
        check_non_negative(sequences.rows, name)
        return Sequences(Kind.IDS, read_ids(list(sequences.rows), pad_id=None))
    return sequences


def read_text(estimator: Any, X: Any, kind: Kind | None, also: Kind | None = None) -> Sequences:
    """Read X for a language model. `kind` is the one that fit saw, or None at fit."""
    if kind is Kind.DOCUMENTS and type(X) is list and len(X) == 1 and type(X[0]) is str:
        return Sequences(kind, X)  # The reader would take a fifth of the time to score it.
    if kind not in (None, Kind.IDS) or not is_2d_array(X):
        return as_text(estimator, Reader("tokens", kind=kind).read(estimator, X, also))
    width = np.asarray(X).shape[1]
    if kind is not None and width != getattr(estimator, "n_features_in_", width):
        raise ValueError(
            f"X has {width} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input, as it was fitted on a 2-D array. "
            "Pass a list of sequences, which may be of any length."
        )
    table = validate_data(estimator, unmasked(X), reset=not kind)
    return as_text(estimator, Sequences(Kind.TABLE, table))


def is_2d_array(X: Any) -> bool:
    """Whether X is a 2-D array of numbers. A list never is: its rows may have any length."""
    if not hasattr(X, "__array__") or len(getattr(X, "shape", (0, 0))) != 2:
        return False
    array = np.asarray(X)
    elements = array.flat if array.dtype == object else array.flat[:1]
    return array.ndim == 2 and all(isinstance(element, Number) for element in elements)


def read_strings(given: Any, name: str) -> list[str]:
    """The strings of a list, an array, a series or a one-column frame."""
    items = materialised(given, name)
    if not isinstance(items, list):
        array = np.asarray(items, object)
        if array.shape[1:] not in [(), (1,)] or array.ndim == 0:
            raise ValueError(f"{name} must be one column of strings; its shape is {array.shape}.")
        items = array.ravel().tolist()
    if not items:
        raise ValueError(f"{name} is empty: at least one sample is required.")
    require_all(items, lambda item: isinstance(item, str), "a string", name)
    return items
