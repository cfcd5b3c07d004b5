"""Check the unlabelled samples, and put them after the labelled ones."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from skrnn._input.frames import as_frame
from skrnn._input.reader import OtherKindError, Reader, materialised
from skrnn._input.rows import errors_in
from skrnn._input.sequences import Kind, Sequences


def joined(
    estimator: Any, reader: Reader, X: Any, labelled: Sequences, more: Any
) -> tuple[Any, int]:
    """All the samples, and how many came from `more`. `reader` has read X as `labelled`."""
    more = [] if more is None else materialised(more, "X_unlabeled")
    if not (more.shape[0] if sparse.issparse(more) else len(more)):
        return X, 0
    first, second = as_frame(X), as_frame(more)
    with errors_in("X_unlabeled"):
        try:
            others = reader.fitted_to(labelled).read(estimator, more)
        except OtherKindError:
            raise ValueError(f"It must be of the same kind as X: {labelled.kind.value}.") from None
        if first is not None and second is not None and first.columns == second.columns:
            return _joined_frames(first, second), len(others)
        if labelled.kind is Kind.RECORDS or sparse.issparse(X) != sparse.issparse(more):
            raise ValueError(f"It is a {type(more).__name__}, but X is a {type(X).__name__}.")
    rows: Any = [labelled.rows, others.rows]
    if labelled.kind is Kind.TABLE:
        return sparse.vstack(rows, "csr") if sparse.issparse(X) else np.vstack(rows), len(others)
    return reader.as_given(Sequences(labelled.kind, rows[0] + rows[1])), len(others)


def _joined_frames(first: nw.DataFrame, second: nw.DataFrame) -> Any:
    if first.implementation is not second.implementation:
        raise ValueError(f"It is a {second.implementation} frame, but X is {first.implementation}.")
    library, frames = nw.get_native_namespace(first), [first.to_native(), second.to_native()]
    if first.implementation.is_pyarrow():
        return library.concat_tables(frames, promote_options="permissive")
    if first.implementation.is_polars():
        return library.concat(frames, how="vertical_relaxed")
    # pandas forgets that a column is categorical if the two have different categories.
    categories = [name for name, kind in first.schema.items() if kind in (nw.Categorical, nw.Enum)]
    return library.concat(frames, ignore_index=True).astype(dict.fromkeys(categories, "category"))
