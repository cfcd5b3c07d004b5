"""Read a frame whose columns hold text, categories and numbers."""

from collections.abc import Collection
from dataclasses import field, replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from skrnn._input.columns import ColumnType, category_key, infer_type, is_row_number, read_column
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
        if (frame := as_frame(X)) is None:
            if text_columns is None:
                return None
            raise ValueError("text_columns is set, but X is not a pandas or polars frame.")
        is_lone = text_columns is None and len(frame.columns) == 1
        if is_lone and infer_type(cells_of(frame[:, 0]), may_be_text=True) != "number":
            return None
        if absent := [name for name in text_columns or () if name not in frame.columns]:
            raise ValueError(
                f"text_columns has {absent[0]!r}, which is not a column of X. The columns are "
                f"{frame.columns!r:.200}."
            )
        found = [_type_of(column, text_columns) for column in frame.iter_columns()]
        types: list[ColumnType] = [kind or "category" for kind in found]
        types = ["number"] * len(types) if set(types) == {"ignored"} else types
        unsettled = [i for i, kind in enumerate(found) if kind is None]
        return cls(names=list(frame.columns), column_types=types, unsettled=unsettled)

    @property
    def types(self) -> dict[Any, ColumnType]:
        return dict(zip(self.names, self.column_types, strict=True))

    def settled_by(self, X: Any) -> Self:
        """The reader in which a column's first values, if X has them, have settled its type."""
        types, columns = list(self.column_types), self._columns(X) if self.unsettled else []
        found = {i: infer_type(columns[i], may_be_text=False) for i in self.unsettled}
        for i, kind in found.items():
            types[i] = kind or "category"
            # A column's first few categories need not repeat, so each cell is counted twice.
            if infer_type(2 * columns[i], may_be_text=True) == "text":
                raise ValueError(
                    f"The column {self.names[i]!r} was empty at first, and now holds text. Fit a "
                    "new model, with that column in text_columns or as a categorical dtype."
                )
        return replace(self, column_types=types, unsettled=[i for i in found if not found[i]])

    def read(self, estimator: Any, X: Any, also: Kind | None = None) -> Sequences:
        """A frame is checked by its names. Rows with no names are read in the same order."""
        frame = as_frame(X)
        is_table = self.kind is not Kind.RECORDS and set(self.column_types) <= {"number"}
        dtypes = [] if frame is None else frame.schema.values()
        is_numeric = all(dtype.is_numeric() or dtype == nw.Boolean for dtype in dtypes)
        if is_table and is_numeric and (frame is None or frame.columns == self.names):
            return super().read(estimator, X)
        check_column_names(estimator, X, at_fit=self.kind is None)
        columns = self._columns(X)
        if self.kind is None:
            estimator.n_features_in_ = len(self.names)
        for i, (name, kind) in enumerate(self.types.items()):
            cells = read_column(columns[i], name, kind, is_settled=i not in self.unsettled)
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


def _type_of(column: nw.Series, text_columns: Collection[Any] | None) -> ColumnType | None:
    if text_columns is not None and column.name in text_columns:
        return "text"
    if column.dtype in (nw.Categorical, nw.Enum):
        return "category"
    is_numeric = column.dtype.is_numeric() and column.null_count() < len(column)
    kind = "number" if is_numeric else infer_type(cells_of(column), text_columns is None)
    return "ignored" if kind == "number" and is_row_number(column.to_list()) else kind
