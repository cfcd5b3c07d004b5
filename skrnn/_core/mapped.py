"""Copy into memory the arrays of a model that `joblib.load` memory-mapped from a file.

Saving over that file truncates it first, which would destroy any array that is still mapped.
"""

import mmap
from itertools import count
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator

_SCALARS = {str, int, float}


class StaysMapped:
    """A table that may be larger than memory, so that loading a model does not copy it."""


def in_memory(value: Any, but: type | tuple[()] = ()) -> Any:
    """The value, with an equal copy in place of each mapped array, however deep in it."""
    if isinstance(value, but):
        return value
    if isinstance(value, np.ndarray) and _is_mapped(value):
        copy = np.array(value)
        copy.flags.writeable = value.flags.writeable
        return copy
    if isinstance(value, dict | list):
        keys, items = (value, value.values()) if isinstance(value, dict) else (count(), value)
        if not set(map(type, items)) <= _SCALARS:  # skips a vocabulary quickly
            for key, item in list(zip(keys, items, strict=False)):
                if (copy := in_memory(item, but)) is not item:
                    value[key] = copy
    elif isinstance(value, tuple):
        in_memory(list(value), but)
    elif isinstance(value, BaseEstimator | csr_array) or type(value).__module__[:6] == "skrnn.":
        in_memory(vars(value), but)
    return value


def _is_mapped(array: Any) -> bool:
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)
