"""Read a frame whose columns hold text, categories and numbers."""

import warnings
from collections.abc import Collection
from dataclasses import field, replace
from numbers import Number
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from skrnn._input.columns import ColumnType, infer_type, is_empty, read_column
from skrnn._input.frames import as_frame, cells_of, check_column_names
from skrnn._input.reader import OtherKindError, Reader
from skrnn._input.sequences import Kind, Sequences
from skrnn._persistence.parts import saved_part


@saved_part("record_reader", "input_type pad_id kind n_features names column_types were_empty")
class RecordReader(Reader):
    names: list[Any] = field(default_factory=list)
    column_types: list[ColumnType] = field(default_factory=list)
    were_empty: list[int] = field(default_factory=list)
    """The indices of the columns that are categories only because they were empty at fit."""

    @classmethod
    def of(cls, X: Any, text_columns: Collection[Any] | None) -> Self | None:
        """The reader of X, or None for a non-frame, an all-numeric frame or one sequence column.

        With no `text_columns`, the text columns are inferred from their cells.
        """
        frame = as_frame(X)
        if text_columns is not None:
            _require_columns(frame, text_columns)
        elif frame is None or _is_one_column_of_sequences(frame) or _is_numeric(frame):
            return None
        types = [_type_of(column, text_columns) for column in frame.iter_columns()]
        columns = enumerate(frame.iter_columns())
        empty = [i for i, c in columns if types[i] != "text" and all(map(is_empty, cells_of(c)))]
        return cls(names=list(frame.columns), column_types=types, were_empty=empty)

    @property
    def types(self) -> dict[Any, ColumnType]:
        return dict(zip(self.names, self.column_types, strict=True))

    def fitted_to(self, sequences: Sequences) -> Self:
        return replace(self, kind=Kind.RECORDS)

    def read(self, estimator: Any, X: Any, also: Kind | None = None) -> Sequences:
        """A frame is checked by its names. Rows with no names are read in the same order."""
        frame = as_frame(X)
        columns = self._columns(estimator, X, frame)
        check_column_names(estimator, X, at_fit=self.kind is None)
        if self.kind is None:
            estimator.n_features_in_ = len(self.names)
        if frame is not None and frame.columns != self.names:
            raise ValueError(
                f"X has the columns {frame.columns!r:.200}, but the columns in fit were "
                f"{self.names!r:.200}. Pass the same columns in the same order."
            )
        for i in self.were_empty:
            if (kind := infer_type(columns[i], may_be_text=True)) != "category":
                warnings.warn(
                    f"The column {self.names[i]!r} was empty when the model was first fitted, "
                    f"so it is treated as a category. To treat it as {kind}, refit from scratch on "
                    "rows that have values in it.",
                    UserWarning,
                    stacklevel=2,
                )
        rows = list(zip(*map(read_column, columns, self.names, self.column_types), strict=True))
        if not rows:
            raise ValueError("X is empty: at least one sample is required.")
        return Sequences(Kind.RECORDS, rows)

    def _columns(self, estimator: Any, X: Any, frame: Any) -> list[list[Any]]:
        if frame is not None:
            return list(map(cells_of, frame.iter_columns()))
        rows = X.tolist() if isinstance(X, np.ndarray) else X
        if isinstance(rows, list) and all(
            isinstance(row, list | tuple) and len(row) == len(self.names) for row in rows
        ):
            return [[row[i] for row in rows] for i in range(len(self.names))]
        raise OtherKindError(
            f"{type(estimator).__name__} was fitted on a data frame, but X is a {type(X).__name__} "
            f"that does not have its columns. Pass a frame with the columns {self.names!r:.200}."
        )


def _is_one_column_of_sequences(frame: nw.DataFrame) -> bool:
    if len(frame.columns) != 1:
        return False
    return infer_type(cells_of(frame.get_column(frame.columns[0])), may_be_text=True) != "number"


def _is_numeric(frame: nw.DataFrame) -> bool:
    def holds_numbers(column: nw.Series) -> bool:
        if column.dtype != nw.Object:
            return column.dtype.is_numeric() or column.dtype == nw.Boolean
        return all(cell is None or isinstance(cell, Number | np.bool_) for cell in cells_of(column))

    return all(holds_numbers(frame.get_column(name)) for name in frame.columns)


def _type_of(column: nw.Series, text_columns: Collection[Any] | None) -> ColumnType:
    if text_columns is not None and column.name in text_columns:
        return "text"
    if column.dtype in (nw.Categorical, nw.Enum):
        return "category"
    return infer_type(cells_of(column), may_be_text=text_columns is None)


def _require_columns(frame: Any, text_columns: Collection[Any]) -> None:
    if frame is None:
        raise ValueError("text_columns is set, but X is not a pandas or polars frame.")
    if absent := [name for name in text_columns if name not in frame.columns]:
        raise ValueError(
            f"text_columns has {absent[0]!r}, which is not a column of X. The columns are "
            f"{frame.columns!r:.200}."
        )
