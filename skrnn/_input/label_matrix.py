"""Check a y that gives each sample any number of labels."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.special import logit

from skrnn._core.arrays import Bools, Floats
from skrnn._core.parameters import check_size, shape_of
from skrnn._input.frames import names_of
from skrnn._input.rows import is_sequence, unmasked
from skrnn._input.tags import is_whole_number

_MAX_CELLS = 1 << 30
_ADVICE = "MultiLabelBinarizer makes such a matrix from lists of labels"


class LabelMatrix(np.ndarray):
    """(samples, labels), of bool."""

    names: list[Any] | None = None
    """The names of the columns, if y was a frame."""


def has_several_labels(y: Any) -> bool:
    """Whether y has columns, or a collection of labels in a row. One column is one label."""
    if hasattr(y, "shape") and len(y.shape) != 1:
        return shape_of(y)[1] > 1
    if not (isinstance(y, list | tuple) or hasattr(y, "shape")):
        return False
    are_collections = all(is_sequence(row) or isinstance(row, set) for row in y)
    return are_collections and any(len(row) != 1 for row in y)


def read_label_matrix(y: Any, n_samples: int | None = None) -> LabelMatrix:
    if not hasattr(y, "shape") or len(y.shape) == 1:
        y = list(y)
        if len(set(map(len, y))) > 1 or isinstance(y[0], set):
            raise ValueError(f"Multi-label y must be a 0/1 indicator matrix. {_ADVICE}.")
    n_rows, n_labels = shape_of(y)
    if n_samples not in (None, n_rows):
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_samples} and {n_rows}.")
    check_size(n_rows * n_labels, _MAX_CELLS, "cells in y", "use partial_fit on parts of it")
    cells = given = y.toarray() if issparse(y) else np.asarray(unmasked(y))
    if cells.dtype.kind not in "biuf":
        cells = np.where(np.vectorize(is_whole_number, [bool])(cells), cells.astype(object), np.nan)
    if (wrong := (cells != 0) & (cells != 1)).any():
        row, column = np.argwhere(wrong)[0].tolist()
        cell = given[row].tolist()[column]
        raise ValueError(
            f"Unknown label type: y has {n_labels} columns, so it must be a 0/1 matrix of labels, "
            f"but y[{row}, {column}] is {cell!r:.60}. {_ADVICE}."
        )
    matrix = cells.astype(bool).view(LabelMatrix)
    matrix.names = y.names if isinstance(y, LabelMatrix) else names_of(y) or None
    if matrix.names and len(set(matrix.names)) < n_labels:
        raise ValueError(f"The columns of y must have distinct names; got {matrix.names!r:.200}.")
    return matrix


def label_log_odds(y: Bools) -> Floats:
    """Each label's log-odds, smoothed by half a count on each side to keep them finite."""
    return logit((np.asarray(y).sum(axis=0) + 0.5) / (len(y) + 1))
