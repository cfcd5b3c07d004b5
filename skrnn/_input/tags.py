"""Check a y that has a tag for each token."""

from collections.abc import Iterable
from itertools import chain
from numbers import Real
from types import NoneType
from typing import Any

import numpy as np

from skrnn._core.arrays import Array, object_array
from skrnn._input.rows import is_sequence, require_all
from skrnn._input.sequences import Kind, Sequences
from skrnn._input.targets import checked_labels, one_per_sample


def read_tags(y: Any, sequences: Sequences) -> Array:
    """A list of tags for each sequence or, for a table, one tag per row."""
    if sequences.kind is Kind.TABLE:
        y = one_per_sample(y, sequences)
        if is_sequence(y[0]) and len(y[0]) > 1:
            raise ValueError(
                "X is a 2-D table, so each row is treated as a single time step, but y has "
                "several tags per row. Pass input_type='tokens' if X holds token ids, or "
                "input_type='series' if it holds numeric series."
            )
        return checked_labels(y)
    y = one_per_sample(_checked_lists(y) if isinstance(y, Iterable) else y, sequences)
    for i, (tokens, tags) in enumerate(zip(sequences.rows, y, strict=True)):
        if len(tokens) != len(tags):
            raise ValueError(f"X[{i}] has {len(tokens)} tokens but y[{i}] has {len(tags)} tags.")
    return object_array(y)


def as_tag_lists(y: Iterable[Any]) -> Array:
    """A table's y has one tag per row, and so one per sequence."""
    return object_array([tags if is_sequence(tags) else [tags] for tags in y])


def _checked_lists(y: Iterable[Any]) -> list[Any]:
    rows = list(map(as_list, y))
    require_all(rows, is_sequence, "a list of tags, as in [['B-LOC', 'O'], ['O']],", "y")
    types = set(map(type, chain.from_iterable(rows))) - {NoneType}
    are_strings = [issubclass(each, str) for each in types]
    if not all(are_strings):
        fits = (lambda tag: isinstance(tag, str)) if any(are_strings) else is_whole_number
        expected = "a tag (all strings or all whole numbers, with None for an unknown one)"
        for i, tags in enumerate(rows):
            require_all(tags, lambda tag: tag is None or fits(tag), expected, f"y[{i}]")
    return rows


def as_list(row: Any) -> Any:
    """An array or a series as a list, and anything else as it is."""
    if hasattr(row, "to_list"):  # as an array, polars' would lose its None and its dicts' keys
        return row.to_list()
    return np.asanyarray(row).tolist() if hasattr(row, "dtype") else row


def is_whole_number(value: object) -> bool:
    return isinstance(value, Real | np.bool_) and float(value).is_integer()
