"""Check y and `sample_weight`."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import assert_all_finite, check_array, column_or_1d

from skrnn._core.arrays import Array, Floats, Ints, object_array
from skrnn._core.reporting import warn
from skrnn._input.rows import is_sequence, unmasked
from skrnn._input.sequences import Sequences


def one_per_sample(y: Any, sequences: Sequences) -> Array | list[Any]:
    """y, as something that can be read twice, if it has an entry for each sequence."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if issparse(y):
        raise ValueError("y is a sparse matrix; pass a dense one.")
    if isinstance(y, str) or not (isinstance(y, Iterable) or hasattr(y, "__array__")):
        raise ValueError(f"y must have an entry for each sample; got {y!r:.60}.")
    y = np.asarray(unmasked(y)) if hasattr(y, "__array__") else unmasked(list(y))
    if len(y) != (n_samples := len(sequences)):
        raise ValueError(f"X and y have inconsistent numbers of samples: {n_samples} and {len(y)}.")
    return y


def checked_labels(y: Any) -> Array:
    """One label per sample, as a 1-D array."""
    if isinstance(y, list | tuple) and len({(type(v), is_sequence(v) and len(v)) for v in y}) > 1:
        y = object_array(y)  # or NaN among strings would become the label "nan"
    labels = without_string_dtype(np.asarray(y))
    if labels.ndim > 1 and labels.shape[1] > 1:
        raise ValueError(f"y should be a 1d array of labels, but has shape {labels.shape}.")
    if labels.ndim == 2:
        warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning)
    labels = column_or_1d(labels)
    if labels.dtype == object:
        labels = _of_one_type(labels)
    assert_all_finite(labels, input_name="y")
    if labels.dtype.kind not in "biuOU" and type_of_target(labels) == "continuous":
        raise ValueError(
            "Unknown label type: continuous. Labels must be strings or integers; to predict a "
            "continuous target, use RNNRegressor."
        )
    return labels


def without_string_dtype(y: Any) -> Any:
    """scikit-learn cannot read NumPy's StringDType, so such an array becomes one of objects."""
    return y.astype(object) if isinstance(y, np.ndarray) and y.dtype.kind == "T" else y


def _of_one_type(labels: Array) -> Array:
    """Strings as they are; numbers, as a nullable or categorical column gives them, as numbers."""
    are_strings = isinstance(labels[0], str)
    expected = str if are_strings else (int, float, np.number, np.bool_)
    for i, label in enumerate(labels):
        if not isinstance(label, expected) or label != label:
            raise ValueError(
                f"Unknown label type: y[{i}] is {label!r:.60}. Labels must be all strings or all "
                "numbers, one per sample, with none missing."
            )
    return labels if are_strings else np.array(labels.tolist())


def label_numbers(labels: Array, classes: Array) -> Ints:
    """Each label's index among the classes."""
    indices = {label: i for i, label in enumerate(classes.tolist())}
    try:
        return np.array([indices[label] for label in labels.tolist()], np.int64)
    except KeyError as error:
        raise ValueError(
            f"y has the label {error.args[0]!r}, which is not among the classes that the model was "
            f"fitted with: {classes.tolist()!r:.200}."
        ) from None


def checked_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    given = np.full(n_rows, sample_weight) if isinstance(sample_weight, Real) else sample_weight
    weights = check_array(unmasked(given), ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} samples.")
    if weights.min() < 0:
        raise ValueError(f"sample_weight[{weights.argmin()}] is negative.")
    return weights
