"""Read a frame whose columns hold text, categories and numbers."""

from collections.abc import Collection
from dataclasses import field, replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from skrnn._input.cells import category_key
from skrnn._input.columns import ColumnType, infer_type, is_row_number, read_column
from skrnn._input.frames import as_frame, cells_of, check_column_names
from skrnn._input.reader import OtherKindError, Reader
from skrnn._input.sequences import Kind, Sequences
from skrnn._persistence.parts import saved_part


@saved_part(
    "record_reader", "input_type pad_id kind n_features names column_types unsettled normalises"
)
class RecordReader(Reader):
    """A frame whose columns are all numbers is read as their array would be."""

    names: list[Any] = field(default_factory=list)
    column_types: list[ColumnType] = field(default_factory=list)
    unsettled: list[int] = field(default_factory=list)
    """The indices of the columns that are categories only because they have had no value yet."""
    normalises: bool = True
    """Whether a category is known by its `category_key`."""

    @classmethod
    def of(cls, X: Any, text_columns: Collection[Any] | None) -> Self | None:
        """The reader of X, or None if that is not a frame, or is one column of sequences.

        With no `text_columns`, the text columns are inferred from their cells.
        """
        frame = as_frame(X)
        if text_columns is not None:
            _require_columns(frame, text_columns)
        elif frame is None or _is_one_column_of_sequences(frame):
            return None
        found = [_type_of(column, text_columns) for column in frame.iter_columns()]
        types: list[ColumnType] = [kind or "category" for kind in found]
        for i, column in enumerate(frame.iter_columns()):
            if types[i] == "number" and is_row_number(column.to_list()):
                types[i] = "ignored"
        types = ["number"] * len(types) if set(types) == {"ignored"} else types
        unsettled = [i for i, kind in enumerate(found) if kind is None]
        return cls(names=list(frame.columns), column_types=types, unsettled=unsettled)

    @property
    def types(self) -> dict[Any, ColumnType]:
        return dict(zip(self.names, self.column_types, strict=True))

    def settled_by(self, X: Any) -> Self:
        """The reader in which a column's first values, if X has them, have settled its type."""
        types, columns = list(self.column_types), self._columns(X) if self.unsettled else []
        # A column's first few categories need not repeat, so each cell is counted twice.
        found = {i: infer_type(2 * columns[i], may_be_text=True) for i in self.unsettled}
        for i, kind in found.items():
            types[i] = kind or "category"
            if kind == "text":
                raise ValueError(
                    f"The column {self.names[i]!r} was empty at first, and now holds text. Fit a "
                    "new model, with that column in text_columns or as a categorical dtype."
                )
        return replace(self, column_types=types, unsettled=[i for i in found if not found[i]])

    def read(self, estimator: Any, X: Any, also: Kind | None = None) -> Sequences:
        """A frame is checked by its names. Rows with no names are read in the same order."""
        frame = as_frame(X)
        is_table = self.kind is not Kind.RECORDS and set(self.column_types) <= {"number"}
        if is_table and (frame is None or (frame.columns == self.names and _is_numeric(frame))):
            return super().read(estimator, X)
        check_column_names(estimator, X, at_fit=self.kind is None)
        columns = self._columns(X)
        if self.kind is None:
            estimator.n_features_in_ = len(self.names)
        for i, (name, kind) in enumerate(self.types.items()):
            cells = read_column(columns[i], name, "ignored" if i in self.unsettled else kind)
            is_keyed = kind == "category" and self.normalises
            columns[i] = [cell and category_key(cell) for cell in cells] if is_keyed else cells
        if not (rows := list(zip(*columns, strict=True))):
            raise ValueError("X is empty: at least one sample is required.")
        if is_table:
            return Sequences(Kind.TABLE, np.array(rows, float))
        return Sequences(Kind.RECORDS, rows)

    def _columns(self, X: Any) -> list[list[Any]]:
        if (frame := as_frame(X)) is not None and frame.columns == self.names:
            return list(map(cells_of, frame.iter_columns()))
        rows = X.tolist() if isinstance(X, np.ndarray) else X
        if isinstance(rows, list) and all(
            isinstance(row, list | tuple) and len(row) == len(self.names) for row in rows
        ):
            return [[row[i] for row in rows] for i in range(len(self.names))]
        raise OtherKindError(
            f"The model was fitted on a data frame, but X is a {type(X).__name__} that does not "
            f"have its columns. Pass a frame with the columns {self.names!r:.200}."
        )


def _is_one_column_of_sequences(frame: nw.DataFrame) -> bool:
    return len(frame.columns) == 1 and infer_type(cells_of(frame[:, 0]), True) != "number"


def _is_numeric(frame: nw.DataFrame) -> bool:
    return all(dtype.is_numeric() or dtype == nw.Boolean for dtype in frame.schema.values())


def _type_of(column: nw.Series, text_columns: Collection[Any] | None) -> ColumnType | None:
    if text_columns is not None and column.name in text_columns:
        return "text"
    if column.dtype in (nw.Categorical, nw.Enum):
        return "category"
    if column.dtype.is_numeric() and column.null_count() < len(column):
        return "number"
    return infer_type(cells_of(column), may_be_text=text_columns is None)


def _require_columns(frame: Any, text_columns: Collection[Any]) -> None:
    if frame is None:
        raise ValueError("text_columns is set, but X is not a pandas or polars frame.")
    if absent := [name for name in text_columns if name not in frame.columns]:
        raise ValueError(
            f"text_columns has {absent[0]!r}, which is not a column of X. The columns are "
            f"{frame.columns!r:.200}."
        )
