"""Check class labels, and number them."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import assert_all_finite, column_or_1d

from skrnn._core.arrays import Array, Ints
from skrnn._core.ragged import object_array
from skrnn._input.rows import is_sequence


def checked_labels(y: Any) -> Array:
    """One label a sample, as a 1-D array."""
    if isinstance(y, list | tuple) and len({(type(v), is_sequence(v) and len(v)) for v in y}) > 1:
        y = object_array(y)  # or NaN among strings would become the label "nan"
    labels = np.asarray(y)
    if labels.ndim > 1 and labels.shape[1] > 1:
        raise ValueError(
            f"y should be a 1d array, with one label a sample, but has shape {labels.shape}. For "
            "several labels a sample, wrap the classifier in OneVsRestClassifier."
        )
    labels = column_or_1d(labels, warn=True)
    if labels.dtype == object:
        labels = _of_one_type(labels)
    assert_all_finite(labels, input_name="y")
    if labels.dtype.kind not in "biuOUT" and type_of_target(labels) == "continuous":
        raise ValueError(
            "Unknown label type: continuous. Labels must be strings or whole numbers; to predict "
            "a quantity, use RNNRegressor."
        )
    return labels


def _of_one_type(labels: Array) -> Array:
    """Strings as they are; numbers, as a nullable or categorical column gives them, as numbers."""
    are_strings = isinstance(labels[0], str)
    expected = str if are_strings else (int, float, np.number, np.bool_)
    for i, label in enumerate(labels):
        if not isinstance(label, expected) or label != label:
            raise ValueError(
                f"Unknown label type: y[{i}] is {label!r:.60}. Labels must be all strings or all "
                "numbers, one a sample, with none missing."
            )
    return labels if are_strings else np.array(labels.tolist())


def label_numbers(labels: Array, classes: Array) -> Ints:
    """Each label's place among the classes."""
    places = {label: place for place, label in enumerate(classes.tolist())}
    try:
        return np.array([places[label] for label in labels.tolist()], np.int64)
    except KeyError as error:
        raise ValueError(
            f"y has the label {error.args[0]!r}, which is not among the classes that the network "
            f"was made for: {classes.tolist()!r:.200}."
        ) from None
