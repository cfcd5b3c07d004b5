"""The one reader of X."""

import re
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from itertools import chain
from numbers import Number
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array, validate_data

from skrnn._core.arrays import Array
from skrnn._input.frames import check_column_names, frames_as_arrays, lone_text_column, without_na
from skrnn._input.rows import (
    is_frame,
    is_missing,
    is_sequence,
    read_ids,
    read_numeric,
    require_all,
    unmasked,
    with_nan,
)
from skrnn._input.sequences import Kind, Sequences
from skrnn._persistence.parts import saved_part

_FLOATS = [np.float64, np.float32]


class OtherKindError(ValueError):
    """X is not the kind of input that the reader was fitted on."""


@saved_part("reader", "input_type pad_id kind n_features")
class Reader:
    """Turns X into `Sequences`. Once it has seen one kind, it reads only that.

    Some containers can be read in two ways: equal-length lists of integers are a table, or
    token ids. At fit `input_type` decides; afterwards, the kind that fit saw.
    """

    input_type: str = "auto"
    pad_id: int | None = None
    kind: Kind | None = None
    n_features: int | None = None

    def fitted_to(self, sequences: Sequences) -> Self:
        return replace(self, kind=sequences.kind, n_features=sequences.n_features)

    def read(self, estimator: Any, X: Any, also: Kind | None = None) -> Sequences:
        """Read X. At fit, also set or drop the estimator's `n_features_in_` and feature names.

        `also` is a kind to accept beside the one that fit saw.
        """
        if self.kind is None:
            forget_features(estimator)
        X = materialised(X)
        texts = lone_text_column(X, expects_text=self.kind is Kind.DOCUMENTS)
        if texts and get_tags(estimator).input_tags.allow_nan:
            X = texts
        if isinstance(X, list) and X and isinstance(X[0], tuple) and any(map(is_frame, X[0])):
            raise ValueError("X holds (key, frame) pairs. Pass [frame for _, frame in X].")
        rows = self._rows_of(X)
        if rows and any(map(is_frame, rows)):
            rows = frames_as_arrays(estimator, rows, at_fit=self.kind is None)
        sequences = self._read_table(estimator, X) if rows is None else self._read_rows(rows)
        if self.kind not in (None, sequences.kind) and sequences.kind is not also:
            raise self._other_kind(estimator, sequences.kind)
        if is_frame(X) and (rows is None or X.shape[1] > 1):  # a lone column's name is free
            check_column_names(estimator, X, at_fit=self.kind is None)
        if self.kind is Kind.NUMERIC and sequences.n_features != self.n_features:
            layout = "channels, time" if self.input_type == "channels_first" else "time, features"
            raise ValueError(
                f"X has {sequences.n_features} features per step, but {type(estimator).__name__} "
                f"was fitted on numeric sequences with {self.n_features}. Each sequence must have "
                f"shape ({layout})."
            )
        return sequences

    def as_given(self, sequences: Sequences) -> Any:
        """Convert parsed rows back to the layout in which the user passes X."""
        if self.input_type == "channels_first" and sequences.kind is Kind.NUMERIC:
            return [row.T for row in sequences.rows]
        return sequences.rows

    @property
    def _reads_series(self) -> bool:
        return self.input_type in ("series", "channels_first")

    def _rows_of(self, X: Any) -> list[Any] | None:
        """The rows of X, or None if it is a table of numbers."""
        if issparse(X):
            return None
        if isinstance(X, list):
            return None if _is_table(X) or (self.kind is Kind.TABLE and _is_table(X, True)) else X
        array = np.asarray(X)
        if array.ndim in (0, 2) and array.dtype.kind not in "OUST":
            return None
        if array.ndim == 2:
            types = set(map(type, array.flat))
            if not any(issubclass(each, str | bytes | list | tuple | np.ndarray) for each in types):
                return None
            if array.shape[1] == 1:
                return array[:, 0].tolist()
            if self.input_type != "tokens" and self.kind is not Kind.TOKENS:
                raise ValueError(
                    f"X has {array.shape[1]} columns, and some hold text or sequences. Pass a "
                    "single column or, for the classifier or the regressor, a pandas or polars "
                    "frame. If each row is a sequence of tokens, pass input_type='tokens'."
                )
        if array.ndim > 2:
            return list(array)
        rows = array.tolist()
        return None if rows and all(isinstance(row, Number) for row in rows) else rows

    def _read_table(self, estimator: Any, X: Any) -> Sequences:
        as_rows = self._reads_series or self.input_type == "tokens"
        as_rows |= self.kind in (Kind.IDS, Kind.NUMERIC)
        tags = get_tags(estimator).input_tags
        if issparse(X) and (as_rows or not tags.sparse):
            raise ValueError(
                "X is a sparse matrix, which holds unordered features, but sequences are expected "
                "here. Pass the texts or the sequences themselves."
            )
        if as_rows:
            numbers = with_nan(np.asarray(X))
            table = check_array(numbers, ensure_all_finite=False, ensure_min_features=0)
            sequences = self._read_rows(list(table))
            if self.kind is None or sequences.kind is self.kind:
                if self.n_features not in (None, 1):
                    raise self._other_kind(estimator, Kind.TABLE)
                return sequences
        if self.kind not in (None, Kind.TABLE):
            raise self._other_kind(estimator, Kind.TABLE)
        X, reset, finite = without_na(X), self.kind is None, "allow-nan" if tags.allow_nan else True
        table = validate_data(
            estimator, X, reset=reset, accept_sparse="csr", dtype=_FLOATS, ensure_all_finite=finite
        )
        return Sequences(Kind.TABLE, table)

    def _read_rows(self, rows: list[Any]) -> Sequences:
        if not rows:
            raise ValueError("X is empty: at least one sample is required.")
        types = set(map(type, rows))
        if all(issubclass(each, str) for each in types):
            return Sequences(Kind.DOCUMENTS, rows)
        lacks_text = self.kind is Kind.DOCUMENTS and not any(map(is_sequence, rows))
        if lacks_text or any(issubclass(each, str | bytes) for each in types):
            require_all(rows, lambda row: isinstance(row, str), "a string")
        if not types <= {list, tuple}:
            require_all(rows, is_sequence, "a sequence")
        kind = self._kind_of(rows)
        if kind is Kind.IDS:
            return Sequences(kind, read_ids(rows, self.pad_id))
        if kind is Kind.NUMERIC:
            channels_first = self.input_type == "channels_first"
            return Sequences(kind, read_numeric(rows, self.n_features, channels_first))
        token_types = set(map(type, chain.from_iterable(rows))) if kind is Kind.TOKENS else set()
        if not all(issubclass(each, str) for each in token_types):
            for i, row in enumerate(rows):
                require_all(row, lambda token: isinstance(token, str), "a string", f"X[{i}]")
        return Sequences(kind, rows)

    def _kind_of(self, rows: list[Any]) -> Kind:
        """Judge sequences by their elements: a container's dtype may be just `object`."""
        firsts = [next(iter(row)) for row in rows if len(row)]
        if any(isinstance(first, str | bytes) for first in firsts):
            return Kind.TOKENS
        if not firsts:
            if self.kind is None:
                raise ValueError("Every sequence in X is empty.")
            return self.kind if self.kind not in (Kind.DOCUMENTS, Kind.TABLE) else Kind.TOKENS
        if any(_is_features(first) for first in firsts):
            return Kind.FEATURES
        if is_sequence(firsts[0]) or self._reads_series or self.input_type == "features":
            return Kind.NUMERIC
        if self.input_type == "tokens":
            return Kind.IDS
        if self.kind is Kind.NUMERIC and self.n_features == 1:
            return Kind.NUMERIC
        whole = all(_holds_integers(row) for row in rows)
        return Kind.IDS if whole else Kind.NUMERIC

    def _other_kind(self, estimator: Any, given: Kind) -> ValueError:
        assert self.kind is not None
        return OtherKindError(
            f"{type(estimator).__name__} was fitted on {self.kind.value}, but X holds "
            f"{given.value}. Pass the same kind of input as in fit."
        )


def forget_features(estimator: Any) -> None:
    """Drop what an earlier fit on a table left."""
    for name in ("n_features_in_", "feature_names_in_", "_column_names"):
        vars(estimator).pop(name, None)


def materialised(X: Any, name: str = "X") -> Any:
    """X as something that can be read twice."""
    if isinstance(X, str | bytes):
        raise ValueError(f"{name} is a single string. Pass a list of strings, such as [text].")
    if hasattr(X, "to_list") and re.fullmatch("String|.*Struct.*", str(getattr(X, "dtype", ""))):
        # As an array, a polars column would pad strings to the longest, and lose its dicts' keys.
        return X.to_list()
    if issparse(X) or hasattr(X, "__array__") or isinstance(X, list):
        return unmasked(X)
    if isinstance(X, Iterable) and not isinstance(X, Mapping | Set):
        return unmasked(list(X))
    advice = " Call its collect method first." if hasattr(X, "collect") else ""
    raise ValueError(
        f"{name} must be a list or array of samples in order; got {type(X).__name__}.{advice}"
    )


def _is_table(rows: list[Any], arrays_too: bool = False) -> bool:
    """Whether a list represents an array of numbers with at most two dimensions."""
    if rows and all(isinstance(row, Number) for row in rows):
        return True
    containers = (list, tuple, np.ndarray) if arrays_too else (list, tuple)
    return (
        all(isinstance(row, containers) and len(row) and _is_reading(row[0]) for row in rows)
        and len(set(map(len, rows))) == 1
        and (all(row[0] is not None for row in rows) or all(map(_is_reading, chain(*rows))))
    )


def _is_reading(value: object) -> bool:
    return isinstance(value, Number | np.bool_) or value is None


def _is_features(token: object) -> bool:
    has_names = isinstance(token, list | tuple) and any(isinstance(name, str) for name in token)
    return has_names or isinstance(token, Mapping | Set)


def _holds_integers(row: list[Any] | Array) -> bool:
    if isinstance(row, np.ndarray) and row.dtype != object:
        return row.dtype.kind in "iu" or len(row) == 0
    others = {each for each in set(map(type, row)) if not issubclass(each, int | np.integer)}
    return not others or all(is_missing(item) for item in row if type(item) in others)
